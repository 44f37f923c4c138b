"""One jet's particles as points around its axis, each with its share ``z`` of the jet's pT.

A blank point follows the last one. Its index stands for "none", and its z is 0.
"""

import math
from typing import NamedTuple

import numpy as np

from ..core.typing import Floats, Indices
from .jit import inline

MIN_TRACK_PT = 1.0
#: Squared radii of a prong. The calorimeter's is a tower of 0.087 with its neighbours.
CALO_PRONG, TRACK_PRONG = 0.13**2, 0.08**2


class Lists(NamedTuple):
    """Each jet's constituents or tracks."""

    starts: Indices
    counts: Indices
    pt: Floats
    eta: Floats
    phi: Floats


class Points(NamedTuple):
    """Room for one jet's particles."""

    z: Floats
    x: Floats
    y: Floats


@inline
def offset(lists: Lists, index: int, eta: float, phi: float) -> tuple[float, float]:
    """Return a particle's place around an axis."""
    dphi = lists.phi[index] - phi
    return lists.eta[index] - eta, dphi - math.tau * np.rint(dphi * (1 / math.tau))


@inline
def load_tracks(
    lists: Lists,
    jet: int,
    axis: tuple[float, float, float],
    radius: float,
    into: Points,
    at: Indices,
) -> int:
    """Copy the tracks in a jet's cone, note ``at`` where they came from, and count them."""
    pt, eta, phi = axis
    count = 0
    for index in range(lists.starts[jet], lists.starts[jet] + lists.counts[jet]):
        x, y = offset(lists, index, eta, phi)
        into.z[count], into.x[count], into.y[count], at[count] = lists.pt[index] / pt, x, y, index
        count += lists.pt[index] > MIN_TRACK_PT and x * x + y * y < radius**2
    into.z[count] = into.x[count] = into.y[count] = 0.0
    return count


@inline
def place(points: Points, index: int) -> tuple[float, float]:
    """Return a point's x and y."""
    return points.x[np.uint64(index)], points.y[np.uint64(index)]


@inline
def square(points: Points, index: int, centre: tuple[float, float]) -> float:
    """Return a point's squared distance from a place."""
    x, y = place(points, index)
    return (x - centre[0]) ** 2 + (y - centre[1]) ** 2


@inline
def hardest(z: Floats, count: int) -> tuple[int, int, int, int]:
    """Return the four points of largest ``z``."""
    a = b = c = d = count
    for index in range(count):
        if z[index] > z[d]:
            d = index
            if z[d] > z[c]:
                c, d = d, c
                if z[c] > z[b]:
                    b, c = c, b
                    if z[b] > z[a]:
                        a, b = b, a
    return a, b, c, d


@inline
def hardest_apart(points: Points, count: int, centre: tuple[float, float], size: float) -> int:
    """Return the hardest point outside a cone."""
    best, most = count, 0.0
    for index in range(count):
        z = points.z[index] * (square(points, index, centre) >= size)
        best, most = (index, z) if z > most else (best, most)
    return best


@inline
def cone(
    points: Points, weights: Floats, count: int, centre: tuple[float, float], size: float
) -> float:
    """Sum the ``weights`` of the points whose squared distance from a place is under ``size``."""
    total = 0.0
    for index in range(count):
        total += weights[index] * (square(points, index, centre) < size)
    return total


@inline
def store_row(row: Floats, out: Floats, jet: int) -> None:
    """Copy one jet's quantities into their columns."""
    for quantity in range(len(row)):
        out[quantity, jet] = row[quantity]
