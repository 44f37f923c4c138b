"""Thresholds that give each class its mistag rate, flat in pT, |eta| and pile-up.

A jet is anomalous if each class's score is above that class's threshold. A threshold is the sum
of a level, a term for the jet's family, and a term along each axis, linear between *knots*.
They are tuned until the mistag rate at each knot equals the target, and until each family has
at least its reserved fraction of the passing jets.
"""

import bisect
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from ...controls.counts import Tally
from ...core.statistics import Sums, effective_count, share, upper_limit
from ...core.typing import Floats, Indices, Mask
from .axes import onto
from .calibration_sample import CalibrationSample

# Knots lie far enough apart for this many calibration jets to pass between them.
_PASSING_PER_KNOT = 60
_TAIL_KNOTS, _TAIL_PRIOR = 3, 2.0
# Where few jets pass, those that just fail say as much about a term. So while tuning, a jet
# passes gradually over this range of scores, which shrinks once more than so many pass.
_RAMP, _FEW_PASSING = 2.0, 250
_ROUNDS, _STEP = 14, 1.0
# A term that cannot reach its target stops at these.
_AXIS_RANGE, _FAMILY_RANGE = (-4.0, 6.0), (-3.0, 0.0)
# A rate under this fraction of its default.
_VERY_TIGHT = 0.05
# Families starve only at tight rates. As fractions of the default rate: they have all of their
# reserved fraction below the first, and need none above the second.
_RESERVING = 0.02, 0.1
# Beyond every score.
_OPEN, _CLOSED = -200.0, 200.0
# The groups of jets that must each keep the rate: leading, other, and with a close neighbour.
_PARTS = ((0, 2), (1, 3), (2, 3))


class Target(NamedTuple):
    """The ``confidence`` in a rate, the fraction ``reserved`` for each family, the defaults."""

    confidence: float
    reserved: Floats
    default_rates: Sequence[float]


def _tents(jets: Floats, covered: Indices, least: float) -> Floats:
    """Return ``(knots, bins)`` weights that interpolate between knots ``least`` jets apart.

    The outer knots are the ends of the ``covered`` range, and nothing changes beyond them.
    """
    below = np.cumsum(jets)
    knots, gathered = [covered[-1]], 0.0
    for index in covered[:0:-1]:
        if gathered >= least and below[index] >= least:
            knots, gathered = [index, *knots], 0.0
        gathered += jets[index]
    if below[-1] >= least and covered[0] < knots[0]:
        knots = [covered[0], *knots]
    return np.array([np.interp(range(len(jets)), knots, unit) for unit in np.eye(len(knots))])


def _log_ratio(seen: Floats | float, wanted: Floats | float) -> Floats:
    return np.log(np.clip(seen / np.maximum(wanted, 1e-300), 0.3, 3))


def _estimate(passed: Sums, whole: Sums) -> Floats:
    return np.divide(passed.weight, whole.weight)


def _lower_bound(passed: Sums, whole: Sums) -> Floats:
    return share(passed, whole).low


class _Term:
    """The thresholds' dependence on one axis, with knots ``least`` jets apart.

    It is drawn towards zero as if ``prior`` passing jets at each knot had shown it to be so.
    """

    def __init__(
        self, sample: CalibrationSample, axis: int, least: float, prior: float = 0.0
    ) -> None:
        jets = onto(sample.counts, axis)
        self.axis, self.tents = axis, _tents(jets, sample.covered(axis), least)
        self.fractions = self.tents @ jets / jets.sum()
        self.prior = prior
        self.at_knots = np.zeros(len(self.tents))

    def by_bin(self) -> Floats:
        return self.at_knots @ self.tents

    def tune(self, passing: Floats, expected: float, step: float) -> None:
        """Move towards an even rate, given the fractions of the ``passing`` jets by cell."""
        seen = self.tents @ onto(passing, self.axis)
        moved = self.at_knots + step * _log_ratio(seen, self.fractions)
        stiffness = self.prior / np.maximum(expected * self.fractions, 1e-9)
        self.at_knots = (moved / (1 + step * stiffness)).clip(*_AXIS_RANGE)


