"""Thresholds on oddness that keep each class's rate flat in pT, |eta| and pile-up.

For given leakages, the best cut is on the odd class's likelihood over a mixture of the
standard ones' (Neyman and Pearson). Each class's weight in that mixture is a product of
a smooth factor along each axis, linear between a few *knots*. The factors are adjusted
until the held-out jets around every knot spend the class's rate.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ..arrays import Floats, Indices
from ..controls import Control, Tally
from ..statistics import Sums, effective_count, upper_limit

# Knots lie far enough apart for this many held-out jets to pass between them.
_PASSING_PER_KNOT = 45
# A class's range ends where fewer of its held-out jets than this lie beyond.
_JETS_AT_THE_EDGE = 10
# In oddness. Jets that just fail say as much about a factor as those that just pass.
_BLUR = 0.6
_ROUNDS, _STEP, _MAX_LOG_FACTOR = 300, 0.3, 5.0
_GOLDEN_RATIO = (1 + 5**0.5) / 2
_TIGHTENING = 0.01


def _onto(cells: Floats, axis: int) -> Floats:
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

    held_out: Tally
    rate: float
    confidence: float
    blur: Floats

    def __post_init__(self) -> None:
        # With negative weights a running sum can fall again; a veto must not reopen on that.
        weight, square = (
            _from_the_top(each) for each in (self.held_out.weight, self.held_out.square)
        )
        self.above = np.maximum.accumulate(weight[..., ::-1], axis=-1)[..., ::-1], square
        self.blurred = self.above[0] @ self.blur
        self.whole = self.held_out.sums()
        self.unit = float(self.whole.square / self.whole.weight)
        cells = self.held_out.weight.sum(axis=(0, -1))
        by_axis = [_onto(cells, axis).clip(0) for axis in range(cells.ndim)]
        self.tents = [_tents(each / self.unit, _PASSING_PER_KNOT / self.rate) for each in by_axis]
        self.sizes = [tents @ each for tents, each in zip(self.tents, by_axis, strict=True)]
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
        along = (factors @ tents for factors, tents in zip(self.factors, self.tents, strict=True))
        return np.asarray(sum(np.ix_(*along)))

    def adjust(self, first_open: Indices, step: float) -> None:
        """Raise the factors of knots that leak too much, and lower the others."""
        sharp, blurred = (_passing(each, first_open) for each in (self.above[0], self.blurred))
        passing = blurred * (sharp.sum() + self.unit) / (blurred.sum() + self.unit)
        for axis, (tents, sizes) in enumerate(zip(self.tents, self.sizes, strict=True)):
            leak = tents @ _onto(passing, axis) / np.maximum(sizes, self.unit)
            change = step * np.log(np.clip(leak / self.aim, 0.1, 10))
            self.factors[axis] = np.clip(
                self.factors[axis] + change, -_MAX_LOG_FACTOR, _MAX_LOG_FACTOR
            )

    def holds(self, first_open: Indices) -> bool:
        weight, square = (_passing(each, first_open).sum() for each in self.above)
        return bool(upper_limit(Sums(weight, square), self.whole, self.confidence) <= self.rate)


def _passing(above: Floats, first_open: Indices) -> Floats:
    return np.take_along_axis(above, first_open[..., None], axis=-1).sum(axis=(0, -1))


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
    blur = np.exp(-0.5 * (np.subtract.outer(edges, edges) / _BLUR) ** 2)
    classes = [
        _Class(c.held_out, rate, confidence, blur / blur.sum(axis=0))
        for c, rate in zip(controls, rates, strict=True)
    ]
    # How much of the mixture each class makes up, among the jets nearest to each.
    makeup = np.array([np.maximum(_onto(c.ranking.weight, 0), 0) for c in controls])
    makeup = priors[:, None] * (
        makeup / np.maximum(makeup.sum(axis=1, keepdims=True), 1e-300) + 1e-6
    )
    makeup /= makeup.sum(axis=0)

    # Cells round to a bin at different points, or a rate could move only in large steps.
    shape = controls[0].held_out.weight.shape[:-1]
    dither = np.arange(np.prod(shape)).reshape(shape) * _GOLDEN_RATIO % 1 * (edges[1] - edges[0])

    def first_open() -> Indices:
        weights = np.exp([each.log_weight() for each in classes])
        thresholds = np.log(np.einsum("ck,c...->k...", makeup, weights))
        return np.searchsorted(edges[:-1], thresholds - dither)

    for round_number in range(_ROUNDS):
        current = first_open()
        for each in classes:
            each.adjust(current, _STEP * (1 - round_number / _ROUNDS))
    while leaking := [each for each in classes if not each.holds(first_open())]:
        for each in leaking:
            each.factors[0] += _TIGHTENING
    return first_open()
