"""Boosted trees, evaluated for 16 jets at once and without a branch.

Trees are complete and stored as heaps: the children of node ``n`` are ``2n + 1``, for
values below the cut, and ``2n + 2``. Every node is tested, and the tests pick among
the leaves from the bottom up. For shallow trees that is far cheaper than walking.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..arrays import Floats
from .jit import inline, kernel
from .lanes import LANES, Lanes, Table, full, load, new_table, store, where

MIN_DEPTH = 3
_TWIG_LEAVES = 2**MIN_DEPTH


class Trees(NamedTuple):
    """``features`` and ``cuts`` are ``(trees, nodes)``; ``leaves`` is ``(trees, nodes + 1)``."""

    features: NDArray[np.uint8]
    cuts: NDArray[np.float32]
    leaves: NDArray[np.float32]


def margins(forests: list[Trees], columns: list[Floats]) -> list[Floats]:
    """Sum each forest for each jet, in single precision and in order, as xgboost does."""
    inputs = np.array(columns, np.float32)
    return [_sum_trees(*trees, inputs) for trees in forests]


@inline
def _pick(trees: Trees, tree: int, node: int, values: Table, below: Lanes, above: Lanes) -> Lanes:
    at = np.uint64(tree), np.uint64(node)
    return where(load(values, trees.features[at]) < trees.cuts[at], below, above)


@inline
def _last_level(trees: Trees, tree: int, node: int, values: Table) -> Lanes:
    leaf = 2 * node + 1 - trees.cuts.shape[1]
    below = full(trees.leaves[np.uint64(tree), np.uint64(leaf)])
    above = full(trees.leaves[np.uint64(tree), np.uint64(leaf + 1)])
    return _pick(trees, tree, node, values, below, above)


@inline
def _last_two_levels(trees: Trees, tree: int, node: int, values: Table) -> Lanes:
    below = _last_level(trees, tree, 2 * node + 1, values)
    above = _last_level(trees, tree, 2 * node + 2, values)
    return _pick(trees, tree, node, values, below, above)


@inline
def _twig(trees: Trees, tree: int, node: int, values: Table) -> Lanes:
    """Evaluate the last three levels under ``node``, spelt out so as to stay in registers."""
    below = _last_two_levels(trees, tree, 2 * node + 1, values)
    above = _last_two_levels(trees, tree, 2 * node + 2, values)
    return _pick(trees, tree, node, values, below, above)


@inline
def _tree(trees: Trees, tree: int, values: Table, picked: Table) -> Lanes:
    twigs = trees.leaves.shape[1] // _TWIG_LEAVES
    if twigs == 1:
        return _twig(trees, tree, 0, values)
    for node in range(twigs - 1, 2 * twigs - 1):
        store(picked, node, _twig(trees, tree, node, values))
    for node in range(twigs - 2, -1, -1):
        below, above = load(picked, 2 * node + 1), load(picked, 2 * node + 2)
        store(picked, node, _pick(trees, tree, node, values, below, above))
    return load(picked, 0)


@kernel
def _sum_trees(features: NDArray, cuts: NDArray, leaves: NDArray, inputs: NDArray) -> Floats:
    trees, out = Trees(features, cuts, leaves), np.empty(inputs.shape[1])
    values, picked = new_table(len(inputs), np.float32), new_table(cuts.shape[1], np.float32)
    values[:] = 0
    for first in range(0, len(out), LANES):
        jets = min(LANES, len(out) - first)
        for feature in range(len(values)):
            for lane in range(jets):
                values[feature, lane] = inputs[feature, first + lane]
        total = full(np.float32(0))
        for tree in range(len(cuts)):
            total += _tree(trees, tree, values, picked)
        store(picked, 0, total)
        for lane in range(jets):
            out[first + lane] = picked[0, lane]
    return out
