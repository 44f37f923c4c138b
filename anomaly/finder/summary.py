"""What a finder was trained on, as tables and histograms."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from ..controls.counts import Control
from ..core.render import Table, percent, with_interval
from ..core.statistics import TOTAL, effective_count, share
from ..core.typing import Floats, Mask
from ..methods.base import Grid
from ..recipes.targets import promises_of
from .file import Contents, ControlSummary, Rate, pack

if TYPE_CHECKING:
    import hist


def summarise(grid: Grid, control: Control, table: Mask) -> ControlSummary:
    """Describe a control sample, and measure how much of it passes."""
    occupancy = grid.occupancy(control)
    held_out, rates = control.held_out, {}
    whole = held_out.sums()
    for name, cells in (grid.parts() | {TOTAL: table}).items():
        rate, low, high = map(float, share(held_out.sums(table & cells), whole))
        rates[name] = Rate(rate=rate, low=low, high=high)
    return ControlSummary(
        jets=control.jets,
        held_out=held_out.jets,
        effective_held_out=float(effective_count(whole)),
        conditions=control.conditions,
        ranges=grid.ranges(control),
        rates=rates,
        occupancy=None if occupancy is None else pack(occupancy, "<f4"),
    )


def finder_tables(contents: Contents) -> list[Table]:
    """Return what a finder was trained on, what it promises, and the rates that it measured."""
    controls, samples, promises = contents.controls, [], []
    for name, control in controls.items():
        means = (control.conditions[key].mean for key in ("rho", "n_constituents"))
        counts = contents.fit.jets[name], control.held_out, round(control.effective_held_out)
        figures = ("unknown" if mean is None else f"{mean:.1f}" for mean in means)
        samples.append([name, *(f"{count:,}" for count in counts), *figures])
    for against, _, segment, target in promises_of(contents.recipe):
        rate = controls[against].rates[segment]
        measured = with_interval(rate.rate, rate.low, rate.high)
        promises.append([against, segment, percent(target), measured])
    rates = [[name, *(percent(r.rate) for r in c.rates.values())] for name, c in controls.items()]
    sizes = ["", "fitted", "held out", "effective", "mean rho", "constituents"]
    return [
        Table("Control jets", sizes, samples),
        Table("Promises", ["", "segment", "target, %", "held out, %"], promises),
        Table("Held-out jets that pass, %", ["", *control.rates], rates),
    ]


def cell_histogram(weights: Floats, segments: Sequence[str]) -> "hist.Hist":
    """Return a table's weights with the axes ``segment`` and ``cell``."""
    import hist

    flat = weights.reshape(len(segments), -1)
    cells = hist.axis.Integer(0, flat.shape[1], name="cell")
    histogram: hist.Hist = hist.Hist(
        hist.axis.StrCategory(segments, name="segment", label="Segment"), cells
    )
    histogram.view()[...] = flat
    return histogram
