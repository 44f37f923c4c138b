"""Boosted trees, evaluated for 64 jets at once and without a branch.

Trees are complete and stored as heaps: the children of node ``n`` are ``2n + 1``, for
values below the cut, and ``2n + 2``. Every node is tested, and the tests pick among
the leaves from the bottom up. For shallow trees that is far cheaper than walking.

A value matters only through the number of cuts that it reaches. That *bin* fits in a
byte, as does a leaf's number, so each lane of 32 bits holds four jets.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..core.typing import Floats, Indices
from .jit import inline, kernel
from .simd import (
    LANES,
    Lanes,
    Table,
    byte,
    bytewise_choice,
    full,
    load,
    look_up,
    new_table,
    store,
    where,
)

MIN_DEPTH, MAX_DEPTH, MAX_CUTS = 3, 8, 255
TWIG_LEAVES = 2**MIN_DEPTH
EVERY_BYTE = 0x01010101
_BYTES = 4


class _Trees(NamedTuple):
    inputs: NDArray[np.uint32]
    last_below: NDArray[np.uint32]
    leaves: NDArray[np.float32]
    twigs: tuple[int, ...]


@inline
def _pick(trees: _Trees, tree: int, node: int, bins: Table, below: Lanes, above: Lanes) -> Lanes:
    at = np.uint64(tree), np.uint64(node)
    return bytewise_choice(load(bins, trees.inputs[at]), trees.last_below[at], below, above)


@inline
def _last_level(trees: _Trees, tree: int, node: int, bins: Table, leaf: int) -> Lanes:
    below, above = np.uint32(leaf * EVERY_BYTE), np.uint32((leaf + 1) * EVERY_BYTE)
    return _pick(trees, tree, node, bins, full(below), full(above))


@inline
def _last_two_levels(trees: _Trees, tree: int, node: int, bins: Table, leaf: int) -> Lanes:
    below = _last_level(trees, tree, 2 * node + 1, bins, leaf)
    above = _last_level(trees, tree, 2 * node + 2, bins, leaf + 2)
    return _pick(trees, tree, node, bins, below, above)


@inline
def _twig(trees: _Trees, tree: int, node: int, bins: Table) -> Lanes:
    """Pick one of the eight leaves under ``node``, spelt out so as to stay in registers."""
    below = _last_two_levels(trees, tree, 2 * node + 1, bins, 0)
    above = _last_two_levels(trees, tree, 2 * node + 2, bins, 4)
    return _pick(trees, tree, node, bins, below, above)


@inline
def _leaf_numbers(trees: _Trees, tree: int, bins: Table, picked: Table) -> Lanes:
    twigs = len(trees.twigs)
    for twig in range(twigs):
        node = twigs - 1 + twig
        store(picked, node, _twig(trees, tree, node, bins) + twig * TWIG_LEAVES * EVERY_BYTE)
    for node in range(twigs - 2, -1, -1):
        below, above = load(picked, 2 * node + 1), load(picked, 2 * node + 2)
        store(picked, node, _pick(trees, tree, node, bins, below, above))
    return load(picked, 0)


@inline
def _leaf_values(trees: _Trees, tree: int, numbers: Lanes) -> Lanes:
    leaves = trees.leaves[np.uint64(tree)]
    values = look_up(leaves, 0, numbers)
    for twig in range(1, len(trees.twigs)):
        first = twig * TWIG_LEAVES
        values = where(numbers < first, values, look_up(leaves, first, numbers))
    return values


@inline
def _bin(values: NDArray[np.float32], cuts: NDArray[np.float32], room: Table) -> Lanes:
    """Count the cuts that each of up to 64 values reaches."""
    bins = full(np.uint32(0))
    for first in range(0, len(values), LANES):
        for lane in range(min(LANES, len(values) - first)):
            room[0, lane] = values[np.uint64(first + lane)]
        lanes, one = load(room, 0), 1 << 8 * (first // LANES)
        for cut in cuts:
            bins += where(lanes < cut, full(np.uint32(0)), one)
    return bins


@kernel
def sum_trees(
    columns: NDArray[np.float32],
    cut_bounds: Indices,
    cuts: NDArray[np.float32],
    inputs: NDArray[np.uint32],
    last_below: NDArray[np.uint32],
    leaves: NDArray[np.float32],
    twigs: tuple[int, ...],
    forests: int,
) -> Floats:
    """Sum equal forests for each jet, in single precision and in order, as xgboost does.

    Column ``i`` has the sorted ``cuts[cut_bounds[i] : cut_bounds[i + 1]]``. By tree and node,
    ``inputs`` gives the column, and ``last_below``, in every byte, the last bin below the cut.
    A tuple's length is known when compiling, so a tree's ``twigs`` are counted by one.
    """
    trees, size = _Trees(inputs, last_below, leaves, twigs), len(leaves) // forests
    out, room = np.empty((forests, columns.shape[1])), new_table(_BYTES, np.float32)
    bins, picked = new_table(len(columns), np.uint32), new_table(inputs.shape[1], np.uint32)
    room[:] = 0
    for first in range(0, out.shape[1], _BYTES * LANES):
        stop = min(first + _BYTES * LANES, out.shape[1])
        # Were the 3 spelt out, LLVM would fetch the top bytes one by one.
        last_byte = (stop - first - 1) // LANES
        for column in range(len(columns)):
            own_cuts = cuts[cut_bounds[column] : cut_bounds[column + 1]]
            store(bins, column, _bin(columns[column, first:stop], own_cuts, room))
        for forest in range(forests):
            a = b = c = d = full(np.float32(0))
            for tree in range(forest * size, (forest + 1) * size):
                numbers = _leaf_numbers(trees, tree, bins, picked)
                a += _leaf_values(trees, tree, byte(numbers, 0))
                if last_byte:
                    b += _leaf_values(trees, tree, byte(numbers, 1))
                    c += _leaf_values(trees, tree, byte(numbers, 2))
                    d += _leaf_values(trees, tree, byte(numbers, last_byte))
            for row, total in enumerate((a, b, c, d)):
                store(room, row, total)
            for jet in range(stop - first):
                out[forest, first + jet] = room[jet // LANES, jet % LANES]
    return out
