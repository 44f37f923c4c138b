"""The kernel that evaluates BDTs, against a walk down each tree."""

import numpy as np
import pytest

from anomaly.bdt.evaluator import Ensemble
from anomaly.bdt.trees import BDT

NAMES = ["e1", "e2", "e3", "tau1"]


def random_bdt(random, depth, trees=30):
    """Cuts repeat, and some branches end early, in leaves that are alike."""
    leaves = random.normal(size=(trees, 2**depth))
    leaves[::3, : 2 ** (depth - 1)] = 0.5
    leaves[0] = 0.25
    return BDT(
        variables=random.permutation(NAMES)[:3].tolist(),
        features=random.integers(0, 3, (trees, 2**depth - 1)),
        cuts=random.normal(size=(trees, 2**depth - 1)).round(2),
        leaves=leaves,
    )


def walked(bdt, values):
    columns = np.array([values[name] for name in bdt.variables], np.float32)
    jets = np.arange(columns.shape[1])
    total = np.zeros(len(jets), np.float32)
    for features, cuts, leaves in zip(bdt.features, bdt.cuts, bdt.leaves, strict=True):
        node = np.zeros_like(jets)
        while (node < len(cuts)).any():
            node = 2 * node + np.where(columns[features[node], jets] < cuts[node], 1, 2)
        total += leaves[node - len(cuts)]
    return total


@pytest.mark.parametrize("depth", [3, 4, 5, 8])
def test_margins_are_those_of_walking_the_trees(depth):
    random = np.random.default_rng(depth)
    bdts = [random_bdt(random, depth) for _ in range(3)]
    ensemble = Ensemble(bdts)
    for jets in [0, 1, 17, 65, 511, 512, 513, 5000]:
        table = random.normal(size=(len(NAMES), jets)).round(2)
        table[0, 1::50], table[1, 2::50], table[2, 3::50] = np.nan, np.inf, -np.inf
        values = dict(zip(NAMES, table, strict=True))
        assert np.array_equal(ensemble.margins(values), [walked(bdt, values) for bdt in bdts])
