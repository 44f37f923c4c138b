"""The histogram kernel against hist's own filling."""

import hist
import numpy as np
import pytest

from anomaly.results import histograms
from anomaly.results.histograms import JetFiller
from anomaly.variables import Variable

VARIABLES = [Variable("a", "A", -1, 2, bins=7), Variable("b", "B", 0.01, 3, bins=11, log=True)]


def sample(seed, size=1000):
    random = np.random.default_rng(seed)
    values = {"a": random.normal(0.5, 2, size), "b": random.lognormal(-1, 3, size)}
    values["a"][:3] = [np.nan, np.inf, -np.inf][:size]
    return values, random.random(size) < 0.6, random.random(size) < 0.2, random.normal(1, 1, size)


def filled(values, *jets):
    return JetFiller.of(*jets).fill_all(VARIABLES, values)


def test_datasets_and_variations_hold_what_hist_fills():
    samples = {"z": [sample(0), sample(1, 257)], "empty": [sample(2, 0), sample(3, 0)]}
    sums = {k: histograms.by_variation([filled(*each) for each in v]) for k, v in samples.items()}
    last_axes = [histograms.passed_axis(), histograms.variation_axis(["nominal", "up"])]
    for name, ours in histograms.to_hists(sums, VARIABLES, last_axes).items():
        assert ours.axes.name == ("dataset", "selection", name, "passed", "variation")
        theirs = hist.Hist(*ours.axes, storage=hist.storage.Weight())
        for variation, jets in zip(["nominal", "up"], samples["z"], strict=True):
            values, leading, passed, weights = jets
            for selection, chosen in [("leading", leading), ("all", slice(None))]:
                columns = values[name][chosen], passed[chosen]
                theirs.fill("z", selection, *columns, variation, weight=weights[chosen])
        np.testing.assert_allclose(ours.values(flow=True), theirs.values(flow=True))
        np.testing.assert_allclose(ours.variances(flow=True), theirs.variances(flow=True))


def test_a_plane_holds_what_numpy_counts():
    _, leading, passed, weights = sample(4)
    cells = np.random.default_rng(0).integers(0, 49 * 3, len(weights))
    sums = JetFiller.of(leading, passed, weights).fill(cells, 49, 3)
    expected = np.bincount(cells, weights * leading * passed, 49 * 3).reshape(49, 3)
    np.testing.assert_allclose(sums[0, ..., 1, 0], expected)


@pytest.mark.parametrize("variable", VARIABLES)
def test_both_ends_of_an_axis_lie_inside_it(variable):
    ends = np.array([variable.low, variable.high], float)
    assert histograms.bins_of(variable, ends).tolist() == [1, variable.bins]
