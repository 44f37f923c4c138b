"""Histograms of jets: filled as plain arrays, which are cheap to add, then given their axes.

Every histogram's first two axes are ``dataset`` and ``selection``. A filled array has
the others, flow bins included, and a last one for the sums of weights and of squares.
"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import hist
import numpy as np

from ..core.typing import Floats, Indices, Mask
from ..kernels.histogram import bin_of, weighted_counts
from ..variables import Variable

SELECTIONS = ("leading", "all", "event")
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


def bins_of(variable: Variable, values: Floats) -> Indices:
    """Return each value's bin on the variable's axis, counting the underflow as 0."""
    low, high = float(variable.low), float(variable.high)
    if variable.log:
        values, low, high = np.log(np.maximum(values, low / 2)), math.log(low), math.log(high)
    # A response of exactly 1 or a share of exactly 1 belongs in the last bin.
    bins = bin_of(values, low, high, variable.bins)
    bins[values == high] = variable.bins
    return bins


@dataclass(frozen=True)
class JetFiller:
    """Fills the ``leading`` and ``all`` selections, split by whether jets ``passed``."""

    category: Indices
    weights: Floats

    @classmethod
    def of(cls, leading: Mask, passed: Mask, weights: Floats) -> "JetFiller":
        """Sort jets into their categories, once for all histograms."""
        return cls(2 * (~leading).astype(np.int64) + passed, weights)

    def fill(self, bins: Indices, *shape: int) -> Floats:
        """Return ``(selection, *shape, passed, 2)``, for flat indices into ``shape``."""
        sums = weighted_counts(self.category, 4, bins, math.prod(shape), self.weights)
        leading_then_all = sums.reshape(2, 2, *shape, 2).cumsum(axis=0)
        return np.moveaxis(leading_then_all, 1, -2)


def variable_axes(*variables: Variable) -> list[Any]:
    """Return the axes of some variables."""
    return [_axis(variable) for variable in variables]


def segment_axis(names: Sequence[str]) -> Any:
    """Return the axis of segments. Its overflow holds events with no jet that was judged."""
    return hist.axis.StrCategory(names, name="segment", label="Segment")


def passed_axis() -> Any:
    """Return the axis that is true for anomalous jets."""
    return hist.axis.Boolean(name="passed", label="Anomalous")


def to_hist(filled: Mapping[str, Floats], axes: Sequence[Any]) -> hist.Hist:
    """Join the filled arrays of some datasets, in the order of their names."""
    names = sorted(filled)
    sums = np.stack([filled[name] for name in names])
    histogram = hist.Hist(
        hist.axis.StrCategory(names, name="dataset", label="Dataset", growth=True),
        hist.axis.StrCategory(
            SELECTIONS[: sums.shape[1]], name="selection", label="Selection", overflow=False
        ),
        *axes,
        storage=hist.storage.Weight(),
    )
    view: Any = histogram.view(flow=True)
    view.value, view.variance = sums[..., 0], sums[..., 1]
    return histogram


def in_name_order(histogram: hist.Hist) -> hist.Hist:
    """Sort the datasets, which coffea adds in the order that their chunks finish."""
    view: Any = histogram.view(flow=True)
    sums = np.stack([view.value, view.variance], axis=-1)
    return to_hist(dict(zip(histogram.axes[0], sums, strict=True)), histogram.axes[2:])
