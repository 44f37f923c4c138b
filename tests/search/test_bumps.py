from dataclasses import replace

import numpy as np
import pytest
from scipy.optimize import approx_fprime
from scipy.stats import norm
from toy_spectra import KINDS, World, histograms, signal_cells, unweighted

from anomaly.search.background import BackgroundModel
from anomaly.search.bumps import hunt
from anomaly.search.categories import MASS_EDGES, Category, Window
from anomaly.search.histograms import Histograms, TaggedJets
from anomaly.search.significance import global_significance, local_significance
from anomaly.search.spectrum import Spectrum


@pytest.fixture
def random():
    return np.random.default_rng(7)


def test_histograms_hold_what_a_loop_over_events_counts(random):
    event = np.sort(random.integers(0, 1500, 3000))
    jets = TaggedJets(
        event=event,
        weight=random.normal(1, 1, 1500)[event],
        pt=random.uniform(50, 300, 3000),
        eta=random.uniform(-2.5, 2.5, 3000),
        phi=random.uniform(-np.pi, np.pi, 3000),
        passed=random.integers(0, 6, 3000),
        kind=random.integers(0, 3, 3000),
        nearest=np.zeros(3000, int),
        unlike_qcd=np.zeros(3000, bool),
    )
    filled = Histograms.fill(jets, KINDS, classes=1)
    momenta = jets.pt * [np.cosh(jets.eta), np.cos(jets.phi), np.sin(jets.phi), np.sinh(jets.eta)]
    pairs = [np.flatnonzero(event == each)[:2] for each in range(1500)]
    pairs = [pair for pair in pairs if len(pair) == 2]
    assert filled.all_pairs[0].sum() == pytest.approx(sum(jets.weight[a] for a, _ in pairs))
    assert filled.all_jets[1].sum() == pytest.approx(np.square(jets.weight).sum())

    for category in [
        Category(0, 1, None),
        Category(0, 2, 1),
        Category(2, 1, 2),
        Category(3, 2, None),
    ]:
        masses, weights = [], []
        for pair in pairs:
            tagged = [jet for jet in pair if jets.passed[jet] > category.working_point]
            of_kind = category.kind is None or all(jets.kind[tagged] == category.kind)
            tighter = category.working_point == 0 and jets.passed[pair].max() > 1
            if len(tagged) == category.tags and of_kind and not tighter:
                energy, *momentum = momenta[:, pair].sum(axis=1)
                masses.append(max(np.sqrt(energy**2 - np.square(momentum).sum()), 20))
                weights.append(jets.weight[pair[0]])
        assert masses
        expected = np.histogram(masses, MASS_EDGES, weights=weights)[0]
        np.testing.assert_allclose(filled.spectrum(category)[0], expected, atol=1e-9)


def test_global_significance_is_that_of_the_best_of_independent_tests(random):
    best = random.normal(size=(20_000, 50)).max(axis=1)
    assert global_significance(3.0, 50) == pytest.approx(norm.isf(np.mean(best > 3)), abs=0.05)
    assert global_significance(0.5, 50) == 0
    assert global_significance(7.999, 10_000) == pytest.approx(
        global_significance(8.001, 10_000), abs=0.01
    )
    assert 59 < global_significance(60, 10_000) < 60
    assert global_significance(local_significance(5, 10_000), 10_000) == pytest.approx(5)


def test_the_fit_has_the_derivatives_of_its_residuals(random):
    data = World(1e6, peaks=((91.2, 0.05),)).draw(random)
    model = BackgroundModel(Spectrum.of(data, Category(1, 2, None)), excess=Window(30, 33))
    point = model.fit().parameters + 0.02
    numerical = approx_fprime(point, model._residuals, 1e-6)
    np.testing.assert_allclose(model._jacobian(point), numerical, atol=0.02)


@pytest.mark.parametrize("events", [1e4, 1e6, 1e8, 1e10])
def test_signal_free_worlds_raise_no_alarm(random, events):
    hunts = [hunt(World.random(random, events).draw(random)) for _ in range(6)]
    assert all(each.closes for each in hunts)
    assert max(each.global_z for each in hunts) < 2.5


@pytest.mark.parametrize("peak", [(91.2, 0.3), (125, 3.0), (1500, 0.005)])
@pytest.mark.parametrize("events", [3e4, 1e9])
def test_a_standard_peak_is_no_discovery(random, events, peak):
    found = hunt(World(events, peaks=(peak,)).draw(random))
    assert found.closes
    assert found.global_z < 2.5


@pytest.mark.parametrize(("events", "signal"), [(2e4, 30), (1e7, 80), (1e10, 1500)])
@pytest.mark.parametrize("mass", [170, 700])
def test_a_signal_is_found_where_it_is(random, events, signal, mass):
    world = World(events, peaks=((91.2, 0.01),))
    found = hunt(world.draw(random, signal * signal_cells(mass)))
    assert found.global_z > 5
    assert found.bumps[0].window.low < mass < found.bumps[0].window.high


def test_a_huge_signal_does_not_fail_the_closure(random):
    cells = signal_cells(efficiencies=(0.95, 0.7, 0.5, 0.4, 0.3), tail=0.02, unlike_qcd=0)
    found = hunt(World(1e5).draw(random, 3000 * cells))
    assert found.spills[0].local_z > 5
    assert found.global_z > 5


@pytest.mark.parametrize("flaw", [1.0, -0.5])
def test_a_bump_in_the_mistag_rate_fails_the_closure(random, flaw):
    found = hunt(World(1e8, flaw=flaw).draw(random))
    assert found.bumps[0].local_z > 6
    assert not found.closes
    assert found.global_z == 0


def test_a_common_weight_changes_no_significance(random):
    data = World(1e5).draw(random, 20 * signal_cells())
    plain, scaled = hunt(data), hunt(data.scaled(1e6))
    assert scaled.global_z == pytest.approx(plain.global_z, abs=0.01)
    assert scaled.bumps[0].expected == pytest.approx(1e6 * plain.bumps[0].expected, rel=0.02)


def test_negative_weights_count_as_the_noise_that_they_are(random):
    world = World(3e5)
    for _ in range(4):
        data = world.draw(random) + replace(world, events=2e5).draw(random).scaled(-1)
        assert hunt(data).global_z < 2.5


def test_one_heavy_event_is_no_excess(random):
    event = np.zeros_like(signal_cells())
    event[2, 35, -1, -1] = 500
    assert hunt(World(1e5).draw(random) + histograms(event)).global_z < 2.5
    assert hunt(World(1e5).draw(random) + unweighted(event)).global_z > 5


def test_too_few_events_give_no_significance(random):
    for data in [World(100).draw(random, 50 * signal_cells()), World(1e5).draw(random).scaled(-1)]:
        found = hunt(data)
        assert not found.enough_events
        assert found.global_z == 0


def test_empty_categories_give_no_excess(random):
    found = hunt(World(1e4, rate_factor=0).draw(random))
    assert found.enough_events
    assert (found.bumps, found.global_z) == ([], 0)
