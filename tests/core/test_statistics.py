import numpy as np
import pytest
from scipy.stats import binomtest

from anomaly.core.statistics import ONE_SIGMA, Sums, count_to_show, share, upper_limit


@pytest.mark.parametrize(("passed", "jets"), [(0, 10), (1, 10), (7, 300), (10, 10), (999, 1000)])
@pytest.mark.parametrize("weight", [1.0, 0.003])
def test_equal_weights_give_clopper_pearson(passed, jets, weight):
    found = share(Sums(passed * weight, passed * weight**2), Sums(jets * weight, jets * weight**2))
    expected = binomtest(passed, jets).proportion_ci(ONE_SIGMA)
    assert tuple(found) == pytest.approx((passed / jets, *expected))


@pytest.mark.parametrize("heavier_when_passing", [1, 4])
def test_intervals_cover_with_signed_and_uneven_weights(heavier_when_passing):
    random = np.random.default_rng(1)
    passed = random.random((3000, 1500)) < 0.05
    weights = random.normal(1, 1.2, passed.shape) * np.where(passed, heavier_when_passing, 1)
    truth = 0.05 * heavier_when_passing / (0.95 + 0.05 * heavier_when_passing)
    sums = [Sums(w.sum(axis=1), (w**2).sum(axis=1)) for w in (weights * passed, weights)]
    _, low, high = share(*sums)
    assert 0.66 < np.mean((low <= truth) & (truth <= high)) < 0.78


def test_cancelled_and_empty_samples_keep_an_interval():
    value, low, high = share(Sums(0.0, 2.0), Sums(1000.0, 1002.0))
    assert (value, low) == (0, 0)
    assert 0.0014 < high < 0.004
    assert tuple(share(Sums(0.0, 0.0), Sums(0.0, 0.0))) == (0, 0, 1)


def test_count_to_show_is_the_smallest_sample_that_can():
    needed = count_to_show(0.005, 0.9)
    limits = [upper_limit(Sums(0, 0), Sums(n, n), 0.9) for n in (needed - 1, needed)]
    assert limits[0] > 0.005 >= limits[1]
