"""What a finder was trained on, as tables and histograms."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

from numpy.typing import NDArray

from ..core.render import Table, percent, with_interval
from ..core.typing import Columns, Floats
from ..methods.base import Grid
from ..recipes.targets import promises_of
from .file import Contents, ControlSummary, Rate

if TYPE_CHECKING:
    import hist


def measured_on(
    grid: Grid,
    kept: Mapping[str, Columns],
    table: NDArray[Any],
    targets: Mapping[str, float],
    controls: Mapping[str, ControlSummary],
) -> dict[str, ControlSummary]:
    """Give the ``controls`` the rates that a table has on them, and their calibrated ranges."""
    updated = {}
    for name, control in controls.items():
        rates = {
            part: Rate(rate=float(value), low=float(low), high=float(high))
            for part, (value, low, high) in grid.measured(kept[name], table).items()
        }
        ranges = grid.ranges(kept[name], targets.get(name, 1.0))
        updated[name] = control.model_copy(update={"rates": rates, "ranges": ranges})
    return updated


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
