"""Histograms of jets: filled as plain arrays, which are cheap to add, then given their axes.

Every histogram's first two axes are ``dataset`` and ``selection``. A filled array has
the others, flow bins included, and a last one for the sums of weights and of squares.
"""

import itertools
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import hist
import numpy as np

from ..core.typing import Floats, Indices, Mask
from ..jets.arrays import floats
from ..kernels.histogram import add_weights, bin_of
from ..variables import Variable

SELECTIONS = ("leading", "all", "event")
# A jet leads its event or not, and passes or not.
_CATEGORIES = 4
KINEMATICS = (
    Variable("pt", r"Jet $p_\mathrm{T}$ [GeV]", 12.5, 3200, bins=40, log=True),
    Variable("eta", r"Jet $\eta$", -5, 5, bins=40),
    Variable("rho", r"Pile-up density $\rho$ [GeV]", 0, 80, bins=32),
)


def _axis(variable: Variable) -> Any:
    return hist.axis.Regular(
        variable.bins,
        variable.low,
        variable.high,
        name=variable.name,
        label=variable.label,
        transform=hist.axis.transform.log if variable.log else None,
    )


def _on_linear_axis(variable: Variable, values: Floats) -> tuple[Floats, float, float]:
    """Return values, and the ends of their axis, on the scale on which its bins are equal."""
    low, high = float(variable.low), float(variable.high)
    if variable.log:
        return np.log(np.maximum(floats(values), low / 2)), np.log(low), np.log(high)
    return values if values.dtype == np.float32 else floats(values), low, high


def bins_of(variable: Variable, values: Floats) -> Indices:
    """Return each value's bin on the variable's axis, counting the underflow as 0."""
    return bin_of(*_on_linear_axis(variable, values), variable.bins)


@dataclass(frozen=True)
class JetFiller:
    """Fills the ``leading`` and ``all`` selections, split by whether jets ``passed``."""

    category: Indices
    weights: Floats

    @classmethod
    def of(cls, leading: Mask, passed: Mask, weights: Floats) -> "JetFiller":
        """Sort jets into their categories, once for all histograms."""
        return cls(2 * (~leading).astype(np.int64) + passed, floats(weights))

    def fill(self, bins: Indices, *shape: int) -> Floats:
        """Return ``(selection, *shape, passed, 2)``, for flat indices into ``shape``."""
        size = math.prod(shape)
        sums = np.zeros((size + 2, _CATEGORIES, 2))
        self._add(floats(bins), -0.5, size - 0.5, sums)
        return _by_selection(sums[1:-1]).reshape(2, *shape, 2, 2)

    def fill_all(self, variables: Sequence[Variable], values: Mapping[str, Floats]) -> Floats:
        """Return ``(selection, bin, passed, 2)``, with the variables' axes laid end to end.

        Such arrays add up, and :func:`to_hists` takes them apart.
        """
        spans = _spans(variables)
        sums = np.zeros((spans[-1].stop, _CATEGORIES, 2))
        for variable, span in zip(variables, spans, strict=True):
            self._add(*_on_linear_axis(variable, values[variable.name]), sums[span])
        return _by_selection(sums)

    def _add(self, values: Floats, low: float, high: float, sums: Floats) -> None:
        # The kernel checks no index.
        if not len(values) == len(self.category) == len(self.weights):
            raise ValueError(f"{len(values)} values were given for {len(self.weights)} weights.")
        add_weights(values, low, high, self.category, self.weights, sums)


def _spans(variables: Sequence[Variable]) -> list[slice]:
    bounds = itertools.accumulate((variable.bins + 2 for variable in variables), initial=0)
    return [slice(start, stop) for start, stop in itertools.pairwise(bounds)]


def _by_selection(sums: Floats) -> Floats:
    leading, others = sums[:, :2], sums[:, 2:]
    return np.stack([leading, leading + others])


def variable_axes(*variables: Variable) -> list[Any]:
    """Return the axes of some variables."""
    return [_axis(variable) for variable in variables]


def segment_axis(names: Sequence[str]) -> Any:
    """Return the axis of segments. Its overflow holds events with no jet that was judged."""
    return hist.axis.StrCategory(names, name="segment", label="Segment")


def passed_axis() -> Any:
    """Return the axis that is true for anomalous jets."""
    return hist.axis.Boolean(name="passed", label="Anomalous")


def variation_axis(names: Sequence[str]) -> Any:
    """Return the axis of systematic variations, for arrays joined by :func:`by_variation`."""
    return hist.axis.StrCategory(names, name="variation", label="Variation", overflow=False)


def by_variation(filled: Sequence[Floats]) -> Floats:
    """Join the filled arrays of some variations along a last axis."""
    return np.stack(filled, axis=-2)


def to_hist(filled: Mapping[str, Floats], axes: Sequence[Any]) -> hist.Hist:
    """Join the filled arrays of some datasets, in the order of their names."""
    return _joined(filled, [(axes, slice(None))])[0]


def to_hists(
    filled: Mapping[str, Floats], variables: Sequence[Variable], last_axes: Sequence[Any]
) -> dict[str, hist.Hist]:
    """Make each variable's histogram from some datasets' results of :meth:`JetFiller.fill_all`.

    ``last_axes`` follow the variable's: ``passed`` and ``variation``, where the arrays have them.
    """
    axes = ([_axis(variable), *last_axes] for variable in variables)
    histograms = _joined(filled, list(zip(axes, _spans(variables), strict=True)))
    return {variable.name: each for variable, each in zip(variables, histograms, strict=True)}


def _joined(
    filled: Mapping[str, Floats], parts: Sequence[tuple[Sequence[Any], slice]]
) -> list[hist.Hist]:
    """Make a histogram of each part's axes and bins, holding one dataset's array at a time."""
    names = sorted(filled)
    datasets = hist.axis.StrCategory(names, name="dataset", label="Dataset", growth=True)
    selections = hist.axis.StrCategory(
        SELECTIONS[: len(filled[names[0]])], name="selection", label="Selection", overflow=False
    )
    histograms = [
        hist.Hist(datasets, selections, *axes, storage=hist.storage.Weight()) for axes, _ in parts
    ]
    views = [np.asarray(each.view(flow=True)) for each in histograms]
    for place, name in enumerate(names):
        sums = filled[name]
        for view, (_, bins) in zip(views, parts, strict=True):
            view["value"][place] = sums[:, bins, ..., 0]
            view["variance"][place] = sums[:, bins, ..., 1]
    return histograms


def in_name_order(histogram: hist.Hist) -> hist.Hist:
    """Sort the datasets, which coffea adds in the order that their chunks finish."""
    view: Any = histogram.view(flow=True)
    sums = np.stack([view.value, view.variance], axis=-1)
    return to_hist(dict(zip(histogram.axes[0], sums, strict=True)), histogram.axes[2:])
