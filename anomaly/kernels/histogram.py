"""Weighted histograms on regular axes, for many columns that share their categories."""

import numpy as np

from ..core.typing import Floats, Indices
from .jit import kernel


@kernel
def bin_of(values: Floats, low: float, high: float, bins: int) -> Indices:
    """Return bins from 0 for underflow to ``bins + 1`` for overflow and NaN."""
    out = np.empty(len(values), np.int64)
    scale = bins / (high - low)
    for index in range(len(values)):
        place = (values[index] - low) * scale + 1
        place = place if place < bins + 1 else bins + 1
        out[index] = int(place if place > 0 else 0)
    return out


@kernel
def weighted_counts(
    category: Indices, categories: int, bin_index: Indices, bins: int, weights: Floats
) -> Floats:
    """Return the sums of weights and of their squares, as ``(categories, bins, 2)``."""
    out = np.zeros((categories, bins, 2))
    for index in range(len(weights)):
        at = np.uint64(category[index]), np.uint64(bin_index[index])
        out[at[0], at[1], 0] += weights[index]
        out[at[0], at[1], 1] += weights[index] ** 2
    return out
