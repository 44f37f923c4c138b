"""What the commands print. Users' text is never read as markup."""

from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Any

import rich.box
import rich.table
from rich.console import Console
from rich.text import Text

from anomaly import tables
from anomaly.finder import Finder

if TYPE_CHECKING:
    from .results import Results

_NOTABLE_SHIFT = 1.0
_CONDITIONS = {"rho": "pile-up density", "n_constituents": "number of constituents"}


def say(text: str) -> None:
    """Print a line of plain text."""
    Console(soft_wrap=True).print(Text(text))


def show(*shown: tables.Table) -> None:
    """Print tables, wider than the terminal if need be, since a cut figure misleads."""
    for table in shown:
        laid_out = rich.table.Table(
            box=rich.box.SIMPLE_HEAD, show_edge=False, collapse_padding=True
        )
        for index, name in enumerate(table.header):
            laid_out.add_column(Text(name), justify="right" if index else "left")
        for row in table.rows:
            laid_out.add_row(*map(Text, row))
        console = Console(width=1000)
        console.print(Text(f"\n{table.title}", "bold"), laid_out)


def show_finder(finder: Finder) -> None:
    """Print what a finder was trained on and what it promises."""
    jets = finder.recipe.jets
    say(f"Finder {finder.digest[:12]}, recipe {finder.recipe.name}")
    say(
        f"Jets: {jets.algorithm} with R = {jets.radius:g}, of {jets.constituents}, "
        f"pT > {jets.min_pt:g} GeV, |eta| < {jets.max_eta:g}"
    )
    if finder.recipe.missing:
        say(f"Missing in training, and so not used: {', '.join(finder.recipe.missing)}")
    show(*tables.finder_tables(finder))
    say(f"\n{finder.scope}")


def show_results(results: "Results") -> None:
    """Print the tables, and what qualifies them."""
    rows = results.efficiencies
    show(tables.occupancy_table(rows), tables.efficiency_table(rows), tables.totals_table(rows))
    if checks := results.checks:
        show(tables.checks_table(checks))
    say(f"\n{results.record['finder']['scope']}")
    for note in caveats(results.record["datasets"]):
        say(note)


def caveats(datasets: Mapping[str, Mapping[str, Any]]) -> Iterable[str]:
    """Word the jets that were left out, and the distance from the training sample."""
    shifts = []
    for name, about in datasets.items():
        if about["not_finite"]:
            yield f"{name}: {about['not_finite']:,} jets were left out as not finite."
        if about["too_large"]:
            yield f"{name}: {about['too_large']:,} jets were left out for too many constituents."
        if beyond := about["anomalous_extrapolated"]:
            yield f"{name}: {beyond:,} anomalous jets lie beyond the calibrated range."
        for key, seen in about["conditions"].items():
            if seen["shift"] is not None:
                shifts.append(abs(seen["shift"]))
                if shifts[-1] > _NOTABLE_SHIFT:
                    yield (
                        f"{name}: the mean {_CONDITIONS[key]} is {seen['mean']:.1f}, against "
                        f"{seen['training_mean']:.1f} in training ({seen['shift']:+.1f} standard "
                        "deviations). The rates may not hold; calibrate on control samples like it."
                    )
    if shifts and max(shifts) <= _NOTABLE_SHIFT:
        yield (
            f"Mean pile-up and constituent counts lie within {max(shifts):.2f} standard "
            "deviations of the training sample's."
        )


def show_kept(datasets: Mapping[str, Mapping[str, Any]]) -> None:
    """Print what a skim or a simulation kept."""
    keys = ("events", "kept_events", "jets")
    rows = [[name, *(f"{about[key]:,}" for key in keys)] for name, about in datasets.items()]
    show(tables.Table("Written", ["", "events", "events kept", "jets"], rows))
