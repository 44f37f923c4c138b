"""Inclusive clustering of whole events with the kT family of algorithms, in the E-scheme.

The least distance of all is the least, over the pseudojets, of pT^(2 power) times the
squared Delta R to the nearest neighbour, or R^2 if that is less. As in :mod:`.kt`, each keeps
only a lower *bound* on that, which is made exact when it becomes the smallest. Here an event
is large enough to fill the lanes by itself: pseudojet ``i`` is entry ``i`` of a flattened table.
"""

import math
from typing import NamedTuple

import numpy as np

from ..core.typing import Floats, Indices
from .jit import inline, kernel
from .simd import LANES, Lanes, Table, full, least_lane, load, minimum, new_table, store, where
from .simd_geometry import squared_distance

# The rapidity of the entries that hold no pseudojet: far from any that does.
_NOWHERE = 1e100


class _Pseudojets(NamedTuple):
    """``hardness`` is pT^(2 power), and ``number`` counts the entries."""

    y: Table
    phi: Table
    hardness: Table
    bound: Table
    number: Table


@inline
def _at(index: int) -> tuple[np.uint64, np.uint64]:
    return np.uint64(index // LANES), np.uint64(index % LANES)


@inline
def _rows(count: int) -> range:
    return range((count + LANES - 1) // LANES)


@inline
def _smallest(values: Lanes, numbers: Lanes) -> tuple[int, float]:
    """Return the number of the smallest of some values, and that value."""
    least = least_lane(values)
    return int(least_lane(where(values == least, numbers, math.inf))), least


@inline
def _smallest_bound(jets: _Pseudojets, count: int) -> tuple[int, float]:
    least, best = full(math.inf), full(0.0)
    for row in _rows(count):
        bound = load(jets.bound, row)
        best, least = where(bound < least, load(jets.number, row), best), minimum(bound, least)
    return _smallest(least, best)


@inline
def _visit(jets: _Pseudojets, count: int, own: int, radius: float) -> int:
    """Make a pseudojet's bound exact, and lower the others' to their distance from it.

    Return its nearest neighbour, or itself if there is none within ``radius``.
    """
    y, phi = jets.y[_at(own)], jets.phi[_at(own)]
    least, best = full(radius**2), full(float(own))
    for row in _rows(count):
        number = load(jets.number, row)
        distance = squared_distance(y, phi, load(jets.y, row), load(jets.phi, row))
        distance = where(number == own, math.inf, distance)
        best, least = where(distance < least, number, best), minimum(distance, least)
        store(jets.bound, row, minimum(load(jets.hardness, row) * distance, load(jets.bound, row)))
    neighbour, distance = _smallest(least, best)
    jets.bound[_at(own)] = jets.hardness[_at(own)] * distance
    return neighbour


@inline
def _hardness(pt_squared: float, power: int) -> float:
    return 1 / pt_squared if power < 0 else pt_squared if power > 0 else 1.0


@inline
def _place(jets: _Pseudojets, index: int, momentum: Floats, power: int) -> None:
    px, py, pz, energy = momentum[0], momentum[1], momentum[2], momentum[3]
    pt_squared = px * px + py * py
    mt_squared = max((energy + pz) * (energy - pz), pt_squared)
    jets.y[_at(index)] = math.copysign(0.5 * math.log((energy + abs(pz)) ** 2 / mt_squared), pz)
    jets.phi[_at(index)] = math.atan2(py, px)
    jets.hardness[_at(index)] = _hardness(pt_squared, power)


@inline
def _vacate(jets: _Pseudojets, index: int) -> None:
    jets.y[_at(index)], jets.phi[_at(index)] = _NOWHERE, 0.0
    jets.hardness[_at(index)] = jets.bound[_at(index)] = math.inf


@inline
def _remove(jets: _Pseudojets, names: Indices, index: int, last: int) -> None:
    for table in (jets.y, jets.phi, jets.hardness, jets.bound):
        table[_at(index)] = table[_at(last)]
    names[index] = names[last]
    _vacate(jets, last)


@inline
def _cluster(
    jets: _Pseudojets,
    count: int,
    names: Indices,
    momenta: Floats,
    parents: Indices,
    radius: float,
    power: int,
) -> None:
    for index in range(count):
        _visit(jets, index, index, radius)
    visited = neighbour = -1
    while count:
        own, bound = _smallest_bound(jets, count)
        if own != visited:
            visited, neighbour = own, _visit(jets, count, own, radius)
            if jets.bound[_at(own)] > bound:
                continue
        count -= 1
        if neighbour == own:
            _remove(jets, names, own, count)
            visited = -1
            continue
        kept, freed = min(own, neighbour), max(own, neighbour)
        parents[names[freed]] = names[kept]
        for component in range(4):
            momenta[names[kept], component] += momenta[names[freed], component]
        _remove(jets, names, freed, count)
        _place(jets, kept, momenta[names[kept]], power)
        visited, neighbour = kept, _visit(jets, count, kept, radius)


@kernel
def recombine(
    starts: Indices,
    counts: Indices,
    pt: Floats,
    eta: Floats,
    phi: Floats,
    momenta: Floats,
    radius: float,
    power: int,
) -> Indices:
    """Cluster each event's massless particles, and return the one that stands for each one's jet.

    ``momenta`` holds their px, py, pz and E. For a particle that stands for a jet, it ends as
    the jet's. ``power`` is -1 for anti-kT, 0 for Cambridge/Aachen and 1 for kT.
    """
    most = 0
    for count in counts:
        most = max(most, count)
    rows = most // LANES + 1
    room = new_table(5 * rows, np.float64).reshape(5, rows, LANES)
    jets = _Pseudojets(room[0], room[1], room[2], room[3], room[4])
    for index in range(rows * LANES):
        jets.number[_at(index)] = index
        _vacate(jets, index)
    names, parents = np.empty(most, np.int64), np.arange(len(pt))
    for event in range(len(starts)):
        for index in range(counts[event]):
            names[index] = name = starts[event] + index
            jets.y[_at(index)], jets.phi[_at(index)] = eta[name], phi[name]
            jets.hardness[_at(index)] = _hardness(pt[name] ** 2, power)
        _cluster(jets, counts[event], names, momenta, parents, radius, power)
    for particle in range(len(pt)):
        while parents[parents[particle]] != parents[particle]:
            parents[particle] = parents[parents[particle]]
    return parents
