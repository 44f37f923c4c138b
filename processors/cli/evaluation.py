"""The verbs that apply finders."""

from pathlib import Path
from typing import Any

import click

from . import options
from .status import finish


@click.command()
@click.argument("finder")
@options.inputs
@options.to_folder
@options.rates
@click.option(
    "--vary",
    multiple=True,
    metavar="KIND=VALUE",
    help="A variation: jes=0.03, tracking=0.02 or weight=BRANCH.",
)
@click.option("--lumi", type=float, metavar="1/FB", help="The luminosity, for yields.")
@click.option("--peak-lumi", type=float, default=2e34, metavar="1/CM2/S", help="For rates in Hz.")
@options.extrapolate
@options.overwrite
@options.reading
@options.running
def evaluate(finder: str, inputs: tuple[str, ...], output: str, **others: Any) -> None:
    """Apply a finder; write efficiencies and anomalous jets."""
    from ..commands.evaluate import evaluate
    from ..outputs import terminal

    results = evaluate(finder, inputs, output, **others)
    terminal.show_results(results)
    finish(results.run.to_ledger(), output, notes=False)


@click.command()
@click.argument("folder", metavar="DIR")
@click.option("--paper-figures", is_flag=True, help="Add the paper's twelve figures.")
@options.overwrite
def report(folder: str, paper_figures: bool, overwrite: bool) -> None:
    """Make the page, tables and figures of some results anew."""
    from ..commands.report import report

    report(folder, paper_figures=paper_figures, overwrite=overwrite)
    click.echo(f"Wrote {Path(folder, 'report.html')}.")


@click.command()
@click.argument("finder")
@options.to_folder
@options.overwrite
def export(finder: str, output: str, overwrite: bool) -> None:
    """Write a finder as xgboost and correctionlib JSON."""
    from ..commands.export import export

    export(finder, output, overwrite=overwrite)
    click.echo(f"Wrote {output}.")


VERBS = [evaluate, report, export]
