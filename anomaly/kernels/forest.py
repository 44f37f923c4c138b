"""Boosted trees, evaluated for 512 jets at once and without a branch.

Trees are complete and stored as heaps: the children of node ``n`` are ``2n + 1``, for
values below the cut, and ``2n + 2``.

Each distinct cut is tested once. Its *outcomes* take one bit a jet: 32 *groups* of 16 jets
fill the 32 bits of 16 lanes. A few bitwise operations a node then give every jet's way
through a tree, and those bits, gathered into a byte, are its leaf's number.
"""

from collections.abc import Callable
from typing import NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from ..core.typing import Floats, Indices
from .jit import by_types, inline, kernel
from .simd import LANES, Lanes, Table, full, load, new_table, rotate_right, store, where
from .simd_lookup import look_up

MIN_DEPTH, MAX_DEPTH = 3, 8
# Group ``_BYTES * place + byte`` has the bit ``place`` of a lane's ``byte``.
_BYTES, _PLACES = 4, 8
_GROUPS = _BYTES * _PLACES
_JETS_AT_ONCE = _GROUPS * LANES
_LOW_BIT_OF_EACH_BYTE = 0x01010101

Singles: TypeAlias = NDArray[np.float32]
#: For each level from the root on, the jets that go to the second child.
Path: TypeAlias = tuple[Lanes, ...]
#: As long as the trees are deep: a tuple's length, unlike a number, is known when compiling.
_Levels: TypeAlias = tuple[int, ...]


class Forests(NamedTuple):
    """Equal forests, one after another.

    Column ``i`` has the ``cuts[cut_bounds[i] : cut_bounds[i + 1]]``, and ``tests`` gives each
    tree's nodes' places in ``cuts``.
    """

    cut_bounds: Indices
    cuts: Singles
    tests: NDArray[np.uint32]
    leaves: Singles
    levels: _Levels
    forests: int


@by_types
def _turns(outcomes: Table, tests: Table, node: int, path: Path) -> Callable[..., Lanes]:
    """Return the outcomes at the nodes that jets reach from ``node`` along their ``path``."""

    def at_node(outcomes: Table, tests: Table, node: int, path: Path) -> Lanes:
        return load(outcomes, tests[np.uint64(node)])

    def below_node(outcomes: Table, tests: Table, node: int, path: Path) -> Lanes:
        first = _turns(outcomes, tests, 2 * node + 1, path[1:])
        second = _turns(outcomes, tests, 2 * node + 2, path[1:])
        return first ^ (path[0] & (first ^ second))

    return below_node if len(path) else at_node


@by_types
def _descend(outcomes: Table, tests: Table, path: Path, levels: _Levels) -> Callable[..., Path]:
    """Extend the jets' ``path`` by some more ``levels``."""

    def at_leaves(outcomes: Table, tests: Table, path: Path, levels: _Levels) -> Path:
        return path

    def further(outcomes: Table, tests: Table, path: Path, levels: _Levels) -> Path:
        turns = _turns(outcomes, tests, np.int64(0), path)
        return _descend(outcomes, tests, (*path, turns), levels[1:])

    return further if len(levels) else at_leaves


@inline
def _test_cuts(values: Table, places: int, cuts: Singles, outcomes: Table) -> None:
    """Set the bit of each jet whose value is not below a cut."""
    for place in range(places):
        group, bit = _BYTES * place, 1 << place
        a, b = load(values, group), load(values, group + 1)
        c, d = load(values, group + 2), load(values, group + 3)
        for row in range(len(cuts)):
            cut, bits = cuts[row], load(outcomes, row) if place else full(np.uint32(0))
            bits = where(a < cut, bits, bits | bit)
            bits = where(b < cut, bits, bits | bit << 8)
            bits = where(c < cut, bits, bits | bit << 16)
            store(outcomes, row, where(d < cut, bits, bits | bit << 24))


@inline
def _add_leaves(path: Path, leaves: Singles, places: int, sums: Table) -> None:
    """Add each jet's leaf to its sum."""
    # A constant range, so that the loop is unrolled and its masks are constants.
    for place in range(_PLACES):
        if place == places:
            break
        numbers = full(np.uint32(0))
        for level in range(len(path)):
            digit = len(path) - 1 - level
            bits = rotate_right(full(np.uint32(_LOW_BIT_OF_EACH_BYTE)), -(digit + place))
            numbers = numbers | (rotate_right(path[level], -digit) & bits)
        for byte in range(_BYTES):
            group, leaf = _BYTES * place + byte, rotate_right(numbers, place + 8 * byte)
            store(sums, group, load(sums, group) + look_up(leaves, leaf, path))


@kernel
def sum_trees(columns: Singles, model: Forests) -> Floats:
    """Sum each forest for each jet, in single precision and in order, as xgboost does."""
    jets, size = columns.shape[1], len(model.leaves) // model.forests
    out, outcomes = np.empty((model.forests, jets)), new_table(len(model.cuts), np.uint32)
    values, sums = new_table(_GROUPS, np.float32), new_table(_GROUPS, np.float32)
    values[:] = 0
    flat_values, flat_sums = values.reshape(-1), sums.reshape(-1)
    for first in range(0, jets, _JETS_AT_ONCE):
        count = min(_JETS_AT_ONCE, jets - first)
        places = -(-count // (_BYTES * LANES))
        for column in range(len(columns)):
            for jet in range(count):
                flat_values[jet] = columns[column, np.uint64(first + jet)]
            start, stop = model.cut_bounds[column], model.cut_bounds[column + 1]
            _test_cuts(values, places, model.cuts[start:stop], outcomes[start:stop])
        for forest in range(model.forests):
            flat_sums[:] = 0
            for tree in range(forest * size, (forest + 1) * size):
                path = _descend(outcomes, model.tests[tree], (), model.levels)
                _add_leaves(path, model.leaves[tree], places, sums)
            for jet in range(count):
                out[forest, np.uint64(first + jet)] = flat_sums[jet]
    return out
