"""The verbs that make finders."""

from typing import Any

import click

import anomaly

from . import options
from .status import finish


@click.command()
@options.inputs
@options.to_finder
@click.option("--recipe", metavar="extended|paper", help="The recipe to start from.")
@options.rates
@options.config
@click.option("--seed", type=int, help="Decides how jets are split.")
@options.reading
@options.running
def train(
    inputs: tuple[str, ...],
    output: str,
    recipe: str | None,
    rates: dict[str, float],
    config: str | None,
    seed: int | None,
    **others: Any,
) -> None:
    """Fit a finder on control samples of the standard classes."""
    from ..commands.train import train
    from ..outputs import terminal

    chosen = anomaly.Recipe.load(recipe, config=config, rates=rates)
    if seed is not None:
        chosen = chosen.changed({"training": {"seed": seed}}, "--seed")
    finder, ledger = train(inputs, output, chosen, **others)
    terminal.show_finder(finder)
    finish(ledger, output)


@click.command()
@click.argument("finder")
@options.inputs
@options.to_finder
@options.rates
@options.reading
@options.running
def calibrate(finder: str, inputs: tuple[str, ...], output: str, **others: Any) -> None:
    """Set a finder's vetoes anew, without refitting."""
    from ..commands.train import calibrate
    from ..outputs import terminal

    calibrated, ledger = calibrate(finder, inputs, output, **others)
    terminal.show_finder(calibrated)
    finish(ledger, output)


VERBS = [train, calibrate]
