"""What the commands print. Users' text is never read as markup."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import rich.box
import rich.table
from rich.console import Console
from rich.text import Text

from anomaly.core.render import Table
from anomaly.finder.finder import Finder
from anomaly.finder.summary import finder_tables

if TYPE_CHECKING:
    from .results import Results


def say(text: str) -> None:
    """Print a line of plain text."""
    Console(soft_wrap=True).print(Text(text))


def show(*shown: Table) -> None:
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
    show(*finder_tables(finder.contents))
    say(f"\n{finder.scope}")


def show_results(results: "Results") -> None:
    """Print the tables, and what qualifies them."""
    show(*results.tables())
    say(f"\n{results.record['finder']['scope']}")
    for note in results.caveats():
        say(note)


def show_kept(datasets: Mapping[str, Mapping[str, Any]]) -> None:
    """Print what a skim or a simulation kept."""
    keys = ("events", "kept_events", "jets")
    rows = [[name, *(f"{about[key]:,}" for key in keys)] for name, about in datasets.items()]
    show(Table("Written", ["", "events", "events kept", "jets"], rows))
