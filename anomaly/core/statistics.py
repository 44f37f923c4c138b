"""Shares of weighted samples, and their intervals."""

import math
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike

from .typing import Floats

TOTAL = "total"
ONE_SIGMA = math.erf(1 / math.sqrt(2))


class Sums(NamedTuple):
    """A sum of weights and the sum of their squares."""

    weight: Floats | float
    square: Floats | float


class Share(NamedTuple):
    """A share with its central interval, all between 0 and 1."""

    value: Floats
    low: Floats
    high: Floats


def effective_count(sums: Sums) -> Floats:
    """Return how many unweighted entries would be as precise."""
    weight, square = np.maximum(sums.weight, 0.0), np.asarray(sums.square)
    return np.asarray(weight**2 / np.where(square > 0, square, np.inf))


def share(part: Sums, whole: Sums, coverage: float = ONE_SIGMA) -> Share:
    """Return ``part / whole`` with a Clopper-Pearson interval.

    With weights, the interval is that of the unweighted sample whose share has the
    same variance, and never of a larger one than the effective count (after Korn and
    Graubard). A whole with no positive weight gives 0, in the interval from 0 to 1.
    """
    from scipy.special import betaincinv

    total = np.where(np.asarray(whole.weight) > 0, whole.weight, np.inf)
    value = np.clip(part.weight / total, 0, 1)
    rest_square = np.maximum(np.subtract(whole.square, part.square), 0)
    variance = ((1 - value) ** 2 * part.square + value**2 * rest_square) / total**2

    # Negative weights can cancel a share to nothing, but not its variance.
    error = np.sqrt(variance)
    spread = np.maximum(value, error) * np.maximum(1 - value, error)
    with np.errstate(invalid="ignore", divide="ignore"):
        count = np.fmin(spread / variance, effective_count(whole))

    inside, outside, tail = value * count, (1 - value) * count, (1 - coverage) / 2
    low = np.where(inside > 0, betaincinv(inside, outside + 1, tail), 0)
    high = np.where(outside > 0, betaincinv(inside + 1, outside, 1 - tail), 1)
    return Share(value, low, high)


def upper_limit(part: Sums, whole: Sums, confidence: float) -> Floats:
    """Return the value that the true share stays under with this ``confidence``."""
    return share(part, whole, 2 * confidence - 1).high


def count_to_show(rate: float, confidence: float) -> int:
    """Return the size of the smallest sample whose upper limit can be as low as ``rate``."""
    return 1 if rate == 1 else math.ceil(math.log1p(-confidence) / math.log1p(-rate))


@dataclass(frozen=True)
class Moments:
    """The count, sum and sum of squares of some values. Moments add up."""

    count: int = 0
    total: float = 0.0
    square: float = 0.0

    @classmethod
    def of(cls, values: ArrayLike) -> Self:
        """Summarise the finite values."""
        finite = np.asarray(values, np.float64)[np.isfinite(values)]
        return cls(len(finite), float(finite.sum()), float(np.square(finite).sum()))

    @classmethod
    def from_array(cls, sums: Floats) -> Self:
        """Read the three numbers."""
        return cls(int(sums[0]), float(sums[1]), float(sums[2]))

    def __add__(self, other: Self) -> Self:
        return type(self)(
            self.count + other.count, self.total + other.total, self.square + other.square
        )

    @property
    def mean(self) -> float | None:
        """The mean, if there are values."""
        return self.total / self.count if self.count else None

    @property
    def deviation(self) -> float:
        """The standard deviation."""
        return math.sqrt(max(self.square / (self.count or 1) - (self.mean or 0) ** 2, 0))
