"""The parts of an event that can hold an anti-kT jet, so that the rest need no clustering.

An anti-kT jet gathers what lies within R of its axis. So only a point whose disc holds
the threshold's worth of pT can be an axis, and only deposits around such points matter.
"""

import math
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from ..core.typing import Floats, Indices, Mask
from .jit import inline, kernel

_CELLS_PER_RADIUS = 4
# In cells, and both allow for the grid's coarseness. A jet's disc is hard from many cells around
# its axis, so the second also takes in the soft neighbours that can draw a deposit away from it.
_SUM_RADIUS = 4.8
_KEEP_RADIUS = 5.5
# The grid has a margin as wide as a disc, so that no disc needs cutting off at an edge.
_MARGIN = 6

_Grid: TypeAlias = NDArray[np.float32]


@inline
def _half_chord(radius: float, offset: int) -> int:
    return int(math.sqrt(radius**2 - offset**2))


@inline
def _disc_sums(grid: _Grid, width: int, sums: _Grid) -> None:
    """Sum a flattened grid over a disc around each cell. The grid becomes its sums down columns."""
    for first in range(width, len(grid), width):
        row, above = grid[first : first + width], grid[first - width : first]
        for column in range(width):
            row[column] += above[column]
    first = _MARGIN * width
    inner = sums[first:-first]
    for cell in range(len(inner)):
        inner[cell] = 0
    for offset in range(-int(_SUM_RADIUS), int(_SUM_RADIUS) + 1):
        half = _half_chord(_SUM_RADIUS, offset)
        upper, lower = (
            grid[first + offset + half * width :],
            grid[first + offset - (half + 1) * width :],
        )
        for cell in range(len(inner)):
            inner[cell] += upper[cell] - lower[cell]


@inline
def _mark_around(wanted: Mask, width: int, start: int, stop: int) -> None:
    """Mark the discs around the cells from ``start`` to ``stop``, which lie in one row."""
    for offset in range(-int(_KEEP_RADIUS), int(_KEEP_RADIUS) + 1):
        half = _half_chord(_KEEP_RADIUS, offset)
        for cell in range(start + offset * width - half, stop + offset * width + half):
            wanted[np.uint64(cell)] = True


@inline
def _mark_hard(sums: _Grid, width: int, threshold: float, wanted: Mask) -> None:
    """Mark what lies around the cells whose sums exceed the threshold."""
    for first in range(_MARGIN * width, len(sums) - _MARGIN * width, width):
        row, start, hard = sums[first + _MARGIN : first + width - _MARGIN], first + _MARGIN, 0
        for column in range(len(row)):
            hard += row[column] > threshold
        column = 0
        while hard:
            begin = column
            while column < len(row) and row[column] > threshold:
                column, hard = column + 1, hard - 1
            if column > begin:
                _mark_around(wanted, width, start + begin, start + column)
            column += 1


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
    size = radius / _CELLS_PER_RADIUS
    # A harder jet just outside the acceptance can take deposits from one inside.
    reach = max_eta + 2.5 * radius
    columns = int(math.tau / size)
    height, width = int(2 * reach / size) + 1 + 2 * _MARGIN, columns + 2 * _MARGIN
    grid, sums = np.empty(height * width, np.float32), np.empty(height * width, np.float32)
    wanted, keep = np.empty(height * width, np.bool_), np.zeros(len(pt), np.bool_)
    cells = np.empty(counts.max(), np.uint32)
    for event in range(len(starts)):
        own = slice(starts[event], starts[event] + counts[event])
        own_pt, own_eta, own_phi, own_keep = pt[own], eta[own], phi[own], keep[own]
        for index in range(len(own_pt)):
            turns = own_phi[index] * (1 / math.tau)
            column = np.int32(min((turns - np.floor(turns)) * columns, columns - 1))
            row = np.int32((own_eta[index] + reach) / size)
            # Cell 0, a corner of the margin, is in no disc.
            cells[index] = ((row + _MARGIN) * width + column + _MARGIN) * (
                abs(own_eta[index]) < reach
            )
        grid[:], wanted[:] = 0, False
        for index in range(len(own_pt)):
            # Capped, so that one huge deposit cannot drown the rest of a running sum.
            grid[cells[index]] += min(own_pt[index], 2 * thresholds[event])
        grid[0] = 0
        # Azimuth is periodic: each margin stands for the columns at the other edge.
        for left in range(0, len(grid), width):
            for cell in range(left, left + _MARGIN):
                grid[cell], grid[cell + _MARGIN + columns] = (
                    grid[cell + columns],
                    grid[cell + _MARGIN],
                )
        _disc_sums(grid, width, sums)
        _mark_hard(sums, width, thresholds[event], wanted)
        for left in range(0, len(grid), width):
            for cell in range(left, left + _MARGIN):
                wanted[cell + columns] |= wanted[cell]
                wanted[cell + _MARGIN] |= wanted[cell + _MARGIN + columns]
        for index in range(len(own_pt)):
            own_keep[index] = wanted[cells[index]]
    return keep
