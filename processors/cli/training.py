"""The verbs that make finders."""

from typing import Any

import click

import anomaly
from anomaly.core.errors import InputError

from . import options, simulation
from .status import finish


@click.command()
@click.argument("inputs", nargs=-1, metavar="[INPUT]...")
@options.to_finder
@click.option("--recipe", metavar="extended|paper", help="The recipe to start from.")
@options.rates
@options.config
@click.option("--seed", type=int, help="Decides how jets are split.")
@simulation.card
@click.option("--constituents", metavar="towers|flow", help="With --card. By default, towers.")
@simulation.pileup
@click.option("--scale", type=float, help="With --card: a factor on the control samples' sizes.")
@click.option("--overwrite", is_flag=True, help="With --card: simulate the samples afresh.")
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
    """Fit a finder on control samples of the standard classes, or simulate them for --card."""
    from ..outputs import terminal

    chosen = anomaly.Recipe.load(recipe, config=config, rates=rates)
    if seed is not None:
        chosen = chosen.changed({"training": {"seed": seed}}, "--seed")
    card = others.pop("card")
    simulating = _take_given(others, "constituents", "pileup", "scale", "overwrite")
    if card:
        from ..commands.train_card import train_card

        reading = _take_given(others, "layout", "selection", "lumi_mask")
        if inputs or reading:
            raise InputError(
                "--card simulates the control samples, so it takes no INPUT, --layout, --select "
                "or --lumi-mask. Remove those, or --card."
            )
        finder, ledger = train_card(
            card, output, chosen, announce=click.echo, **simulating, **others
        )
    else:
        from ..commands.train import train

        if simulating:
            raise InputError(f"--{next(iter(simulating))} applies only with --card. Remove it.")
        if not inputs:
            raise InputError("Give the control samples as INPUT, or a Delphes card with --card.")
        finder, ledger = train(inputs, output, chosen, **others)
    terminal.show_finder(finder)
    finish(ledger, output)


def _take_given(given: dict[str, Any], *names: str) -> dict[str, Any]:
    """Remove some options, and return those of them that the user set."""
    taken = {name: given.pop(name) for name in names}
    return {
        k: value for k, value in taken.items() if value is not False and value not in (None, {})
    }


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
