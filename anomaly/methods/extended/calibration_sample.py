"""What a finder keeps of a class's calibration jets, so that it can be given other rates."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from ...core.statistics import Sums, count_to_show
from ...core.typing import Columns, Floats, Indices, Mask
from .axes import WIDE_RANGES, onto, to_effective_counts

# Scores are stored as multiples of this, rounded up so that no rate is underestimated.
_SCORE_STEP = 2**-7
# In each bin of pT this many of the oddest jets are all kept. Beyond, each doubling of the
# rank keeps half as many, with twice the weight.
_ALL_KEPT = 1500
# Thresholds follow an axis as far as this many jets lie at or beyond.
_JETS_AT_THE_EDGE = 10
#: The thresholds' dependence on pT, eta and pile-up is set where at least so many jets pass.
PASSING_FOR_SHAPE = 400
_LOOSEST_SHAPE_RATE = 0.2
# Of those, a range must have this many for its rate to count as calibrated.
_PASSING_IN_A_RANGE = 20
#: A jet's group is 2 if it has a close neighbour, plus 1 if it does not lead its event.
GROUPS = 4


@dataclass(frozen=True)
class CalibrationSample:
    """A thinned list of jets, and the exact sums of all by group, pT, |eta| and pile-up.

    ``scores`` is ``(classes, jets)``, and ``cell`` indexes one class's table of thresholds.
    """

    scores: Floats
    cell: Indices
    group: Indices
    weight: Floats
    whole: Sums

    @staticmethod
    def keep(jets: Columns, own_class: int, shape: tuple[int, ...]) -> Columns:
        """Thin the calibration ``jets`` of a class, for a table of ``(families, *axes)``."""
        cell, weight = jets["cell"], jets["weight"]
        group = 2 * jets["crowded"] + ~jets["leading"]
        per_family = int(np.prod(shape[1:]))
        index, size = group * per_family + cell % per_family, GROUPS * per_family
        sums = [np.bincount(index, each, size) for each in (weight, weight**2)]

        pt_bin = np.unravel_index(cell, shape)[1]
        order = np.lexsort((-jets["scores"][:, own_class], pt_bin))
        rank = np.arange(len(order)) - np.searchsorted(pt_bin[order], pt_bin[order])
        stride = 2 ** np.ceil(np.log2((rank + 1) / _ALL_KEPT)).clip(0).astype(np.int64)
        chosen = (rank + 1) % stride == stride // 2
        kept, stride = order[chosen], stride[chosen]
        return {
            "scores": np.ceil(jets["scores"][kept].T.clip(-99, 99) / _SCORE_STEP).astype(np.int16),
            "cell": cell[kept].astype(np.int32),
            "group": group[kept].astype(np.int16),
            "weight": weight[kept] * stride,
            "sums": np.reshape(sums, (2, GROUPS, *shape[1:])),
        }

    @classmethod
    def of(cls, kept: Columns) -> Self:
        """Read what :meth:`keep` gave."""
        cell, group = (kept[name].astype(np.int64) for name in ("cell", "group"))
        return cls(kept["scores"] * _SCORE_STEP, cell, group, kept["weight"], Sums(*kept["sums"]))

    def total(self, groups: tuple[int, ...] = tuple(range(GROUPS))) -> Sums:
        """Sum over all jets of some ``groups``."""
        return Sums(*(np.asarray(each)[list(groups)].sum() for each in self.whole))

    def sums(self, which: Mask) -> Sums:
        """Estimate the sums over the jets that some kept ones stand for."""
        return Sums(self.weight[which].sum(), np.square(self.weight[which]).sum())

    @cached_property
    def count_per_weight(self) -> Floats:
        """By bin of pT, the factor that turns a weight into an effective count."""
        return to_effective_counts(*(onto(np.asarray(each), 1) for each in self.whole))

    @cached_property
    def counts(self) -> Floats:
        """The effective count of all jets, by pT, |eta| and pile-up."""
        return np.asarray(np.sum(self.whole.weight, axis=0).T * self.count_per_weight).T.clip(0)

    def shape_rate(self, rate: float) -> float:
        """Return the tightest rate, down to ``rate``, that enough jets pass to show a shape."""
        return max(rate, min(PASSING_FOR_SHAPE / self.counts.sum(), _LOOSEST_SHAPE_RATE))

    def covered(self, axis: int) -> Indices:
        """Return the bins of an axis that have enough jets at or beyond them on both sides."""
        jets = onto(self.counts, axis)
        reached = np.minimum(np.cumsum(jets), np.cumsum(jets[::-1])[::-1])
        return np.flatnonzero(reached >= min(_JETS_AT_THE_EDGE, jets.max()))

    def calibrated(self, axis: int, name: str, rate: float, confidence: float) -> tuple[int, int]:
        """Return the first and the last bin of the range in which the jets can show ``rate``."""
        jets, starts = onto(self.counts, axis), WIDE_RANGES[name]
        in_ranges = np.add.reduceat(jets, starts)
        needed = max(count_to_show(rate, confidence), _PASSING_IN_A_RANGE / self.shape_rate(rate))
        first = last = int(in_ranges.argmax())
        while first > 0 and in_ranges[first - 1] >= needed:
            first -= 1
        while last + 1 < len(starts) and in_ranges[last + 1] >= needed:
            last += 1
        covered = self.covered(axis)
        return max(starts[first], covered[0]), min([*starts, len(jets)][last + 1] - 1, covered[-1])
