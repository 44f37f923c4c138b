"""The verbs that make events."""

from typing import Any

import click

from . import options
from .status import finish


@click.command()
@click.argument("sample", metavar="SAMPLE|CARD.cmnd|FILE.lhe|FILE.hepmc")
@options.to_folder
@click.option("--events", type=int, metavar="N", help="Events to generate, before the filter.")
@click.option("--seed", type=int, default=1, show_default=True, metavar="S")
@click.option("--detector", default="paper", show_default=True, metavar="paper|cms")
@click.option("--pileup", type=float, default=40, show_default=True, help="Mean collisions.")
@click.option("--prongs", type=int, help="Hard particles that the leading jet must hold.")
@click.option("--mass", type=float, help="Of the light scalar, in GeV.")
@click.option("--parent-mass", type=float, help="Of a cascade's heavier scalar, in GeV.")
@click.option("--higgs-mass", type=float, help="In GeV.")
@click.option("--lifetime", type=float, help="Of the light scalar, as c tau in mm.")
@click.option("--min-pt-hat", type=float, help="The least pT of the hard process, in GeV.")
@options.overwrite
@options.running
def simulate(sample: str, output: str, **others: Any) -> None:
    """Make events with Pythia 8 and Delphes."""
    from ..commands.simulate import simulate
    from ..outputs import terminal
    from ..simulation.samples import Parameters

    given = {name: others.pop(name) for name in Parameters.model_fields}
    parameters = {name: value for name, value in given.items() if value is not None}
    record = simulate(sample, output, parameters=parameters, **others)
    terminal.show_kept(record["datasets"])
    finish(record, output)


VERBS = [simulate]
