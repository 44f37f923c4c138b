import warnings

import numpy as np
import pytest
from toy_spectra import World, signal_cells, simulated_signal, unweighted

from anomaly.search.analysis import analyse
from anomaly.search.categories import Category, Window
from anomaly.search.limits import CountingExperiment, Limit, LimitSetter, untagged_limit
from anomaly.search.projection import project

SIGNAL = simulated_signal(signal_cells())


@pytest.fixture
def random():
    return np.random.default_rng(11)


@pytest.fixture
def pyhf():
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", DeprecationWarning)  # of the jsonschema that it uses
        import pyhf

        yield pyhf


@pytest.mark.parametrize(
    "counts", [(6, 6.0, 2.0), (2, 8.0, 1.0), (40, 12.0, 5.0), (900, 1000.0, 60.0), (2e5, 2e5, 1e4)]
)
def test_pyhf_finds_the_same_limits_in_the_workspace(pyhf, counts):
    limit = Limit(Category(1, 2, None), Window(3, 5), CountingExperiment(*counts), efficiency=0.2)
    workspace = pyhf.Workspace(limit.workspace("signal"))
    model = workspace.model()

    def cls(events):
        mu = events / limit.expected()
        return pyhf.infer.hypotest(mu, workspace.data(model), model, return_expected_set=True)

    assert cls(limit.observed)[0] == pytest.approx(0.05, rel=0.02)
    for index, sigmas in [(1, -1), (2, 0), (3, 1)]:
        assert cls(limit.expected(sigmas))[1][index] == pytest.approx(0.05, rel=0.02)


def test_the_signal_for_a_discovery_is_that_of_the_asimov_formula():
    # Cowan's median significance for a background with an error.
    b, variance = 50.0, 8.0**2
    s = CountingExperiment(b, b, variance**0.5).signal_for(5.0)
    first = (s + b) * np.log((s + b) * (b + variance) / (b**2 + (s + b) * variance))
    second = b**2 / variance * np.log(1 + variance * s / (b * (b + variance)))
    assert np.sqrt(2 * (first - second)) == pytest.approx(5.0, rel=1e-4)


def test_a_background_that_is_hardly_known_still_gives_a_limit():
    # All that was observed could be signal.
    assert CountingExperiment(1e9, 1e9, 1e11).upper_limit() == pytest.approx(1e9, rel=1e-3)


@pytest.mark.parametrize(("events", "tail"), [(1e5, 0.15), (1e9, 0.7)])
def test_limits_cover(random, events, tail):
    world, cells = World(events), signal_cells(tail=tail)
    signal = simulated_signal(cells)
    true = 2 * LimitSetter(world.draw(random)).limit(signal).expected()
    limits = [LimitSetter(world.draw(random, true * cells)).limit(signal) for _ in range(15)]
    observed = np.array([each.observed for each in limits])
    assert np.sum(observed < true) <= 2
    assert np.median(observed) < 3 * true


def test_ten_simulated_events_are_enough_at_any_normalisation(random):
    cells = np.zeros_like(signal_cells())
    cells[2, 33, -1, -1] = 10
    setter, signal = LimitSetter(World(1e8).draw(random)), unweighted(cells)
    limits = [setter.limit(signal.scaled(1 / n)).expected() / n for n in range(14_000, 14_012)]
    assert limits == pytest.approx([limits[0]] * 12)


def test_a_small_simulation_projects_the_spectra_of_large_data(random):
    world = World(1e6, correlation=1.5)
    projected = project(world.draw(random).scaled(1e4))
    truth = unweighted(1e4 * world.background)
    for category in [Category(1, 1, None), Category(2, 2, None), Category(3, 2, 1)]:
        ours, true = (each.spectrum(category)[0, 22:40].sum() for each in (projected, truth))
        assert ours == pytest.approx(true, rel=0.3)


def test_a_projected_limit_is_that_of_data_of_the_same_size(random):
    data, simulated = World(1e10).draw(random), World(3e6).draw(random).scaled(1e10 / 3e6)
    in_data, projected = (
        analyse({"qcd": each}, signals={"s": SIGNAL}, lumi=2, projected=each is simulated).record()
        for each in (data, simulated)
    )
    ours, true = projected["limits"]["s"], in_data["limits"]["s"]
    assert ours["expected_pb"] == pytest.approx(true["expected_pb"], rel=0.4)
    assert ours["expected_pb"] == pytest.approx(ours["expected_events"] / 2000)
    assert ours["expected_low_pb"] < ours["expected_pb"] < ours["discovery_pb"]
    assert ours["observed_pb"] is None
    assert true["observed_pb"] > 0


def test_the_limit_without_the_finder_is_two_sigma_of_the_best_window(random):
    data, cells = World(1e8).draw(random), signal_cells(mass=315, width=0.01, tail=0)
    signal_bin = cells.sum(axis=(0, 2, 3)).argmax()
    background = data.all_pairs[0, signal_bin : signal_bin + 2].sum()
    limit = untagged_limit(data, simulated_signal(cells), projected=False)
    assert limit == pytest.approx(1.96 * np.sqrt(background), rel=0.01)


def test_there_is_no_limit_without_events_and_no_observed_one_without_closure(random):
    def limit(data, signal=SIGNAL):
        return analyse({"data": data}, signals={"s": signal}, lumi=1).record()["limits"]["s"]

    for each in [limit(World(100).draw(random)), limit(World(1e5).draw(random), SIGNAL.scaled(0))]:
        assert (each["status"], each["expected_pb"]) == ("too few events", None)
    assert limit(World(1e8, flaw=1).draw(random))["observed_pb"] is None
