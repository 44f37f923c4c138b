"""Exclusive kT clustering in the E-scheme, one merge at a time in every lane.

The closest pair is the smallest of pT^2 times the squared distance to the nearest
neighbour. Each pseudojet keeps only a lower bound on that, which stays a bound when
its neighbour merges away, and is made exact when it becomes the smallest. A merge
then costs a few passes over the pseudojets, with no branch that differs among lanes.
"""

import math
from typing import NamedTuple

from .jit import inline
from .simd import Lanes, Table, any_lane, full, load, maximum, minimum, store, where
from .simd_geometry import CIRCULAR, HYPERBOLIC, add_polar, squared_distance, wrap


class Pseudojets(NamedTuple):
    """Tables with a row for each pseudojet.

    Smaller jets are padded at the end with rows of zero pT. These merge first, last
    row first, and change nothing, so all lanes reach any number of subjets together.
    """

    pt: Table
    mt: Table
    y: Table
    phi: Table
    bound: Table


@inline
def _tighten_bounds(jets: Pseudojets, count: int, y: Lanes, phi: Lanes, own_row: Lanes) -> Lanes:
    """Tell the first ``count`` rows of a new pseudojet; return its least squared distance."""
    least = full(math.inf)
    for row in range(count):
        distance = squared_distance(y, phi, load(jets.y, row), load(jets.phi, row))
        distance = where(own_row == row, math.inf, distance)
        least = minimum(distance, least)
        pt = load(jets.pt, row)
        store(jets.bound, row, minimum(pt * pt * distance, load(jets.bound, row)))
    return least


@inline
def start(jets: Pseudojets, count: int) -> None:
    """Set the bounds of ``count`` freshly loaded pseudojets."""
    for row in range(count):
        pt = load(jets.pt, row)
        least = _tighten_bounds(jets, row, load(jets.y, row), load(jets.phi, row), full(-1.0))
        store(jets.bound, row, where(pt == 0.0, 0.0, pt * pt * least))


@inline
def _smallest_bound(jets: Pseudojets, count: int) -> tuple[Lanes, Lanes]:
    least, best = full(math.inf), full(0.0)
    for row in range(count):
        bound = load(jets.bound, row)
        best = where(bound <= least, row, best)
        least = minimum(bound, least)
    return best, least


@inline
def _nearest_neighbour(jets: Pseudojets, count: int, own_row: Lanes) -> tuple[Lanes, Lanes]:
    y, phi = load(jets.y, own_row), load(jets.phi, own_row)
    least, best = full(math.inf), full(0.0)
    for row in range(count):
        distance = squared_distance(y, phi, load(jets.y, row), load(jets.phi, row))
        distance = where(own_row == row, math.inf, distance)
        best = where(distance < least, row, best)
        least = minimum(distance, least)
    return best, least


@inline
def _closest_pair(jets: Pseudojets, count: int) -> tuple[Lanes, Lanes]:
    """Return the rows of the softer and the harder pseudojet of the closest pair."""
    while True:
        soft, bound = _smallest_bound(jets, count)
        hard, distance = _nearest_neighbour(jets, count, soft)
        pt = load(jets.pt, soft)
        exact = pt * pt * distance
        if not any_lane(bound < exact):
            return soft, hard
        store(jets.bound, soft, exact)


@inline
def merge_closest(jets: Pseudojets, count: int) -> None:
    """Merge the closest two of ``count`` pseudojets, which leaves the first ``count - 1``."""
    soft, hard = _closest_pair(jets, count)
    y, phi = load(jets.y, hard), load(jets.phi, hard)
    dy, dphi = load(jets.y, soft) - y, wrap(load(jets.phi, soft) - phi)
    pt, phi_shift = add_polar(load(jets.pt, hard), load(jets.pt, soft), dphi, CIRCULAR)
    mt, y_shift = add_polar(load(jets.mt, hard), load(jets.mt, soft), dy, HYPERBOLIC)
    y, phi = y + y_shift, phi + phi_shift

    kept, freed, last = minimum(soft, hard), maximum(soft, hard), count - 1
    for table in jets:
        store(table, freed, load(table, last))
    store(jets.pt, kept, pt)
    store(jets.mt, kept, mt)
    store(jets.y, kept, y)
    store(jets.phi, kept, phi)
    least = _tighten_bounds(jets, last, y, phi, kept)
    store(jets.bound, kept, where(pt == 0.0, 0.0, pt * pt * least))
