"""A further method needs its own classes and one entry in METHODS, and nothing else."""

import awkward as ak
import numpy as np
import pytest

import anomaly_processors as processors
from anomaly import Finder, Recipe
from anomaly.bdt.xgboost import boost
from anomaly.controls.counts import Tally, tail_shares
from anomaly.methods import METHODS
from anomaly.methods.base import Exported, Grid, Location, Method, response_bins
from anomaly.methods.corrections import binning
from anomaly.variables import Variable
from helpers import DEMO, QUIET, total

CONFIG = """
method = "unlike-qcd"
inputs = ["theta_j", "n_tracks", "tau1"]
classes = ["qcd", "photon"]
rates = { qcd = 0.02 }
table = { bins = 200, confidence = 0.9 }
boosting = { trees = 30, learning_rate = 0.2 }
"""


class UnlikeQcd(Method):
    """One BDT, of photons against QCD, and one cut on it."""

    inputs: list[str]

    def required_variables(self):
        return self.inputs

    def scope(self, jets):
        return f"The QCD rate holds for {jets}."

    def fit(self, shared, halves, threads):
        classes = halves["qcd"], halves["photon"]
        return boost(classes, [1, 1], self.inputs, shared.boosting, threads=threads)

    def grid(self, shared, bdts):
        return OneCut(self, shared, bdts)


class OneCut(Grid):
    def __init__(self, method, shared, bdts):
        super().__init__(shared, bdts)
        self.rank_count = method.table.bins
        self.shape = (self.rank_count,)
        self.responses = [Variable("photon_vs_qcd", "response", 0, 1)]

    def locate(self, values, table):
        response = np.clip(self.ensemble.margins(values)[0] / 20 + 0.5, 0, 1)
        segment, cell = self.segmentation(values), response_bins(response, self.rank_count)
        return Location(segment, segment, {"photon_vs_qcd": response}, {"cell": cell})

    def oddness(self, location, table, p_values):
        return location.responses["photon_vs_qcd"]

    def table(self, kept, rates):
        return self.p_values("qcd", kept["qcd"]) <= rates["qcd"]

    def p_values(self, name, kept):
        held_out = Tally(*kept["held_out"])
        return tail_shares(held_out, np.arange(self.rank_count)[::-1], held_out.sums())

    def exported(self, table):
        edges = {"margin": np.linspace(-10, 10, self.rank_count + 1)}
        return Exported([], ["margin"], binning(edges, table.astype(float).tolist()))


def test_a_third_method_is_trained_saved_evaluated_and_exported(monkeypatch, tmp_path, real_jets):
    monkeypatch.setitem(METHODS, "unlike-qcd", UnlikeQcd)
    (tmp_path / "third.toml").write_text(CONFIG)
    recipe = Recipe.load("paper", config=tmp_path / "third.toml")
    controls = {name: [DEMO / f"train/{name}.root"] for name in recipe.classes}
    processors.train(controls, tmp_path / "third.json", recipe, running=QUIET)

    finder = Finder.load(tmp_path / "third.json")
    tests = {name: [DEMO / f"test/{name}.root"] for name in ("qcd", "diphoton")}
    results = processors.evaluate(finder, tests, tmp_path / "results", running=QUIET)
    assert total(results, "leading", "qcd").efficiency == pytest.approx(0.02, abs=0.008)
    assert total(results, "leading", "diphoton").efficiency > 0.7

    tighter = finder.with_rates(qcd=0.002)
    assert (
        0 < ak.sum(tighter.score(real_jets).anomalous) < ak.sum(finder.score(real_jets).anomalous)
    )
    processors.export(finder, tmp_path / "exported")
    assert (tmp_path / "exported/margin.json").exists()
