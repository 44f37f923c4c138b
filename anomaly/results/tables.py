"""Tables for people, as plain text cells that any medium can lay out."""

from collections.abc import Callable, Iterable, Mapping

from ..core.render import Table, listed, percent, with_error, with_interval
from .cutflow import Cutflow
from .efficiency import Efficiency, by_dataset, totals
from .kinds import Kind
from .rate_checks import Check, Verdict

_CM2_PER_PB = 1e-36
_NO_FIGURE = "none"


def passing(row: Efficiency) -> str:
    """Write an efficiency in percent, if there is any weight to measure it on."""
    return with_error(row.efficiency, row.low, row.high) if row.whole_sumw > 0 else _NO_FIGURE


def _by_segment(title: str, rows: list[Efficiency], value: Callable[[Efficiency], float]) -> Table:
    datasets = by_dataset(rows, "leading")
    segments = list(next(iter(datasets.values())))
    cells = [
        [name, *(percent(value(row)) if row.whole_sumw > 0 else _NO_FIGURE for row in own.values())]
        for name, own in datasets.items()
    ]
    return Table(title, ["", *segments], cells)


def occupancy_table(rows: list[Efficiency]) -> Table:
    """Return the paper's Table 1."""
    return _by_segment("Leading jets in each segment, %", rows, lambda row: row.occupancy)


def efficiency_table(rows: list[Efficiency]) -> Table:
    """Return the paper's Tables 4 and 5."""
    return _by_segment("Leading jets that pass the vetoes, %", rows, lambda row: row.efficiency)


def totals_table(rows: list[Efficiency]) -> Table:
    """Return each dataset's total for leading jets, all jets and events."""
    leading, events = totals(rows, "leading"), totals(rows, "event")
    cells = [
        [
            name,
            f"{row.jets:,}",
            f"{row.passed:,}",
            *map(passing, (leading[name], row, events[name])),
        ]
        for name, row in totals(rows, "all").items()
    ]
    header = ["", "jets", "anomalous", "leading, %", "all, %", "events, %"]
    return Table("Totals that pass", header, cells)


def comparison_table(recipes: Mapping[str, list[Efficiency]]) -> Table:
    """Return the totals of several finders side by side."""
    columns = [totals(rows, "leading") for rows in recipes.values()]
    cells = [[name, *(passing(each[name]) for each in columns)] for name in columns[0]]
    return Table("Leading jets that pass each recipe, %", ["", *recipes], cells)


def cutflow_table(cutflows: Mapping[str, Cutflow]) -> Table:
    """Return the generated, kept and tagged events."""
    cells = [
        [
            name,
            "unknown" if each.generated is None else f"{each.generated:,}",
            f"{each.kept:,}",
            f"{each.tagged:,}",
            *(
                with_error(*map(float, fraction))
                if fraction.high - fraction.low < 1
                else _NO_FIGURE
                for fraction in (each.efficiency, each.acceptance_x_efficiency)
            ),
        ]
        for name, each in cutflows.items()
    ]
    product = "acc. \N{MULTIPLICATION SIGN} eff., %"
    header = ["", "generated", "kept", "tagged", "efficiency, %", product]
    return Table("Events, and acceptance times efficiency", header, cells)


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
    for name, row in totals(rows, "event").items():
        if name in scales:
            value, error = row.sumw * scales[name], row.sumw2**0.5 * scales[name]
            cells.append([name, *(f"{value * f:.4g} ± {error * f:.2g}" for f in factors.values())])
    return Table("Events with an anomalous jet", ["", *factors], cells)


def variations_table(rows: list[Efficiency], varied: Iterable[tuple[str, Efficiency]]) -> Table:
    """Return how each variation, given by name with its totals, changes the tagged events."""
    nominal = totals(rows, "event")
    columns: dict[str, dict[str, str]] = {}
    for name, row in varied:
        if row.selection == "event" and name != "nominal":
            base = nominal[row.dataset].sumw
            change = f"{100 * (row.sumw / base - 1):+.1f}" if base else _NO_FIGURE
            columns.setdefault(name, {})[row.dataset] = change
    cells = [[name, *(own[name] for own in columns.values())] for name in nominal if columns]
    return Table("Change in the tagged events' weight, %", ["", *columns], cells)


def kinds_table(kinds: Iterable[Kind]) -> Table:
    """Return the anomalous jets of each kind, and the datasets that have the most."""
    cells = [
        [
            kind.meaning,
            f"{kind.jets:,}",
            listed([f"{name} {count:,}" for name, count in kind.by_dataset.items()]),
        ]
        for kind in kinds
    ]
    return Table("Kinds of anomalous jet", ["", "jets", "by dataset"], cells)


def checks_table(checks: Iterable[Check]) -> Table:
    """Return the promised rates beside those seen, the broken ones first."""
    cells = []
    for check in sorted(checks, key=lambda check: not check.broken):
        name, seen, target = check.seen.dataset, check.seen, percent(check.promise.target)
        rate = with_interval(seen.efficiency, seen.low, seen.high)
        verdict = str(check.verdict)
        if check.broken and not check.broken_overall:
            verdict += " in a range of pT"
        jets = f"{check.promise.selection}, {check.promise.segment}"
        cells.append([name, jets, target, rate if seen.whole_sumw > 0 else _NO_FIGURE, verdict])
        in_range = str(Verdict.BROKEN) if check.broken else "not promised in pT"
        for where, excess in check.excesses.items():
            jets = f"{check.promise.selection}, {where}"
            cells.append([name, jets, target, with_interval(*map(float, excess)), in_range])
    return Table("Promised rates", ["", "jets", "target, %", "seen, %", "verdict"], cells)
