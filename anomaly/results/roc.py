"""ROC curves: what a cut on the oddness keeps of a signal and of a background."""

from collections.abc import Mapping
from typing import NamedTuple

import hist
import numpy as np

from ..core.errors import InputError
from ..core.statistics import Share, Sums, effective_count, share
from ..core.typing import Floats
from .efficiency import place_of, sums_of
from .scores import LOGIT

# With fewer background jets than this, a mistag rate is mostly its error.
_LEAST_JETS = 10


class Roc(NamedTuple):
    """The ``mistag`` rate and the ``efficiency`` for jets above each ``oddness``, loosest first."""

    oddness: Floats
    mistag: Share
    efficiency: Share

    @property
    def significance_improvement(self) -> Floats:
        """The factor by which a cut raises S / sqrt(B)."""
        return np.asarray(self.efficiency.value / np.sqrt(self.mistag.value))


def roc_curve(
    histograms: Mapping[str, hist.Hist],
    signal: str,
    background: str = "qcd",
    selection: str = "leading",
) -> Roc:
    """Return the curve of two datasets, as far as ten background jets are left."""
    if LOGIT.name not in histograms:
        raise InputError("These results hold no histogram of the oddness. Run `evaluate` again.")
    histogram = histograms[LOGIT.name]
    passed, whole = _above_each_edge(histogram, background, selection)
    shown = effective_count(passed) >= _LEAST_JETS
    shares = share(passed, whole), share(*_above_each_edge(histogram, signal, selection))
    mistag, efficiency = (Share(*np.array(each)[:, shown]) for each in shares)
    return Roc(1 / (1 + np.exp(-histogram.axes[LOGIT.name].edges[shown])), mistag, efficiency)


def _above_each_edge(histogram: hist.Hist, dataset: str, selection: str) -> tuple[Sums, Sums]:
    own = place_of(histogram, dataset, selection)
    weight, square = (np.cumsum(each[own].sum(-1)[::-1])[::-1] for each in sums_of(histogram))
    return Sums(weight[1:], square[1:]), Sums(weight[0], square[0])
