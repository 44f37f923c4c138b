"""A batch of jets' particles as points around their axes, with fractions ``z`` of the pT.

Tables have a row for each particle and a lane for each jet. Row 0 is blank, and stands for
"none". Smaller jets are padded with blank rows, whose z of 0 keeps them out of every sum.
"""

from typing import NamedTuple, TypeAlias

from .jit import inline
from .simd import Lanes, Table, full, load, maximum, sqrt, where

NONE = 0.0

Place: TypeAlias = tuple[Lanes, Lanes]


class Points(NamedTuple):
    """The rows ``start`` to ``stop`` of three tables, and the radius of a prong of them."""

    z: Table
    x: Table
    y: Table
    start: int
    stop: int
    prong_radius: float


class Leaders(NamedTuple):
    """The rows of the four hardest points, and of the hardest outside the first one's prong."""

    first: Lanes
    second: Lanes
    third: Lanes
    fourth: Lanes
    prong: Lanes


@inline
def place(points: Points, row: Lanes) -> Place:
    """Return a point's x and y."""
    return load(points.x, row), load(points.y, row)


@inline
def square(a: Place, b: Place) -> Lanes:
    """Return the squared distance between two places."""
    dx, dy = a[0] - b[0], a[1] - b[1]
    return dx * dx + dy * dy


@inline
def if_any(row: Lanes, value: Lanes) -> Lanes:
    """Return ``value`` where ``row`` is a point's, and 0 where there is none."""
    return where(row == NONE, 0.0, value)


@inline
def distance(points: Points, row: Lanes, origin: Place) -> Lanes:
    """Return a point's distance from a place, or 0 if there is no such point."""
    return if_any(row, sqrt(square(place(points, row), origin)))


@inline
def cone_sum(points: Points, weights: Table, centre: Place, radius: float) -> Lanes:
    """Sum the ``weights`` of the points within ``radius`` of a place."""
    total = full(0.0)
    for row in range(points.start, points.stop):
        total += where(square(place(points, row), centre) < radius**2, load(weights, row), 0.0)
    return total


@inline
def _hardest_beyond_prong(points: Points, centre: Place) -> Lanes:
    best, most = full(NONE), full(0.0)
    for row in range(points.start, points.stop):
        inside = square(place(points, row), centre) < points.prong_radius**2
        z = where(inside, 0.0, load(points.z, row))
        best, most = where(z > most, row, best), maximum(z, most)
    return best


@inline
def find_leaders(points: Points) -> Leaders:
    """Find the hardest points. Of equals, the earlier one counts as harder."""
    z1 = z2 = z3 = z4 = full(0.0)
    first = second = third = fourth = full(NONE)
    for row in range(points.start, points.stop):
        z = load(points.z, row)
        fourth = where(z > z3, third, where(z > z4, row, fourth))
        z4 = where(z > z3, z3, maximum(z, z4))
        third = where(z > z2, second, where(z > z3, row, third))
        z3 = where(z > z2, z2, maximum(z, z3))
        second = where(z > z1, first, where(z > z2, row, second))
        z2 = where(z > z1, z1, maximum(z, z2))
        first, z1 = where(z > z1, row, first), maximum(z, z1)
    prong = _hardest_beyond_prong(points, place(points, first))
    return Leaders(first, second, third, fourth, prong)
