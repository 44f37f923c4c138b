import copy
import json
import pickle

import awkward as ak
import numpy as np
import pytest
import xgboost

from anomaly import Finder, InputError
from anomaly.bdt.evaluator import Ensemble
from anomaly.bdt.trees import BDT
from anomaly.finder.file import digest_of


@pytest.mark.parametrize("depth", [1, 4, 8])
def test_frozen_trees_give_xgboosts_margins(depth):
    random, names = np.random.default_rng(depth), ["e1", "e2", "e3"]
    x = random.normal(size=(3017, 3)).round(2)
    data = xgboost.DMatrix(x, x[:, 0] * x[:, 1] + x[:, 2] > random.normal(size=len(x)))
    settings = {"max_depth": depth, "objective": "binary:logistic", "base_score": 0.5}
    booster = xgboost.train(settings | {"min_child_weight": 15, "nthread": 1}, data, 40)
    ours = Ensemble(BDT.from_xgboost(booster, names, depth)).margins(
        dict(zip(names, x.T, strict=True))
    )[0]
    np.testing.assert_allclose(ours, booster.predict(data, output_margin=True), atol=1e-6)


def test_score_follows_the_papers_definitions(finder, real_jets):
    scores, parts, tracks = finder.score(real_jets), real_jets.constituents, real_jets.tracks
    energy = parts.pt * np.cosh(parts.eta)
    theta = ak.sum(energy * parts.hadFraction, axis=1) / ak.sum(energy, axis=1)
    dphi = (tracks.phi - real_jets.phi + np.pi) % (2 * np.pi) - np.pi
    near = np.hypot(tracks.eta - real_jets.eta, dphi) < 0.4
    n_tracks = ak.to_numpy(ak.sum(near & (tracks.pt > 2), axis=1))
    np.testing.assert_allclose(scores.theta_j, theta, atol=1e-12)
    assert scores.n_tracks.to_list() == n_tracks.tolist()

    segment = np.where(theta < 0.25, np.minimum(n_tracks, 3), 4 + np.minimum(n_tracks, 4))
    assert scores.segment.to_list() == [finder.recipe.segment_names[i] for i in segment]
    bins = [
        np.minimum(ak.to_numpy(scores[pair.name]) // 0.04, 24) for pair in finder.recipe.method.bdts
    ]
    looked_up = finder.table[(ak.to_numpy(segment), *np.array(bins, int))]
    assert np.mean(looked_up == scores.anomalous) > 0.9995
    assert 0.05 < looked_up.mean() < 0.5


@pytest.mark.parametrize(("field", "value"), [("eta", 3.0), ("pt", 20.0), ("pt", np.nan)])
def test_jets_outside_the_promise_are_not_judged(finder, real_jets, field, value):
    anomalous = real_jets[finder.score(real_jets).anomalous]
    changed = ak.with_field(anomalous[:3], value, field)
    scores = finder.score(ak.concatenate([changed, real_jets]))[:3]
    assert not ak.any(scores.anomalous | scores.judged)
    assert ak.all(ak.is_none(scores.segment))


def test_saving_and_reformatting_change_nothing(finder, finder_path, real_jets, tmp_path):
    finder.save(tmp_path / "again.json")
    assert (tmp_path / "again.json").read_bytes() == finder_path.read_bytes()
    pretty = json.dumps(json.loads(finder_path.read_text()), indent=1, sort_keys=True)
    (tmp_path / "pretty.json").write_text(pretty, encoding="utf-8-sig", newline="\r\n")
    loaded = Finder.load(tmp_path / "pretty.json")
    assert loaded.digest == finder.digest == Finder(finder.contents).digest
    assert loaded.score(real_jets[:50]).to_list() == finder.score(real_jets[:50]).to_list()


def signed(document):
    body = {k: v for k, v in document.items() if k not in ("format", "version", "digest")}
    document["digest"] = digest_of(body)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda d: d.update(version=99), "newer.*Upgrade"),
        (lambda d: d.pop("format"), "not a finder"),
        (lambda d: d["recipe"]["jets"].update(min_pt=30), "digest does not match"),
        (lambda d: (d["recipe"]["variables"].update(beta=2), signed(d)), "probe jets"),
        (lambda d: (d["fit"]["bdts"][0].update(low=-99), signed(d)), "probe jets"),
        (
            lambda d: (d["fit"]["bdts"][0]["features"][0].__setitem__(0, 77), signed(d)),
            "complete trees",
        ),
        (lambda d: (d.update(table="AAAA"), signed(d)), "table is not"),
    ],
)
def test_a_changed_file_is_refused(finder_path, tmp_path, change, message):
    document = json.loads(finder_path.read_text())
    change(document)
    (tmp_path / "f.json").write_text(json.dumps(document))
    with pytest.raises(InputError, match=f"f.json: .*{message}"):
        Finder.load(tmp_path / "f.json")


@pytest.mark.parametrize("keep", [0, 5000])
def test_a_cut_file_is_refused(finder_path, tmp_path, keep):
    (tmp_path / "f.json").write_bytes(finder_path.read_bytes()[:keep])
    with pytest.raises(InputError, match="damaged"):
        Finder.load(tmp_path / "f.json")


def test_setting_other_rates_does_not_add_to_what_workers_are_sent():
    finder = Finder.load("paper")
    size = len(pickle.dumps(finder))
    tight = finder.with_rates(qcd=0.01)
    assert len(pickle.dumps(finder)) == size
    assert copy.deepcopy(finder).with_rates(qcd=0.01).digest == tight.digest
