"""Tables for people, as plain text cells that any medium can lay out."""

from collections.abc import Callable, Iterable, Mapping
from typing import TYPE_CHECKING

from ..core.render import Table, percent, with_interval
from ..core.statistics import TOTAL
from .efficiency import Efficiency, by_dataset
from .rate_checks import Check

if TYPE_CHECKING:
    pass

_CM2_PER_PB = 1e-36


def _by_segment(title: str, rows: list[Efficiency], value: Callable[[Efficiency], float]) -> Table:
    datasets = by_dataset(rows, "leading")
    segments = list(next(iter(datasets.values())))
    cells = [[name, *(percent(value(r)) for r in own.values())] for name, own in datasets.items()]
    return Table(title, ["", *segments], cells)


def occupancy_table(rows: list[Efficiency]) -> Table:
    """Return the paper's Table 1."""
    return _by_segment("Leading jets in each segment, %", rows, lambda row: row.occupancy)


def efficiency_table(rows: list[Efficiency]) -> Table:
    """Return the paper's Tables 4 and 5."""
    return _by_segment("Leading jets that pass the vetoes, %", rows, lambda row: row.efficiency)


def totals_table(rows: list[Efficiency]) -> Table:
    """Return each dataset's total for leading jets, all jets and events."""
    cells: dict[str, list[str]] = {}
    for row in rows:
        if row.segment == TOTAL:
            error = (row.high - row.low) / 2
            figure = f"{percent(row.efficiency)} ± {percent(error)}" if row.jets else "none"
            cells.setdefault(row.dataset, []).append(figure)
            if row.selection == "all":
                cells[row.dataset][:0] = [f"{row.jets:,}", f"{row.passed:,}"]
    header = ["", "jets", "anomalous", "leading, %", "all, %", "events, %"]
    return Table("Totals that pass", header, [[name, *own] for name, own in cells.items()])


def comparison_table(recipes: Mapping[str, list[Efficiency]]) -> Table:
    """Return the totals of several finders side by side."""
    columns = [by_dataset(rows, "leading") for rows in recipes.values()]
    cells = [[k, *(percent(each[k][TOTAL].efficiency) for each in columns)] for k in columns[0]]
    return Table("Leading jets that pass each recipe, %", ["", *recipes], cells)


def yields_table(
    rows: list[Efficiency], scales: Mapping[str, float], lumi: float | None, peak_lumi: float
) -> Table:
    """Return the events with an anomalous jet, for the datasets whose weights have a scale in pb.

    ``lumi`` is in 1/fb, and ``peak_lumi`` in 1/(cm2 s).
    """
    factors = {"cross section, pb": 1.0, f"Hz at {peak_lumi:g} /cm2/s": peak_lumi * _CM2_PER_PB}
    if lumi:
        factors[f"events in {lumi:g} /fb"] = 1000 * lumi
    cells = []
    for name, own in by_dataset(rows, "event").items():
        if name in scales:
            value, error = own[TOTAL].sumw * scales[name], own[TOTAL].sumw2 ** 0.5 * scales[name]
            cells.append([name, *(f"{value * f:.4g} ± {error * f:.2g}" for f in factors.values())])
    return Table("Events with an anomalous jet", ["", *factors], cells)


def checks_table(checks: Iterable[Check]) -> Table:
    """Return the promised rates beside those that were seen."""
    rows = [
        [
            check.seen.dataset,
            check.promise.segment,
            percent(check.promise.target),
            with_interval(check.seen.efficiency, check.seen.low, check.seen.high),
            "holds" if check.holds else "BROKEN",
        ]
        for check in checks
    ]
    return Table("Promised rates", ["", "segment", "target, %", "seen, %", "verdict"], rows)
