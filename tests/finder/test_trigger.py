"""The online calls and the exported files make the finder's decisions."""

import json
import subprocess
import sys

import awkward as ak
import correctionlib
import numpy as np
import pytest
import uproot
import xgboost

import anomaly_processors as processors
from anomaly import Finder, online
from helpers import DEMO, WHOLE_EVENTS, jets_of, write_tree

pytestmark = pytest.mark.parametrize("name", ["paper", "extended"])


def plain_events(path, *collections):
    with uproot.open(path) as file:
        for event in file["Events"].arrays(entry_stop=300).to_list():
            yield (
                *(
                    {
                        k.split("_")[1]: np.array(v)
                        for k, v in event.items()
                        if k.startswith(f"{c}_")
                    }
                    for c in collections
                ),
                event["fixedGridRhoFastjetAll"],
            )


def test_xgboost_and_correctionlib_alone_give_the_decision(name, real_jets, tmp_path):
    scores = Finder.load(name).score(real_jets)
    processors.export(name, tmp_path)
    manifest = json.loads((tmp_path / "manifest.json").read_text())
    values = {
        key: scores[key].to_numpy() for key in scores.fields if key not in ("segment", "kind")
    }
    for margin, bdt in manifest["bdts"].items():
        inputs = xgboost.DMatrix(np.column_stack([values[key] for key in bdt["inputs"]]))
        values[margin] = xgboost.Booster(model_file=tmp_path / bdt["file"]).predict(inputs)
    table = correctionlib.CorrectionSet.from_file(str(tmp_path / "table.json"))["anomalous"]
    decisions = table.evaluate(*(values[key].astype(float) for key in manifest["table"]["inputs"]))
    assert decisions.astype(bool).tolist() == scores.anomalous.to_list()


def test_the_exported_vectors_can_be_reproduced(name, tmp_path):
    processors.export(name, tmp_path)
    manifest = json.loads((tmp_path / "manifest.json").read_text())
    vectors = ak.from_json(tmp_path / manifest["test_vectors"]["file"])
    assert 0 < ak.sum(vectors.anomalous) < len(vectors)
    for variable in manifest["definitions"]:
        assert (
            len(np.unique(vectors.variables[variable].to_numpy())) > 1 or variable == "calo_share"
        )
    for margin, bdt in manifest["bdts"].items():
        inputs = np.column_stack([vectors.variables[key].to_numpy() for key in bdt["inputs"]])
        predicted = xgboost.Booster(model_file=tmp_path / bdt["file"]).inplace_predict(inputs)
        np.testing.assert_allclose(vectors.margins[margin], predicted, atol=1e-5)
    scores = Finder.load(name).score(vectors.jet, extrapolate=True)
    assert scores.anomalous.to_list() == vectors.anomalous.to_list()
    np.testing.assert_allclose(scores.tau1, vectors.variables.tau1)
    assert {rate["class"] for rate in manifest["rates"]} == {"photon", "electron", "tau", "qcd"}
    assert all(each["definition"] for each in manifest["definitions"].values())


def test_online_from_jets(name):
    finder, path = Finder.load(name), DEMO / "test/ditau.root"
    batch = finder.score(jets_of(path)[:300]).anomalous.to_list()
    for expected, event in zip(
        batch, plain_events(path, "Jet", "Constituent", "Track"), strict=True
    ):
        assert (
            online.decide_jets(finder, *event)[np.abs(event[0]["eta"]) < 2.5].tolist() == expected
        )


def test_online_from_towers(name, tmp_path):
    with uproot.open(WHOLE_EVENTS) as file:
        branches = file["Events"].arrays(how=dict)
    # With no hadronic energy, many jets are anomalous.
    branches["Tower_hadFraction"] = branches["Tower_hadFraction"] * (np.arange(80) % 2 == 0)
    finder, path = Finder.load(name), write_tree(tmp_path / "a.root", branches)
    batch = ak.any(finder.score(jets_of(path)).anomalous, axis=1).to_list()
    events = plain_events(path, "Tower", "Track")
    assert [online.decide_event(finder, *event) for event in events] == batch
    assert 10 < sum(batch) < 50


def test_online_needs_neither_coffea_nor_dask(name):
    code = (
        f"import sys, anomaly.online as o; f = o.Finder.load('{name}');"
        "t = dict.fromkeys('pt eta phi hadFraction charge dxy dxyErr'.split(), [1.0]);"
        "o.decide_event(f, t | {'pt': [90.0]}, t);"
        "sys.exit(any(m in sys.modules for m in ('coffea', 'dask', 'xgboost', 'uproot')))"
    )
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0
