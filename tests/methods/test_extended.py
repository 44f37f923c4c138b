import awkward as ak
import numpy as np
import pytest
import uproot

import anomaly
import anomaly_processors as processors
from anomaly import Finder, InputError, Recipe
from anomaly.jets.awkward import to_jets
from helpers import DEMO, QUIET, WHOLE_EVENTS, assert_same_histograms, jets_of, write_tree

QUICK = Recipe.load("extended").changed({"boosting": {"trees": 8, "learning_rate": 0.6}})
TWO = QUICK.changed({"classes": ["tau", "qcd"], "training": {"max_jets": 2500}})
CONTROLS = {name: [DEMO / f"train/{name}.root"] for name in TWO.classes}


@pytest.fixture(scope="module")
def extended():
    return Finder.load("extended")


def branches(path):
    with uproot.open(path) as file:
        return file["Events"].arrays(how=dict)


@pytest.fixture(scope="module")
def fresh():
    recipe = QUICK.changed({"boosting": {"trees": 25, "learning_rate": 0.5}})
    return processors.train(DEMO / "train.json", recipe=recipe, running=QUIET).finder


@pytest.fixture(scope="module")
def leading_jets():
    names = ["photon", "electron", "tau", "qcd", "diphoton", "dielectron", "ditau"]
    return {name: ak.flatten(jets_of(DEMO / f"test/{name}.root")[:, :1]) for name in names}


def efficiencies(finder, jets):
    return {name: ak.mean(finder.score(each).anomalous) for name, each in jets.items()}


@pytest.mark.parametrize(
    ("which", "least"), [("extended", (0.95, 0.97, 0.66)), ("fresh", (0.92, 0.95, 0.55))]
)
def test_signals_are_found_and_the_rates_hold(request, leading_jets, which, least):
    finder = request.getfixturevalue(which)
    seen = efficiencies(finder, leading_jets)
    assert np.all(np.array([seen["diphoton"], seen["dielectron"], seen["ditau"]]) > least), seen
    for name, rate in finder.recipe.total_rates.items():
        assert 0.5 * rate < seen[name] < rate + 2 * np.sqrt(rate / len(leading_jets[name])), name


def test_kinds_are_the_families_and_oddness_ranks_without_ties(fresh, leading_jets):
    for signal, kind in {"diphoton": "photons", "dielectron": "electrons", "ditau": "taus"}.items():
        scores = fresh.score(leading_jets[signal])
        assert ak.mean(scores.kind[scores.anomalous] == kind) > 0.7
        assert ak.all(scores.anomalous == (scores.oddness > 0.5))
        assert len(np.unique(scores.oddness.to_numpy())) == len(scores)


def test_other_rates_need_no_control_sample(fresh, leading_jets, tmp_path):
    fresh.save(tmp_path / "f")
    tight = Finder.load(tmp_path / "f").with_rates(qcd=0.004)
    again, _ = processors.calibrate(fresh, DEMO / "train.json", rates={"qcd": 0.004}, running=QUIET)
    assert tight.digest == again.digest
    seen = efficiencies(tight, leading_jets)
    assert seen["qcd"] < 0.006
    assert 0.2 < seen["ditau"] < efficiencies(fresh, leading_jets)["ditau"]

    located = fresh.decide(to_jets(leading_jets["ditau"])).location
    assert fresh.working_point(qcd=0.004).passes(located).mean() == seen["ditau"]


def test_a_rate_beyond_the_sample_is_refused_with_the_tightest(fresh):
    tightest = fresh.tightest_rates["qcd"]
    assert tightest == pytest.approx(2.3 / fresh.controls["qcd"].held_out, rel=0.05)
    with pytest.raises(InputError, match=f"the tightest is {tightest:g}"):
        fresh.with_rates(qcd=0.9 * tightest)
    assert fresh.with_rates(qcd=tightest).controls["qcd"].rates["total"].rate == 0


