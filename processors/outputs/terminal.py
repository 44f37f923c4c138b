"""What the commands print. Users' text is never read as markup."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import rich.box
import rich.table
from rich.console import Console
from rich.text import Text

from anomaly.core.render import Table, counted, shortened
from anomaly.finder.finder import Finder
from anomaly.finder.summary import finder_tables
from anomaly.results import tables
from anomaly.results.efficiency import totals
from anomaly.results.rate_checks import Verdict

if TYPE_CHECKING:
    from .results import Results

# With the answers, these fill one screen.
_ROWS_SHOWN, _KINDS_SHOWN, _NOTES_SHOWN, _NAME_LENGTH = 8, 3, 3, 24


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
    """Print the answers, a table and what qualifies them, on one screen."""
    _show_answers(results)
    show(shortened(_overview(results), _ROWS_SHOWN, _NAME_LENGTH))
    say("")
    for kind in results.kinds[:_KINDS_SHOWN]:
        say(f"{counted(kind.jets, 'jet')}: {kind.meaning}")
    _show_caveats(results)


def show_comparison(evaluations: Mapping[str, "Results"]) -> None:
    """Print the answers of several finders on the same input, and their totals side by side."""
    for name, results in evaluations.items():
        say(f"\nThe recipe {name}: {results.folder / 'report.html'}")
        _show_answers(results)
    table = tables.comparison_table({name: each.efficiencies for name, each in evaluations.items()})
    show(shortened(table, _ROWS_SHOWN, _NAME_LENGTH))


def _show_answers(results: "Results") -> None:
    for headline, detail, tone in results.answers():
        style = "bold red" if tone == "warning" else "bold"
        Console(soft_wrap=True).print(Text.assemble((f"{headline}.", style), f" {detail}"))


def _show_caveats(results: "Results") -> None:
    if not results.flat_in_pt:
        say(results.finder.scope)
    notes = list(results.caveats())
    for note in notes[:_NOTES_SHOWN]:
        say(note)
    if len(notes) > _NOTES_SHOWN:
        say(f"See report.html for {counted(len(notes) - _NOTES_SHOWN, 'more note')}.")


def _overview(results: "Results") -> Table:
    """Give each dataset one row, those with a broken rate first."""
    if results.filtered:
        title, header, rows = tables.cutflow_table(results.cutflows)
    else:
        title, header = "What passes", ["", "jets", "anomalous", "jets, %", "events, %"]
        events = totals(results.efficiencies, "event")
        rows = [
            [name, f"{row.jets:,}", f"{row.passed:,}", *map(tables.passing, (row, events[name]))]
            for name, row in totals(results.efficiencies, "all").items()
        ]
    more = {"promised rate": _verdicts(results), **_yields(results)}
    more = {name: cells for name, cells in more.items() if cells}
    rows = [[*row, *(cells.get(row[0], "") for cells in more.values())] for row in rows]
    broken = {check.seen.dataset for check in results.checks if check.broken}
    return Table(title, [*header, *more], sorted(rows, key=lambda row: row[0] not in broken))


def _verdicts(results: "Results") -> dict[str, str]:
    """Return each dataset's worst verdict."""
    best_first = sorted(results.checks, key=lambda check: -list(Verdict).index(check.verdict))
    outside = [name for name, each in results.run.datasets.items() if each.outside]
    worst = {check.seen.dataset: str(check.verdict) for check in best_first}
    return worst | dict.fromkeys(outside, str(Verdict.NO_CLAIM))


def _yields(results: "Results") -> dict[str, dict[str, str]]:
    """Return the column of the tagged events' number or, with no luminosity, cross section."""
    run = results.record
    table = tables.yields_table(results.efficiencies, results.scales, run["lumi"], run["peak_lumi"])
    column = -1 if run["lumi"] else 1
    return {table.header[column]: {row[0]: row[column] for row in table.rows}}


def show_kept(datasets: Mapping[str, Mapping[str, Any]]) -> None:
    """Print what a skim or a simulation kept."""
    keys = ("events", "kept_events", "jets")
    rows = [[name, *(f"{about[key]:,}" for key in keys)] for name, about in datasets.items()]
    table = Table("Written", ["", "events", "events kept", "jets"], rows)
    show(shortened(table, _ROWS_SHOWN, _NAME_LENGTH))
