"""Weighted histograms on regular axes, for many columns that share their categories."""

import numpy as np

from ..core.typing import Floats, Indices
from .jit import inline, kernel

# Entries whose bins are found together, in vector registers, before any is added.
_BLOCK = 256


@inline
def _bin(value: float, low: float, high: float, bins: int) -> np.int32:
    place = (value - low) * (bins / (high - low)) + 1
    place = place if place < bins + 1 else bins + 1
    place = place if place > 0 else 0
    # A response or a fraction of exactly 1 belongs in the last bin.
    return np.int32(bins if value == high else place)


@kernel
def bin_of(values: Floats, low: float, high: float, bins: int) -> Indices:
    """Return bins from 0 for underflow to ``bins + 1`` for overflow and NaN."""
    out = np.empty(len(values), np.int64)
    for index in range(len(values)):
        out[index] = _bin(values[index], low, high, bins)
    return out


@kernel
def add_weights(
    values: Floats, low: float, high: float, category: Indices, weights: Floats, sums: Floats
) -> None:
    """Add weights and their squares to ``sums``, which is ``(bins + 2, categories, 2)``."""
    bins, categories = len(sums) - 2, sums.shape[1]
    flat, slots = sums.reshape(-1, 2), np.empty(_BLOCK, np.uint32)
    for first in range(0, len(values), _BLOCK):
        block = slice(first, first + _BLOCK)
        own_values, own_category, own_weights = values[block], category[block], weights[block]
        for index in range(len(own_values)):
            slots[index] = (
                _bin(own_values[index], low, high, bins) * categories + own_category[index]
            )
        for index in range(len(own_values)):
            slot, weight = slots[index], own_weights[index]
            flat[slot, 0] += weight
            flat[slot, 1] += weight * weight
