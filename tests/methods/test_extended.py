import awkward as ak
import numpy as np
import pytest
import uproot

import anomaly
import anomaly_processors as processors
from anomaly import Finder, InputError, Recipe
from anomaly.controls.counts import Control, Tally
from anomaly.methods.extended.thresholds import flat_thresholds
from helpers import DEMO, QUIET, WHOLE_EVENTS, assert_same_histograms, jets_of, total, write_tree

QUICK = Recipe.load("extended").changed({"boosting": {"trees": 8, "learning_rate": 0.6}})
TWO = QUICK.changed({"classes": ["tau", "qcd"], "training": {"max_jets": 2500}})
EDGES = np.linspace(-8, 12, 161)
CONTROLS = {name: [DEMO / f"train/{name}.root"] for name in TWO.classes}


@pytest.fixture(scope="module")
def extended():
    return Finder.load("extended")


def branches(path):
    with uproot.open(path) as file:
        return file["Events"].arrays(how=dict)


def test_the_ready_finder_beats_the_papers_and_holds_its_rates(tmp_path):
    results = processors.evaluate("extended", DEMO / "test.json", tmp_path, running=QUIET)
    for name, least in {"diphoton": 0.95, "dielectron": 0.96, "ditau": 0.62}.items():
        assert total(results, "leading", name).efficiency > least
    assert [check.holds for check in results.checks] == [True] * 4


@pytest.mark.parametrize("name", ["paper", "extended"])
def test_the_ready_finders_follow_their_recipes(name):
    ready, recipe = Finder.load(name).recipe, Recipe.load(name)
    fixed = {"rates", "variables", "training", "boosting"}
    assert ready.model_dump(include=fixed) == recipe.model_dump(include=fixed)


def test_variables_match_plain_formulas(extended, real_jets):
    jets = real_jets[::7]
    scores, parts, tracks = extended.score(jets), jets.constituents, jets.tracks

    def apart(a, b):
        return np.hypot(a.eta - b.eta, (a.phi - b.phi + np.pi) % (2 * np.pi) - np.pi)

    tracks = tracks[(apart(tracks, jets) < 0.4) & (tracks.pt > 1)]
    tracks = tracks[ak.argsort(-tracks.pt, stable=True)]
    parts = parts[ak.argsort(-parts.pt, stable=True)]
    ecal, second = parts.pt * (1 - parts.hadFraction), ak.pad_none(tracks, 2)[:, 1]
    core = apart(parts, parts[:, 0]) < 0.13
    others = tracks[apart(tracks, ak.firsts(tracks)) >= 0.08]
    prong = ak.firsts(others)
    in_prong = apart(others, prong) < 0.08
    a, b = ak.unzip(ak.combinations(tracks[apart(tracks, prong) < 0.08], 2))
    expected = {
        "ecal_share": ak.sum(ecal, axis=1) / jets.pt,
        "ecal_z1": ak.max(ecal, axis=1) / jets.pt,
        "calo_core": ak.sum(parts.pt[core], axis=1) / jets.pt,
        "calo_prong_dr": apart(ak.firsts(parts[~core]), parts[:, 0]),
        "track_z2": second.pt / jets.pt,
        "track_dr12": apart(ak.firsts(tracks), second),
        "n_hard_tracks": ak.sum(tracks.pt > 5, axis=1),
        "lead_had": parts.hadFraction[:, 0],
        "charge_product": ak.firsts(tracks).charge * second.charge,
        "flow_share": (ak.sum(ecal, axis=1) + ak.sum(tracks.pt, axis=1)) / jets.pt,
        "flow_z2": ak.sort(
            ak.concatenate([ecal, tracks.pt, [[0]] * len(jets)], axis=1), ascending=False
        )[:, 1]
        / jets.pt,
        "track_rest_gev": ak.sum(others.pt[~in_prong], axis=1),
        "track_prong_mass_gev": np.sqrt(ak.sum(a.pt * b.pt * apart(a, b) ** 2, axis=1)),
        "n_prong_tracks": ak.sum(in_prong, axis=1),
        "sip_prong": np.log1p(abs(prong.dxy / prong.dxyErr)),
        "track1_ecal": ak.sum(ecal[apart(parts, ak.firsts(tracks)) < 0.13], axis=1)
        / ak.firsts(tracks).pt,
        "sip1": np.log1p(ak.max(abs(tracks.dxy / tracks.dxyErr), axis=1)),
    }
    for name, values in expected.items():
        np.testing.assert_allclose(scores[name], ak.fill_none(values, 0), atol=1e-7, err_msg=name)