@pytest.mark.parametrize("loosened", ["photon", "electron", "tau", "qcd"])
def test_loosening_one_rate_costs_signals_little(extended, leading_jets, loosened):
    defaults = extended.recipe.total_rates
    tenth = {name: rate / 10 for name, rate in defaults.items()}
    points = [
        extended.working_point(**tenth | more) for more in ({}, {loosened: defaults[loosened]})
    ]
    for signal in ("diphoton", "dielectron", "ditau"):
        located = extended.decide(to_jets(leading_jets[signal])).location
        before, after = (point.passes(located) for point in points)
        assert after.mean() > before.mean() - 2 * before.std() / np.sqrt(len(before)), signal


@pytest.mark.parametrize("name", ["fresh", "extended"])
def test_a_jet_energy_correction_hardly_moves_the_rate(request, name):
    jets = ak.flatten(jets_of(DEMO / "train/qcd.root"))
    raised = ak.with_field(jets, 1.03 * jets.pt, "pt")
    loose = request.getfixturevalue(name).with_rates(qcd=0.1, tau=0.4)
    before, after = (ak.sum(loose.score(each).anomalous) for each in (jets, raised))
    assert after == pytest.approx(before, rel=0.015)


def test_jets_beyond_those_fitted_on_all_calibrate():
    recipe = TWO.changed({"training": {"max_jets": 100_000, "max_fitted": 1000}})
    finder, _ = processors.train(CONTROLS, recipe=recipe, running=QUIET)
    fitted, control = finder.contents.fit.jets["qcd"], finder.controls["qcd"]
    assert fitted == pytest.approx(1000, rel=0.1)
    assert control.jets == fitted + control.held_out == ak.count(jets_of(CONTROLS["qcd"][0]).pt)


@pytest.mark.parametrize("name", ["paper", "extended"])
def test_the_ready_finders_follow_their_recipes(name):
    ready, recipe = Finder.load(name).recipe, Recipe.load(name)
    fixed = {"rates", "variables", "segments"}
    assert ready.model_dump(include=fixed) == recipe.model_dump(include=fixed)


@pytest.mark.parametrize("name", ["qcd", "electron"])
def test_p_values_are_uniform_under_their_own_class(extended, name):
    scores = extended.score(ak.flatten(jets_of(DEMO / f"test/{name}.root")[:, :1]))
    # They come from bins, so they are exact only at the values that they take.
    values, counts = np.unique(scores[f"p_{name}"].to_numpy(), return_counts=True)
    assert len(values) > 20
    assert np.cumsum(counts) / len(scores) == pytest.approx(values, abs=0.07)
    assert ak.mean(scores.p_photon < 0.1) > 0.6


def test_odd_jets_of_other_kinds_are_found(extended):
    jets = ak.flatten(jets_of(DEMO / "test/qcd.root"))
    displaced = ak.with_field(jets.tracks, jets.tracks.dxy * 100, "dxy")
    assert ak.mean(extended.score(ak.with_field(jets, displaced, "tracks")).anomalous) > 0.7
    # Near the cut on pT, a few percent of real QCD jets have no track either.
    hard = jets[jets.pt > 100]
    trackless = ak.with_field(hard, hard.tracks[:, :0], "tracks")
    assert ak.mean(extended.score(trackless).anomalous) > 0.5


def test_jets_beyond_the_range_are_flagged_and_kept(fresh, qcd, tmp_path):
    for name in ("Jet_pt", "Constituent_pt", "Track_pt"):
        qcd[name] = qcd[name] * 15
    results = processors.evaluate(fresh, write_tree(tmp_path / "a.root", qcd), tmp_path / "o")
    jets = results.anomalies()
    assert ak.sum(jets.extrapolated) == len(jets) > 0
    assert results.record["datasets"]["a"]["anomalous_extrapolated"] == len(jets)


