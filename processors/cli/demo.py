"""The verb that shows all the others."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import click

from . import options
from .search import show_answers


@click.command()
@click.option("-o", "--output", default="anomaly-demo", metavar="DIR", show_default=True)
@options.overwrite
@options.running
def demo(output: str, overwrite: bool, running: Any) -> None:
    """Train, evaluate and search, on the sample in the package."""
    from ..commands.demo import run_demo
    from ..outputs import terminal

    # A line for each step, in place of its progress bars, leaves the answers on one screen.
    evaluations, found = run_demo(
        Path(output),
        overwrite=overwrite,
        running=replace(running, progress=False),
        announce=lambda step: click.echo(f"{step} ...", err=True),
    )
    terminal.show_comparison(evaluations)
    terminal.say(f"\nThe search: {found.folder / 'report.html'}")
    show_answers(found)


VERBS = [demo]