@pytest.mark.parametrize("name", ["qcd", "electron"])
def test_p_values_are_uniform_under_their_own_class(extended, name):
    scores = extended.score(ak.flatten(jets_of(DEMO / f"test/{name}.root")[:, :1]))
    # They come from bins, so they are exact only at the values that they take.
    values, counts = np.unique(scores[f"p_{name}"].to_numpy(), return_counts=True)
    assert len(values) > 20
    assert np.cumsum(counts) / len(scores) == pytest.approx(values, abs=0.05)
    assert ak.mean(scores.p_photon < 0.1) > 0.6


def test_odd_jets_of_other_kinds_are_found(extended):
    jets = ak.flatten(jets_of(DEMO / "test/qcd.root"))
    displaced = ak.with_field(jets.tracks, jets.tracks.dxy * 100, "dxy")
    assert ak.mean(extended.score(ak.with_field(jets, displaced, "tracks")).anomalous) > 0.7
    trackless = ak.with_field(jets, jets.tracks[:, :0], "tracks")
    assert ak.mean(extended.score(trackless).anomalous) > 0.3


def test_jets_beyond_the_range_are_flagged_and_kept(qcd, tmp_path):
    for name in ("Jet_pt", "Constituent_pt", "Track_pt"):
        qcd[name] = qcd[name] * 30
    results = processors.evaluate("extended", write_tree(tmp_path / "a.root", qcd), tmp_path / "o")
    jets = results.anomalies()
    assert ak.sum(jets.extrapolated) == len(jets) > 0
    assert results.record["datasets"]["a"]["anomalous_extrapolated"] == len(jets)


def toy_tally(random, jets, shift=0.0):
    """Jets whose oddness grows with pT and eta."""
    pt = random.choice(6, jets, p=[0.4, 0.25, 0.15, 0.1, 0.06, 0.04])
    eta = random.integers(2, size=jets)
    oddness = np.searchsorted(EDGES[1:-1], random.normal(pt + eta - 4 + shift, 3))
    return Tally.count((pt * 2 + eta) * 160 + oddness, np.ones(jets), (1, 6, 2, 160))


def toy_table(leading, others):
    both = Tally(
        leading.jets + others.jets, leading.weight + others.weight, leading.square + others.square
    )
    control = Control({"ranking": both, "held_out": both, "others": others}, {})
    return np.arange(160) >= flat_thresholds([control], [0.03], np.ones(1), 0.9, EDGES)[..., None]


@pytest.mark.parametrize(("jets", "tolerance"), [(60_000, 0.25), (3_000_000, 0.07)])
def test_thresholds_flatten_a_leakage_that_grows_with_pt(jets, tolerance):
    random = np.random.default_rng(0)
    table, unseen = (
        toy_table(toy_tally(random, jets), toy_tally(random, 0)),
        toy_tally(random, 4_000_000).weight,
    )
    rates = (unseen * table).sum(axis=(0, 2, 3))
    assert rates / unseen.sum(axis=(0, 2, 3)) == pytest.approx(0.029, rel=tolerance)
    assert 0.026 < rates.sum() / unseen.sum() <= 0.03


def test_the_rate_holds_for_other_jets_that_are_odder_than_the_leading_ones():
    random = np.random.default_rng(0)
    table = toy_table(toy_tally(random, 700_000), toy_tally(random, 300_000, shift=1))
    unseen = toy_tally(random, 2_000_000, shift=1).weight
    assert (unseen * table).sum() / unseen.sum() == pytest.approx(0.03, rel=0.04)


def test_the_same_seed_gives_the_same_finder_and_calibrate_the_same_table(tmp_path):
    recipe = TWO.changed({"training": {"max_jets": 20_000}})
    first, _ = processors.train(CONTROLS, tmp_path / "a", recipe, running=QUIET)
    chunked = processors.Running(chunk_size=3500, progress=False)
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
    with pytest.raises(InputError, match=r"tau\.root: the jets have no impact parameters"):
        processors.evaluate("extended", path, tmp_path / "out", running=QUIET)
    finder, _ = processors.train(CONTROLS | {"tau": [path]}, tmp_path / "f", TWO, running=QUIET)
    assert {"sip1", "pileup"} < set(finder.recipe.missing)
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
