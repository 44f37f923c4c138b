"""Thresholds on oddness that keep each class's rate flat in pT, |eta| and pile-up.

For given leakages, the best cut is on the odd class's likelihood over a mixture of the
standard ones' (Neyman and Pearson). Each class's weight in that mixture is a product of
a smooth factor along each axis, linear between a few *knots*. The factors are adjusted
until the held-out jets around every knot spend the class's rate.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ...controls.counts import Control, Tally
from ...core.statistics import Sums, effective_count, share, upper_limit
from ...core.typing import Floats, Indices

# Knots lie far enough apart for this many held-out jets to pass between them.
_PASSING_PER_KNOT = 45
# A class's range ends where fewer of its held-out jets than this lie beyond.
_JETS_AT_THE_EDGE = 10
# Where few jets pass, those that just fail say as much about a factor. The blur, in
# oddness, shrinks once more than these pass, and its bias with it.
_BLUR, _FEW_PASSING = 0.6, 250
_ROUNDS, _STEP = 300, 0.3
# A class that cannot spend its rate stops at the first; the second closes every cell.
_LOG_FACTOR_RANGE = -5.0, 12.0
_TIGHTENING = 0.005


def onto(cells: Floats, axis: int) -> Floats:
    """Sum over every axis but one."""
    return np.moveaxis(cells, axis, 0).reshape(cells.shape[axis], -1).sum(axis=1)


def covered(jets: Floats) -> Indices:
    """Return the bins of an axis that have enough ``jets`` at or beyond them on both sides."""
    reached = np.minimum(np.cumsum(jets), np.cumsum(jets[::-1])[::-1])
    return np.flatnonzero(reached >= min(_JETS_AT_THE_EDGE, jets.max()))


def _tents(jets: Floats, least: float) -> Floats:
    """Return ``(knots, bins)`` weights that interpolate between knots ``least`` jets apart.

    The outer knots are the ends of the covered range, and nothing changes beyond them.
    """
    inside, below = covered(jets), np.cumsum(jets)
    knots, gathered = [inside[-1]], 0.0
    for index in inside[:0:-1]:
        if gathered >= least and below[index] >= least:
            knots, gathered = [index, *knots], 0.0
        gathered += jets[index]
    if below[-1] >= least and inside[0] < knots[0]:
        knots = [inside[0], *knots]
    return np.array([np.interp(range(len(jets)), knots, unit) for unit in np.eye(len(knots))])


@dataclass
class _Class:
    """One class's held-out jets, and its weight in the mixture."""

    control: Control
    rate: float
    confidence: float
    edges: Floats

    def __post_init__(self) -> None:
        held_out, others = self.control.held_out, self.control.tallies["others"]
        leading = Tally(0, held_out.weight - others.weight, held_out.square - others.square)
        self.above, self.whole = _above(held_out), held_out.sums()
        self.ranks = [(_above(each), each.sums()) for each in (leading, others)]
        self.unit = float(self.whole.square / self.whole.weight)
        self.blurred = self.above[0] @ self._blur()
        cells = held_out.weight.sum(axis=(0, -1))
        by_axis = [onto(cells, axis).clip(0) for axis in range(cells.ndim)]
        self.tents = [_tents(each / self.unit, _PASSING_PER_KNOT / self.rate) for each in by_axis]
        self.sizes = [tents @ each for tents, each in zip(self.tents, by_axis, strict=True)]
        self.factors = [np.zeros(len(each)) for each in self.sizes]
        self.aim = self._aim()

    def _expected(self, jets: Sums) -> float:
        return self.rate * float(effective_count(jets))

    def _blur(self) -> Floats:
        width = _BLUR * min(1, (_FEW_PASSING / self._expected(self.whole)) ** 0.5)
        spread = np.exp(-0.5 * (np.subtract.outer(self.edges, self.edges) / width) ** 2)
        return np.asarray(spread / spread.sum(axis=0))

    def _aim(self) -> float:
        """Return the share that leaves room for the margin of confidence."""
        count, shares = effective_count(self.whole), np.linspace(0, self.rate, 200)[1:]
        limits = upper_limit(
            Sums(shares * count, shares * count), Sums(count, count), self.confidence
        )
        return float(shares[limits <= self.rate].max(initial=shares[0]))

    def log_weight(self) -> Floats:
        along = (factors @ tents for factors, tents in zip(self.factors, self.tents, strict=True))
        return np.asarray(sum(np.ix_(*along)))

    def adjust(self, first_open: Indices, step: float) -> None:
        """Raise the factors of knots that leak too much, and lower the others."""
        sharp, blurred = (_passing(each, first_open) for each in (self.above[0], self.blurred))
        passing = blurred * (sharp.sum() + self.unit) / (blurred.sum() + self.unit)
        for axis, (tents, sizes) in enumerate(zip(self.tents, self.sizes, strict=True)):
            leak = tents @ onto(passing, axis) / np.maximum(sizes, self.unit)
            change = step * np.log(np.clip(leak / self.aim, 0.1, 10))
            self.factors[axis] = np.clip(self.factors[axis] + change, *_LOG_FACTOR_RANGE)

    def holds(self, first_open: Indices) -> bool:
        """Tell whether the rate is kept for all jets, for the leading ones and for the others."""

        def limit(above: tuple[Floats, Floats], whole: Sums, *, proved: bool) -> float:
            passed = Sums(*(_passing(each, first_open).sum() for each in above))
            if proved:
                return float(upper_limit(passed, whole, self.confidence))
            return float(share(passed, whole).low)

        # A part too small to show its rate need only not be seen to break it.
        parts = [
            limit(above, whole, proved=self._expected(whole) > _FEW_PASSING)
            for above, whole in self.ranks
        ]
        return max(limit(self.above, self.whole, proved=True), *parts) <= self.rate