class _Veto:
    """One class's thresholds, and the calibration sample that they are tuned on."""

    def __init__(self, index: int, sample: CalibrationSample, rate: float, target: Target) -> None:
        self.index, self.sample, self.rate, self.target = index, sample, rate, target
        self.shape = (len(target.reserved), *sample.counts.shape)
        pt_bin = np.unravel_index(sample.cell, self.shape)[1]
        self.count = sample.weight * sample.count_per_weight[pt_bin]
        self.shape_rate = sample.shape_rate(rate)
        tightness = np.log(rate / target.default_rates[index])
        self.reserved = target.reserved * np.interp(tightness, np.log(_RESERVING), [1, 0])

        least = _PASSING_PER_KNOT / self.shape_rate
        self.shape_terms = [_Term(sample, axis, least) for axis in range(sample.counts.ndim)]
        # Tails fall more slowly at high pT, so a tighter rate needs a further, coarse term.
        self.tail_term = _Term(sample, 0, sample.counts.sum() / _TAIL_KNOTS, _TAIL_PRIOR)
        self.family_terms = np.zeros(self.shape[0])
        options = {"weights": np.abs(self.count), "method": "inverted_cdf"}
        self.level = float(np.quantile(sample.scores[index], 1 - self.shape_rate, **options))  # type: ignore[call-overload]

    def table(self) -> Floats:
        """Return the thresholds by family, pT, |eta| and pile-up."""
        along_pt, *others = (term.by_bin() for term in self.shape_terms)
        along_pt += self.tail_term.by_bin()
        return np.asarray(sum(np.ix_(self.family_terms + self.level, along_pt, *others)))

    def _margins(self, tables: Sequence[Floats]) -> tuple[Floats, Mask]:
        """Return by how much jets clear this veto, and mark those that clear all the others."""
        scores, cell = self.sample.scores, self.sample.cell
        margins = [score - table.take(cell) for score, table in zip(scores, tables, strict=True)]
        own = margins.pop(self.index)
        return own, np.min(margins, axis=0, initial=np.inf) > 0 if margins else own < np.inf

    def tune(self, tables: Sequence[Floats], step: float, *, at_shape_rate: bool) -> None:
        """Raise the terms where too many jets pass, and lower the others."""
        rate = self.shape_rate if at_shape_rate else self.rate
        wanted = rate * self.sample.counts.sum()
        ramp = _RAMP * np.clip(np.sqrt(_FEW_PASSING / wanted), 0.2, 1)
        margin, survives = self._margins(tables)
        near = np.flatnonzero(survives & (margin > -ramp / 2))
        soft = self.count[near] * np.minimum(0.5 + margin[near] / ramp, 1)
        passing = Tally.count(self.sample.cell[near], soft, self.shape).weight
        total = max(passing.sum(), 1e-9)

        self.level += step * float(_log_ratio(total, wanted))
        self.family_terms += step * _log_ratio(onto(passing, 0) / total, self.reserved)
        self.family_terms = self.family_terms.clip(*_FAMILY_RANGE)
        for term in self.shape_terms if at_shape_rate else [self.tail_term]:
            term.tune(passing.sum(axis=0) / total, wanted, step)

    def set_level(self, tables: Sequence[Floats], *, may_loosen: bool) -> None:
        """Move to the lowest level at which the rate holds, for all jets and for each part."""
        margin, survives = self._margins(tables)
        order = np.flatnonzero(survives)[np.argsort(-margin[survives], kind="stable")]
        weight, group = self.sample.weight[order], self.sample.group[order]
        confidence = self.target.confidence
        allowed = self._allowed(
            weight, self.sample.total(), partial(upper_limit, confidence=confidence)
        )
        for part in _PARTS:
            whole = self.sample.total(part)
            # With few passing jets expected, the rate need only be within 1 sigma of its target.
            few = self.rate * float(effective_count(whole)) < _FEW_PASSING
            rate_of = _lower_bound if few else _estimate
            allowed = min(allowed, self._allowed(weight * np.isin(group, part), whole, rate_of))
        shift = margin[order[allowed]] + 1e-4 if allowed < len(order) else _OPEN - self.level
        self.level = min(self.level + (shift if may_loosen else max(shift, 0)), _CLOSED)

    def _allowed(
        self, weights: Floats, whole: Sums, rate_of: Callable[[Sums, Sums], Floats]
    ) -> int:
        """Return how many of the jets with these ``weights`` may pass."""
        # With negative weights a running sum can fall again; a veto must not reopen on that.
        weight, square = np.maximum.accumulate(np.cumsum(weights)), np.cumsum(weights**2)

        def rate(last: int) -> float:
            return float(rate_of(Sums(weight[last], square[last]), whole))

        return bisect.bisect_right(range(len(weights)), self.rate, key=rate)


def set_thresholds(
    samples: Sequence[CalibrationSample], rates: Sequence[float], target: Target
) -> Floats:
    """Return the thresholds by class, family, pT, |eta| and pile-up.

    A very tight veto is set as if the others were no tighter than by default. It then stays as it
    is when one of them is loosened, where otherwise some signal would lose what another gains.
    """
    settled = {}
    for index, (rate, default) in enumerate(zip(rates, target.default_rates, strict=True)):
        assumed = np.maximum(rates, target.default_rates).tolist()
        assumed[index] = rate
        if rate < _VERY_TIGHT * default and assumed != list(rates):
            settled[index] = _tuned(samples, assumed, target, {})[index]
    return np.array([veto.table() for veto in _tuned(samples, rates, target, settled)])


def _tuned(
    samples: Sequence[CalibrationSample],
    rates: Sequence[float],
    target: Target,
    settled: Mapping[int, _Veto],
) -> list[_Veto]:
    """Tune the vetoes together. Those that are ``settled`` are at most tightened."""
    pairs = enumerate(zip(samples, rates, strict=True))
    vetoes = [settled.get(k) or _Veto(k, sample, rate, target) for k, (sample, rate) in pairs]
    free = [veto for veto in vetoes if veto.index not in settled]
    tables = [veto.table() for veto in vetoes]

    def set_levels(chosen: Sequence[_Veto], *, may_loosen: bool) -> None:
        for veto in chosen:
            veto.set_level(tables, may_loosen=may_loosen)
            tables[veto.index] = veto.table()

    def tune(chosen: Sequence[_Veto], *, at_shape_rate: bool) -> None:
        for step in np.linspace(_STEP, _STEP / 2, _ROUNDS):
            for veto in chosen:
                veto.tune(tables, step, at_shape_rate=at_shape_rate)
                tables[veto.index] = veto.table()

    tune(free, at_shape_rate=True)
    # A rate too tight to show a shape starts from the one of a looser rate.
    if tight := [veto for veto in free if veto.rate < veto.shape_rate]:
        set_levels(free, may_loosen=False)
        tune(tight, at_shape_rate=False)
    set_levels(free, may_loosen=True)
    set_levels(free, may_loosen=True)
    # Tightening one veto lowers every rate, so after this round they all hold.
    set_levels(vetoes, may_loosen=False)
    return vetoes
