"""The parts of an event that can hold an anti-kT jet, so that the rest need no clustering.

An anti-kT jet gathers what lies within R of its axis. So only a point whose disc holds
the threshold's worth of pT can be an axis, and only deposits around such points matter.
"""

import math

import numpy as np

from ..core.typing import Floats, Indices, Mask
from .jit import inline, kernel

_CELLS_PER_RADIUS = 4
# In cells. The first allows for the grid's coarseness. The second takes in the soft
# neighbours that can draw a deposit away before the jet reaches it.
_SUM_RADIUS = 4.8
_KEEP_RADIUS = 8.0
_PAD = 9


@inline
def _disc_sums(grid: Floats, radius: float, running: Floats, out: Floats) -> None:
    """Sum a grid, periodic in its second axis, over a disc around each cell."""
    rows, columns = grid.shape
    for row in range(rows):
        total = 0.0
        for column in range(columns + 2 * _PAD):
            source = column - _PAD
            total += grid[row, source - columns if source >= columns else source]
            running[row, column] = total
    for row in range(rows):
        sums = out[row]
        for column in range(columns):
            sums[column] = 0.0
        for other in range(max(row - int(radius), 0), min(row + int(radius) + 1, rows)):
            half = int(math.sqrt(radius**2 - (other - row) ** 2))
            upper, lower = running[other, _PAD + half :], running[other, _PAD - half - 1 :]
            for column in range(columns):
                sums[column] += upper[column] - lower[column]


@kernel
def near_hard_regions(
    starts: Indices,
    counts: Indices,
    pt: Floats,
    eta: Floats,
    phi: Floats,
    thresholds: Floats,
    radius: float,
    max_eta: float,
) -> Mask:
    """Mark the deposits that can bear on a jet above its event's threshold."""
    cell = radius / _CELLS_PER_RADIUS
    # A harder jet just outside the acceptance can take deposits from one inside.
    reach = max_eta + 3 * radius
    rows, columns = int(2 * reach / cell) + 1, int(math.tau / cell)
    grid, sums = np.empty((rows, columns)), np.empty((rows, columns))
    running = np.empty((rows, columns + 2 * _PAD))
    keep = np.zeros(len(pt), np.bool_)
    cells = np.empty(counts.max(), np.int64)
    flat_grid, flat_sums = grid.reshape(-1), sums.reshape(-1)
    for event in range(len(starts)):
        flat_grid[:] = 0.0
        for k in range(counts[event]):
            index, cells[k] = starts[event] + k, -1
            if abs(eta[index]) < reach:
                turns = phi[index] / math.tau
                column = min(int((turns - np.floor(turns)) * columns), columns - 1)
                cells[k] = int((eta[index] + reach) / cell) * columns + column
                # Capped, so that one huge deposit cannot drown the rest of a running sum.
                flat_grid[cells[k]] += min(pt[index], 2 * thresholds[event])
        _disc_sums(grid, _SUM_RADIUS, running, sums)
        for place in range(len(flat_grid)):
            flat_grid[place] = flat_sums[place] > thresholds[event]
        _disc_sums(grid, _KEEP_RADIUS, running, sums)
        for k in range(counts[event]):
            keep[starts[event] + k] = cells[k] >= 0 and flat_sums[cells[k]] > 0
    return keep
