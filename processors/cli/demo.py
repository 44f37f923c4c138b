"""The verb that shows all the others."""

from pathlib import Path
from typing import Any

import click

from . import options


@click.command()
@click.option("-o", "--output", default="anomaly-demo", metavar="DIR", show_default=True)
@options.overwrite
@options.running
def demo(output: str, overwrite: bool, running: Any) -> None:
    """Train and evaluate on the sample in the package."""
    from anomaly.results.tables import comparison_table

    from ..commands.demo import run_demo
    from ..outputs import terminal

    results = run_demo(Path(output), overwrite=overwrite, running=running)
    for name, each in reversed(results.items()):
        terminal.say(f"\nThe recipe {name}: {each.folder / 'report.html'}")
        terminal.show_results(each)
    terminal.show(comparison_table({name: each.efficiencies for name, each in results.items()}))


VERBS = [demo]
