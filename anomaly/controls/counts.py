"""Control jets counted in cells, and how many of them a rate needs."""

import math
from dataclasses import dataclass
from decimal import ROUND_UP, Context
from typing import Self

import numpy as np

from ..core.errors import InputError
from ..core.statistics import Sums, count_to_show, effective_count
from ..core.typing import Floats, Indices, Mask

#: What a control sample records of its conditions, for comparison with later input.
CONDITIONS = ("rho", "n_constituents")


@dataclass(frozen=True)
class Tally:
    """The sums of some control jets' weights, and of their squares, in each cell."""

    weight: Floats
    square: Floats

    @classmethod
    def count(cls, cells: Indices, weights: Floats, shape: tuple[int, ...]) -> Self:
        """Histogram jets by their flat cell index."""
        sums = (np.bincount(cells, each, math.prod(shape)) for each in (weights, weights**2))
        return cls(*(each.astype(np.float64).reshape(shape) for each in sums))

    def sums(self, cells: Mask | bool = True) -> Sums:
        """Sum over some cells, or all."""
        return Sums(self.weight.sum(where=cells), self.square.sum(where=cells))


def tail_shares(tally: Tally, rarest_first: Indices, whole: Sums) -> Floats:
    """Return each cell's p-value: the fraction in it and in rarer ones, with one jet more."""
    unit, shares = whole.square / whole.weight, np.empty(tally.weight.size)
    running = np.maximum.accumulate(np.cumsum(tally.weight.ravel()[rarest_first]).clip(0))
    shares[rarest_first] = np.minimum((running + unit) / (whole.weight + unit), 1)
    return shares


def tightest_rate(effective: float, confidence: float) -> float:
    """Return the least rate that so many calibration jets can show, rounded up to two digits."""
    rate = -math.expm1(math.log1p(-confidence) / max(math.floor(effective), 1))
    return float(Context(prec=2, rounding=ROUND_UP).create_decimal_from_float(rate))


def check_size(
    name: str, rate: float, confidence: float, jets: int, held_out: Sums, *, capped: bool = False
) -> None:
    """Refuse a sample of ``jets`` jets that cannot show the class's smallest target ``rate``."""
    needed = count_to_show(rate, confidence)
    effective = float(effective_count(held_out))
    if effective < needed:
        # Half is held out, give or take three standard deviations.
        unweighted = 2 * needed + 3 * math.sqrt(2 * needed)
        dilution = max(jets / 2 / effective, 1) if effective > 0 else 1
        remedy = "Raise training.max_jets" if capped else "Add events"
        raise InputError(
            f"The {name} control sample is too small for a rate of {rate:g}: it has {jets:,} "
            f"jets and needs about {math.ceil(unweighted * dilution):,} (an effective count of "
            f"{needed:,} in its held-out half, not {effective:,.0f}). {remedy} or raise the rate."
        )
