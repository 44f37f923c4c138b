import numpy as np
import pytest
from scipy.stats import binom, norm
from toy_spectra import STANDARD, single_jets

from anomaly.search.categories import Category
from anomaly.search.counting import count

MIX = {"qcd": 40_000, "electron": 5_000, "tau": 5_000}


@pytest.fixture
def random():
    return np.random.default_rng(3)


def controls(random, size=30_000):
    return {name: single_jets(random, {name: size}) for name in STANDARD}


def test_the_mix_of_classes_is_fitted_though_the_spectrum_differs(random):
    found = count(single_jets(random, MIX, slope=0.45), controls(random, 1e6))
    assert found.mix == pytest.approx({"qcd": 0.8, "electron": 0.1, "tau": 0.1}, abs=0.01)
    assert found.closes
    assert found.global_z < 2


def test_errors_describe_the_scatter_of_the_prediction(random):
    category = Category(1, 1, None)
    pulls = []
    for _ in range(120):
        found = count(single_jets(random, MIX), controls(random, 10_000), systematic=0)
        (row,) = (each for each in found.counts if each.category == category)
        pulls.append((row.observed - row.expected) / np.sqrt(row.expected + row.error**2))
    assert np.mean(pulls) == pytest.approx(0, abs=0.3)
    assert np.std(pulls) == pytest.approx(1, abs=0.25)


def test_one_class_without_a_systematic_error_is_the_binomial_test(random):
    control, data = (
        single_jets(random, {"qcd": n, "signal": s}, slope=0) for n, s in [(2e5, 0), (1e5, 60)]
    )
    best = count(data, {"qcd": control}, systematic=0).counts[0]
    in_control = control.tail(best.category)[0].sum()
    p_value = binom.sf(best.observed - 1, best.observed + in_control, 1 / 3)
    assert best.local_z == pytest.approx(norm.isf(p_value), abs=0.05)


@pytest.mark.parametrize("signal", [2000, 30_000])
def test_lone_anomalous_jets_are_found_and_named(random, signal):
    found = count(single_jets(random, MIX | {"signal": signal}), controls(random))
    assert found.global_z > 4
    assert found.counts[0].category.kind == 2


def test_a_shift_within_the_systematic_error_is_no_excess(random):
    data = single_jets(random, {"qcd": 1e9}, rate_factor=1.1)
    assert count(data, controls(random, 1e8)).global_z < 1
    assert not count(data, controls(random, 1e8), systematic=0.001).closes


def test_electrons_of_another_process_are_no_excess(random):
    data = single_jets(random, {"qcd": 1e6}) + single_jets(
        random, {"electron": 1e6}, rate_factor=1.5
    )
    found = count(data, controls(random, 1e6))
    assert found.closes
    assert found.global_z < 1


def test_controls_unlike_the_data_fail_the_closure(random):
    found = count(single_jets(random, {"qcd": 50_000}, rate_factor=2), controls(random))
    assert found.counts[0].local_z > 5
    assert (found.closes, found.global_z) == (False, 0)


def test_jets_beyond_the_controls_are_left_out_and_too_few_are_refused(random):
    soft = {name: single_jets(random, {name: 5000}, slope=0) for name in STANDARD}
    assert count(single_jets(random, MIX), soft).covered.tolist() == [True] + [False] * 6
    assert not count(single_jets(random, {"qcd": 50}), soft).enough_events