def test_the_same_seed_gives_the_same_finder_and_calibrate_the_same_table(tmp_path):
    recipe = TWO.changed({"training": {"max_jets": 20_000}})
    first, _ = processors.train(CONTROLS, tmp_path / "a", recipe, running=QUIET)
    chunked = processors.Running(chunk_size=3500, workers=1, progress=False)
    assert (
        processors.train(CONTROLS, tmp_path / "b", recipe, running=chunked)[0].digest
        == first.digest
    )
    again, _ = processors.calibrate(first, CONTROLS, tmp_path / "c", running=chunked)
    assert np.array_equal(again.table, first.table)


def test_a_missing_input_is_declared_and_never_filled_in(tmp_path):
    bare = {
        k: v for k, v in branches(CONTROLS["tau"][0]).items() if "dxy" not in k and "Rho" not in k
    }
    path = write_tree(tmp_path / "tau.root", bare)
    with pytest.raises(InputError, match=r"tau\.root: .*it has no impact parameters"):
        processors.evaluate("extended", path, tmp_path / "out", running=QUIET)
    finder, _ = processors.train(CONTROLS | {"tau": [path]}, tmp_path / "f", TWO, running=QUIET)
    assert {"sip1", "pileup", "uncorrected_pt"} < set(finder.recipe.missing)
    assert not set(finder.recipe.missing) & set(finder.recipe.variable_names)
    assert processors.evaluate(finder, path, tmp_path / "out2", running=QUIET).checks[0].holds


def test_a_users_variable_reaches_the_workers(tmp_path):
    anomaly.register_variable("softest", lambda j: ak.min(j.constituents.pt, axis=1), low=0, high=5)
    recipe = TWO.changed({"oddness": {"extra_variables": ["softest"]}})
    finder, _ = processors.train(CONTROLS, tmp_path / "f", recipe, running=QUIET)
    assert "softest" in finder.contents.fit.bdts[0].variables
    running = processors.Running(workers=2, chunk_size=400, progress=False)
    jets = processors.evaluate(
        finder, DEMO / "test/tau.root", tmp_path / "o", running=running
    ).anomalies()
    assert jets.softest.to_list() == ak.min(jets.constituents.pt, axis=1).to_list()

    anomaly.register_variable("softest", lambda j: j.pt, low=0, high=5)
    with pytest.raises(InputError, match="probe jets"):
        Finder.load(tmp_path / "f")


def test_muons_are_seeded_from_tracks_when_their_sample_is_given(tmp_path):
    events, random = branches(WHOLE_EVENTS), np.random.default_rng(0)
    events = {name: values[np.arange(480) % 80] for name, values in events.items()}
    muon = {"pt": random.uniform(55, 90, 480), "eta": random.uniform(-2, 2, 480)}
    muon |= {"phi": random.uniform(-3, 3, 480), "charge": np.ones(480, np.int8)}
    for name, values in (muon | {"dxy": np.zeros(480), "dxyErr": np.full(480, 0.002)}).items():
        events[f"Track_{name}"] = [
            [a, *b] for a, b in zip(values.tolist(), events[f"Track_{name}"].to_list(), strict=True)
        ]
    path = write_tree(tmp_path / "muon.root", events)

    only_muons = {"muon": lambda _, jets: jets.mass == 0}
    inputs = CONTROLS | {"muon": [path]}
    finder, _ = processors.train(inputs, tmp_path / "f", TWO, running=QUIET, selection=only_muons)
    assert finder.recipe.classes == ["tau", "qcd", "muon"]
    results = processors.evaluate(finder, path, tmp_path / "out", running=QUIET)
    (row,) = (r for r in results.efficiencies if (r.selection, r.segment) == ("all", "MU"))
    assert row.jets > 400
    assert row.passed < 0.08 * row.jets

    processors.skim(path, tmp_path / "skim", running=QUIET)
    skimmed = processors.evaluate(finder, tmp_path / "skim", tmp_path / "out2", running=QUIET)
    assert_same_histograms(skimmed.histograms, results.histograms)
