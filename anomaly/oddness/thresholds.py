"""Thresholds on oddness that keep each class's rate flat in pT, |eta| and pile-up.

For given leakages, the best cut is on the odd class's likelihood over a mixture of the
standard ones' (Neyman and Pearson). Each class's weight in that mixture is a product of
one factor for each *slice* of each axis, and the factors are adjusted until every slice
of the held-out jets spends the class's rate.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ..arrays import Floats, Indices
from ..controls import Control, Tally
from ..statistics import Sums, effective_count, upper_limit

# A slice is made wide enough for this many of its held-out jets to pass.
_PASSING_PER_SLICE = 15
_ROUNDS, _STEP, _MAX_LOG_FACTOR = 300, 0.3, 5.0
_TIGHTENING = 0.01


def _onto(cells: Floats, axis: int) -> Floats:
    return np.moveaxis(cells, axis, 0).reshape(cells.shape[axis], -1).sum(axis=1)


def _slices(counts: Floats, least: float) -> Indices:
    """Group bins, from the sparse upper end down, until each group counts ``least``."""
    groups, group, gathered = np.zeros(len(counts), np.int64), 0, 0.0
    for index in reversed(range(len(counts))):
        if gathered >= least and counts[: index + 1].sum() >= least:
            group, gathered = group + 1, 0.0
        groups[index] = group
        gathered += counts[index]
    return groups


@dataclass
class _Class:
    """One class's held-out jets, and its weight in the mixture."""

    held_out: Tally
    rate: float
    confidence: float

    def __post_init__(self) -> None:
        # With negative weights a running sum can fall again; a veto must not reopen on that.
        weight, square = (
            _from_the_top(each) for each in (self.held_out.weight, self.held_out.square)
        )
        self.above = np.maximum.accumulate(weight[..., ::-1], axis=-1)[..., ::-1], square
        self.whole = self.held_out.sums()
        self.unit = float(self.whole.square / self.whole.weight)
        cells = self.held_out.weight.sum(axis=(0, -1))
        by_axis = [_onto(cells, axis) for axis in range(cells.ndim)]
        least = _PASSING_PER_SLICE / self.rate * self.unit
        self.slices = [_slices(each, least) for each in by_axis]
        self.sizes = [np.bincount(*each) for each in zip(self.slices, by_axis, strict=True)]
        self.factors = [np.zeros(len(each)) for each in self.sizes]
        self.aim = self._aim()

    def _aim(self) -> float:
        """Return the share that leaves room for the margin of confidence."""
        count, shares = effective_count(self.whole), np.linspace(0, self.rate, 200)[1:]
        limits = upper_limit(
            Sums(shares * count, shares * count), Sums(count, count), self.confidence
        )
        return float(shares[limits <= self.rate].max(initial=shares[0]))

    def log_weight(self) -> Floats:
        along = (factors[slices] for factors, slices in zip(self.factors, self.slices, strict=True))
        return np.asarray(sum(np.ix_(*along)))

    def _passing(self, first_open: Indices) -> list[Floats]:
        at = first_open[..., None]
        return [np.take_along_axis(each, at, axis=-1).sum(axis=(0, -1)) for each in self.above]

    def adjust(self, first_open: Indices, step: float) -> None:
        """Raise the factors of slices that leak too much, and lower the others."""
        passing = self._passing(first_open)[0]
        for axis, (slices, sizes) in enumerate(zip(self.slices, self.sizes, strict=True)):
            # One jet more than passed, since the threshold was placed just above one.
            leak = (np.bincount(slices, _onto(passing, axis)) + self.unit) / (sizes + self.unit)
            change = step * np.log(np.clip(leak / self.aim, 0.1, 10))
            self.factors[axis] = np.clip(
                self.factors[axis] + change, -_MAX_LOG_FACTOR, _MAX_LOG_FACTOR
            )

    def holds(self, first_open: Indices) -> bool:
        weight, square = (each.sum() for each in self._passing(first_open))
        return bool(upper_limit(Sums(weight, square), self.whole, self.confidence) <= self.rate)


def _from_the_top(sums: Floats) -> Floats:
    """Return the sum at or above each bin, and a last 0 for a cell that is closed."""
    above = np.cumsum(sums[..., ::-1], axis=-1)[..., ::-1]
    return np.concatenate([above, np.zeros_like(above[..., :1])], axis=-1)


def flat_thresholds(
    controls: Sequence[Control],
    rates: Sequence[float],
    priors: Floats,
    confidence: float,
    edges: Floats,
) -> Indices:
    """Return the first open bin of oddness, by nearest class and the other axes' bins."""
    classes = [
        _Class(c.held_out, rate, confidence) for c, rate in zip(controls, rates, strict=True)
    ]
    # How much of the mixture each class makes up, among the jets nearest to each.
    makeup = np.array([np.maximum(_onto(c.ranking.weight, 0), 0) for c in controls])
    makeup = priors[:, None] * (
        makeup / np.maximum(makeup.sum(axis=1, keepdims=True), 1e-300) + 1e-6
    )
    makeup /= makeup.sum(axis=0)

    def first_open() -> Indices:
        weights = np.exp([each.log_weight() for each in classes])
        thresholds = np.log(np.einsum("ck,c...->k...", makeup, weights))
        return np.searchsorted(edges[:-1], thresholds)

    for round_number in range(_ROUNDS):
        current = first_open()
        for each in classes:
            each.adjust(current, _STEP * (1 - round_number / _ROUNDS))
    while leaking := [each for each in classes if not each.holds(first_open())]:
        for each in leaking:
            each.factors[0] += _TIGHTENING
    return first_open()
