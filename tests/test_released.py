"""What release 0.1.0 stored opens whole. It made data/released from the packaged sample."""

import json
import shutil

import awkward as ak
import numpy as np
import pytest

import anomaly_processors as processors
from anomaly import Finder, InputError
from helpers import DEMO, QUIET, ROOT, csv_rows, jets_of, total

RELEASED = ROOT / "tests/data/released"


@pytest.mark.parametrize("name", ["paper", "extended"])
def test_a_stored_finder_keeps_its_decisions(name, tmp_path):
    expected = json.loads((RELEASED / "anomalous_ditaus.json").read_text())[name]
    Finder.load(RELEASED / f"{name}.json").save(tmp_path / "again.json")
    jets = ak.flatten(jets_of(DEMO / "test/ditau.root"))
    for path in (RELEASED / f"{name}.json", tmp_path / "again.json"):
        assert np.flatnonzero(Finder.load(path).score(jets).anomalous).tolist() == expected


def test_stored_results_open_whole_and_can_be_reported(tmp_path):
    results = processors.Results.load(
        folder := shutil.copytree(RELEASED / "results", tmp_path / "r")
    )
    stored = json.loads((folder / "run.json").read_text())
    assert results.record["datasets"]["ditau"].items() >= stored["datasets"]["ditau"].items()
    rows = [(int(r["jets"]), int(r["passed"])) for r in csv_rows(folder / "efficiencies.csv")]
    assert [(row.jets, row.passed) for row in results.efficiencies] == rows
    assert len(results.anomalies()) == total(results).passed > 0
    processors.report(folder)
    assert processors.Results.load(folder).run.datasets == results.run.datasets


def test_a_stored_skim_gives_the_stored_results(tmp_path):
    stored, finder = processors.Results.load(RELEASED / "results"), RELEASED / "paper.json"
    processors.skim(RELEASED / "skim", tmp_path / "again", running=QUIET)
    for name, skim in [("old", RELEASED / "skim"), ("new", tmp_path / "again")]:
        results = processors.evaluate(finder, skim, tmp_path / name, running=QUIET)
        assert results.efficiencies == stored.efficiencies
        assert results.scales == pytest.approx(stored.scales) == {"ditau": 2 / 480}
    # Its first piece holds the sum of weights of both.
    with pytest.raises(InputError, match="lack the piece"):
        processors.score(finder, RELEASED / "skim/ditau.00002.root")
    assert len(processors.score(finder, tmp_path / "again/ditau.00002.root")) > 50
