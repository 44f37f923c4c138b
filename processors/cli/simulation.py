"""The verbs that make events."""

from typing import Any

import click

from anomaly.core.errors import InputError

from . import options
from .status import finish

_PARAMETERS = {
    "mass": "Of the light scalar, in GeV.",
    "parent_mass": "Of a cascade's heavier scalar, in GeV.",
    "higgs_mass": "In GeV.",
    "lifetime": "Of the light scalar, as c tau in mm.",
    "min_pt_hat": "The least pT of the hard process, in GeV.",
}

card = click.option(
    "--card", metavar="CARD.tcl", help="A Delphes card: yours, an installed one, or delphes-cms."
)
pileup = click.option(
    "--pileup", type=float, help="Mean pile-up collisions. By default a card's own, or else 40."
)
_seed = click.option("--seed", type=int, default=1, show_default=True, metavar="S")


def _parameter_options(**how: Any) -> Any:
    def decorate(command: options.Command) -> options.Command:
        for name, meaning in reversed(_PARAMETERS.items()):
            command = click.option(f"--{name.replace('_', '-')}", help=meaning, **how)(command)
        return command

    return decorate


def _take_parameters(given: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name in _PARAMETERS if (value := given.pop(name)) is not None}


def _parse_values(_: Any, option: click.Parameter, text: str | None) -> list[float] | None:
    try:
        return None if text is None else [float(each) for each in text.split(",")]
    except ValueError:
        raise InputError(f"{option.opts[0]} {text}: write numbers, as in 2,5,10.") from None


@click.command()
@click.argument("sample", metavar="SAMPLE|CARD.cmnd|FILE.lhe|FILE.hepmc")
@options.to_folder
@click.option("--events", type=int, metavar="N", help="Events to generate, before the filter.")
@_seed
@click.option("--detector", metavar="NAME", help="paper (the default), cms, or delphes-cms etc.")
@card
@click.option("--constituents", default="towers", show_default=True, metavar="towers|flow")
@pileup
@click.option("--prongs", type=int, help="Hard particles that the leading jet must hold.")
@_parameter_options(type=float)
@options.overwrite
@options.running
def simulate(sample: str, output: str, **others: Any) -> None:
    """Make events with Pythia 8 and Delphes."""
    from anomaly.core.render import Table

    from ..commands.simulate import simulate
    from ..outputs import terminal
    from ..outputs.record import RunRecord

    parameters = _take_parameters(others)
    record = RunRecord.model_validate(simulate(sample, output, parameters=parameters, **others))
    header = ["", "rejected by Pythia", "generated", "kept", "jets", "cross section [pb]"]
    rows = [
        [
            name,
            *(f"{n:,}" for n in (each.rejected_events, each.events, each.kept_events, each.jets)),
            f"{each.xsec:.4g}" if each.xsec else "",
        ]
        for name, each in record.datasets.items()
    ]
    terminal.show(Table("Events", header, rows))
    finish(record.to_ledger(), output)


@click.command()
@click.argument("finder")
@click.argument("sample")
@options.to_folder
@_parameter_options(metavar="A,B,...", callback=_parse_values)
@click.option("--events", type=int, default=2000, show_default=True, help="At each point.")
@_seed
@card
@pileup
@click.option("--extrapolate", is_flag=True, help="Go on though the finder does not fit the card.")
@options.overwrite
@options.running
def scan(finder: str, sample: str, output: str, **others: Any) -> None:
    """Measure acceptance times efficiency over a signal's masses or lifetime."""
    from anomaly.results.scan import scan_table

    from ..commands.scan import scan
    from ..outputs import terminal

    parameters = _take_parameters(others)
    points, ledger = scan(finder, sample, output, parameters, **others)
    terminal.show(scan_table(points))
    finish(ledger, output)


VERBS = [simulate, scan]
