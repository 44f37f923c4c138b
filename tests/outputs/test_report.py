import os
import re
import shutil
import subprocess

import awkward as ak
import pytest

import anomaly_processors as processors
from anomaly import explain
from helpers import DEMO, QUIET, record

NAME = r"<img src=x onerror=document.title=1>$\input{x}_&"


@pytest.fixture(scope="module")
def page(finder, tmp_path_factory):
    folder = tmp_path_factory.mktemp("report")
    fileset = {
        NAME: {"files": [DEMO / "test/ditau.root"], "metadata": {"label": "qcd", "xsec": 100}},
        "absent": ["absent.root"],
    }
    running = processors.Running(skip_bad_files=True, progress=False)
    processors.evaluate(finder, fileset, folder, lumi=2, running=running)
    return folder / "report.html"


def test_the_page_opens_with_the_answer(page, results):
    bad, good = page.read_text(), (results.folder / "report.html").read_text()
    assert (
        bad.index("The run is not complete") < bad.index("rates are broken") < bad.index("<table")
    )
    assert "absent.root" in bad
    assert "The run is complete" in good
    assert f"{len(results.anomalies()):,} jets are anomalous" in good
    assert "The promised rates hold" in good
    assert not re.search(r"https?://|<script|<link", good)


def test_rates_in_hertz(page):
    results = processors.Results.load(page.parent)
    share = len(set(results.anomalies().entry.to_list())) / 1200
    (table,) = (each for each in results.tables() if "Hz" in each.header[2])
    figures = [float(cell.split()[0]) for cell in table.rows[0][1:]]
    assert figures == pytest.approx([100 * share, 2 * share, 2e5 * share], rel=1e-3)


def test_a_name_stays_text_in_latex(page):
    text = (page.parent / "tables.tex").read_text()
    assert r"\$\textbackslash{}input\{x\}\_\&" in text
    assert r"\input" not in text


@pytest.mark.skipif(not shutil.which("chromium"), reason="needs chromium on the PATH")
def test_the_page_in_a_browser(page, tmp_path):
    flags = "headless disable-gpu disable-quic no-first-run disable-background-networking"
    flags += " disable-component-update disable-sync dump-dom" + " no-sandbox" * (os.geteuid() == 0)
    command = ["chromium", *(f"--{flag}" for flag in flags.split()), f"--user-data-dir={tmp_path}"]
    dom = subprocess.run(
        [*command, page.as_uri()], capture_output=True, text=True, check=True
    ).stdout
    assert "<title>Anomalous jets</title>" in dom
    assert "&lt;img src=x" in dom
    assert (dom.count("<img "), dom.count("<svg ")) == (2, 12)


def test_report_rebuilds_the_page_and_adds_the_papers_figures(results, tmp_path):
    folder = shutil.copytree(results.folder, tmp_path / "copy")
    (folder / "report.html").unlink()
    processors.report(folder)
    assert (folder / "report.html").read_text() == (results.folder / "report.html").read_text()
    processors.report(folder, paper_figures=True)
    assert len(list(folder.glob("figure_*.pdf"))) == len(list(folder.glob("figure_*.png"))) == 12
    assert record(folder)["datasets"] == results.record["datasets"]


def test_the_page_stays_small_with_many_datasets(finder, tmp_path):
    fileset = {f"sample {n}": [DEMO / "test/dielectron.root"] for n in range(60)}
    processors.evaluate(finder, fileset, tmp_path, running=QUIET)
    assert (tmp_path / "report.html").stat().st_size < 1_000_000


def test_an_explanation_names_what_sets_a_jet_apart(results):
    jets = results.anomalies()
    jets = jets[(jets.dataset == "dielectron") & (jets.segment == "EC2")][:50]
    explanations = explain(results.finder, jets)
    assert all(each.anomalous for each in explanations)
    assert [each.p_values["qcd"] for each in explanations] == jets.p_qcd.to_list()
    named = [[o.name for o in each.outliers] for each in explanations if each.nearest == "electron"]
    assert ak.mean(["epsilon_j" in each or "n_tracks" in each for each in named]) > 0.7
    assert explanations[0]._repr_html_().count("#0072B2") > 2