def _passing(above: Floats, first_open: Indices) -> Floats:
    return np.take_along_axis(above, first_open[..., None], axis=-1).sum(axis=(0, -1))


def _above(tally: Tally) -> tuple[Floats, Floats]:
    """Return the weights and squares at or above each bin, and a last 0 for a closed cell."""
    weight, square = (
        np.cumulative_sum(each[..., ::-1], axis=-1, include_initial=True)
        for each in (tally.weight, tally.square)
    )
    # With negative weights a running sum can fall again; a veto must not reopen on that.
    return np.maximum.accumulate(weight, axis=-1)[..., ::-1], square[..., ::-1]


def flat_thresholds(
    controls: Sequence[Control],
    rates: Sequence[float],
    priors: Floats,
    confidence: float,
    edges: Floats,
) -> Indices:
    """Return the first open bin of oddness, by nearest class and the other axes' bins."""
    classes = [_Class(c, rate, confidence, edges) for c, rate in zip(controls, rates, strict=True)]
    # How much of the mixture each class makes up, among the jets nearest to each.
    makeup = np.array([np.maximum(onto(c.ranking.weight, 0), 0) for c in controls])
    makeup = priors[:, None] * (
        makeup / np.maximum(makeup.sum(axis=1, keepdims=True), 1e-300) + 1e-6
    )
    makeup /= makeup.sum(axis=0)

    # Cells round to a bin at points of their own, or a rate could move only in large steps.
    # Those change with each round, lest the factors settle on the very steps.
    random, shape = np.random.default_rng(0), controls[0].held_out.weight.shape[:-1]

    def first_open(rounding: Floats) -> Indices:
        weights = np.exp([each.log_weight() for each in classes])
        thresholds = np.log(np.einsum("ck,c...->k...", makeup, weights))
        return np.searchsorted(edges[:-1], thresholds - rounding * (edges[1] - edges[0]))

    for round_number in range(_ROUNDS):
        current = first_open(rounding := random.random(shape))
        for each in classes:
            each.adjust(current, _STEP * (1 - round_number / _ROUNDS))
    while leaking := [each for each in classes if not each.holds(first_open(rounding))]:
        for each in leaking:
            each.factors[0] += _TIGHTENING
    return first_open(rounding)
