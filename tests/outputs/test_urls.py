"""Outputs at a URL. tests/cluster does the same with an XRootD server."""

import pickle
import subprocess
import sys
import uuid

import fsspec
import pandas as pd
import pytest

import anomaly_processors as processors
from anomaly import InputError
from anomaly_processors.commands import evaluate as evaluate_command
from anomaly_processors.inputs.places import place_of
from anomaly_processors.outputs import anomalies
from anomaly_processors.running.store import Store
from helpers import QUIET, anomaly, assert_same_histograms, weighted_copies


@pytest.fixture
def data(tmp_path, qcd):
    return f"qcd={weighted_copies(tmp_path / 'data', qcd, files=3)}"


@pytest.fixture
def expected(finder, data, tmp_path):
    return processors.evaluate(finder, data, tmp_path / "expected", running=QUIET)


@pytest.fixture(params=["file", "memory"])
def url(request, tmp_path):
    return f"file://{tmp_path}/out" if request.param == "file" else f"memory://{uuid.uuid4()}/out"


def assert_same(url, expected):
    results = processors.Results.load(url)
    assert_same_histograms(results.histograms, expected.histograms)
    columns = ["entry", "pt", "weight"]
    assert results.anomalies(columns).to_list() == expected.anomalies(columns).to_list()
    assert pd.read_parquet(f"{url}/anomalies.parquet").pt.to_list() == list(results.anomalies().pt)


@pytest.mark.parametrize("in_parts", [False, True])
def test_results(finder, data, expected, url, in_parts, monkeypatch):
    if in_parts:
        monkeypatch.setattr(anomalies, "_ONE_FILE_BYTES", 0)
    for _ in range(2):
        results = processors.evaluate(finder, data, url, vary=["jes=0.03"], running=QUIET)
        assert_same(url, expected)
    assert results.run.chunks.reused == (0 if in_parts else 3)
    assert "jes_up" in results.variations["pt"].axes["variation"]
    assert b"jes_up" in (results.folder / "report.html").read_bytes()
    processors.report(url)
    assert_same(url, expected)


def test_a_skim_is_an_input_too(finder, data, expected, url, tmp_path):
    processors.skim(data, url, running=QUIET)
    for number, given in enumerate([url, f"{url}/", f"{url}/fileset.json"]):
        results = processors.evaluate(finder, given, tmp_path / str(number), running=QUIET)
        assert_same_histograms(results.histograms, expected.histograms)
    with pytest.raises(InputError, match="is an input"):
        processors.skim(url, url, overwrite=True, running=QUIET)


def test_only_a_process_that_sees_the_folder_writes_to_it(url):
    with Store(place_of(url)) as store:
        code = "import pickle, sys; print(pickle.load(sys.stdin.buffer).is_reachable())"
        said = subprocess.check_output(
            [sys.executable, "-c", code], input=pickle.dumps(store.shelf)
        )
    assert said == (b"True\n" if url.startswith("file") else b"False\n")


def test_a_users_file_there_is_kept(finder, data, url):
    with fsspec.open(f"{url}/efficiencies.csv", "w") as stream:
        stream.write("mine")
    with pytest.raises(InputError, match="holds other files"):
        processors.evaluate(finder, data, url, running=QUIET)
    with fsspec.open(f"{url}/efficiencies.csv", "r") as stream:
        assert stream.read() == "mine"


def test_work_survives_an_interruption_while_it_is_published(finder, data, url, monkeypatch):
    def interrupt(*_, **__):
        raise KeyboardInterrupt

    monkeypatch.setattr(anomalies, "_ONE_FILE_BYTES", 0)
    with monkeypatch.context() as patch:
        patch.setattr(evaluate_command, "write_report", interrupt)
        with pytest.raises(KeyboardInterrupt):
            processors.evaluate(finder, data, url, running=QUIET)
    assert processors.evaluate(finder, data, url, running=QUIET).run.chunks.reused == 3


def test_a_password_is_neither_shown_nor_stored(finder_path, data):
    done = anomaly("evaluate", finder_path, data, "-o", "memory://me:hunter22@host/out")
    assert "Wrote memory://host/out" in done.stdout
    assert "hunter22" not in done.stdout + done.stderr
