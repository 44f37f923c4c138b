import dataclasses
import os
import re
import shutil
import subprocess

import awkward as ak
import numpy as np
import pytest

import anomaly_processors as processors
from anomaly import InputError, plots
from anomaly.results.histograms import to_hist
from anomaly_processors.outputs.report import write_report
from anomaly_processors.outputs.terminal import show_results
from helpers import DEMO, QUIET, ROOT, branches_of, record, write_tree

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
    assert re.search(r"[678] of 8 promised rates hold|The promised rates hold", good)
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
    assert dom.count("<img ") == 2
    assert dom.count("<svg ") >= dom.count("<details") > 5


def test_report_rebuilds_the_page_and_adds_the_papers_figures(results, tmp_path):
    folder = shutil.copytree(results.folder, tmp_path / "copy")
    (folder / "report.html").unlink()
    processors.report(folder)
    assert (folder / "report.html").read_text() == (results.folder / "report.html").read_text()
    processors.report(folder, paper_figures=True)
    assert len(list(folder.glob("figure_*.pdf"))) == len(list(folder.glob("figure_*.png"))) == 12
    assert record(folder)["datasets"] == results.record["datasets"]


def test_kinds_are_counted_and_displayed(results):
    page, frame = (results.folder / "report.html").read_text(), ak.to_dataframe(results.anomalies())
    counts = frame.groupby(["kind", "dataset"]).size()
    assert {kind.name: kind.by_dataset for kind in results.kinds} == {
        kind: counts[kind].to_dict() for kind in set(frame.kind)
    }
    commonest = frame.kind.value_counts()
    title = f"Electromagnetic, with two tracks: {commonest['EC2']:,} jets"
    assert commonest.index[0] == "EC2"
    assert page.index(title) < page.index("<svg") < page.index("<img")
    assert page.count("<svg") == page.count("<b>anomalous</b>") == 3 * len(commonest)
    assert (results.folder / "roc.pdf").exists()


def test_one_jet_is_singular(finder, results, tmp_path, capsys):
    jets = results.anomalies()
    jets = jets[jets.dataset == "diphoton"]
    event = next(each for each in jets.event if ak.sum(jets.event == each) == 1)
    branches = branches_of(DEMO / "test/diphoton.root")
    one = {name: column[branches["event"] == event] for name, column in branches.items()}
    path = write_tree(tmp_path / "one.root", one)
    show_results(processors.evaluate(finder, path, tmp_path / "out", running=QUIET))
    for text in (capsys.readouterr().out, (tmp_path / "out/report.html").read_text()):
        assert "1 jet is anomalous" in text
        assert "1 event was counted" in text
        assert not re.search(r"\b1 (jets|events)", text)


def test_variations_are_shown(finder, tmp_path):
    inputs = {"ditau": [DEMO / "test/ditau.root"]}
    results = processors.evaluate(finder, inputs, tmp_path, vary=["jes=0.1"], running=QUIET)
    tagged = results.variations["segments"]["ditau", "event", sum, True, :]
    (table,) = (each for each in results.tables() if "jes_down" in each.header)
    change = 100 * (tagged["jes_down"].value / tagged["nominal"].value - 1)
    assert change < -1
    assert dict(zip(table.header, *table.rows, strict=True))["jes_down"] == f"{change:+.1f}"
    assert table.header[-1] in (tmp_path / "report.html").read_text()


def test_the_demo_fits_one_screen(results, capsys):
    show_results(results)
    lines = capsys.readouterr().out.splitlines()
    assert sum(len(line) // 81 + 1 for line in lines) <= 22
    assert max(map(len, lines[:-1])) <= 80
    assert "harder ones, can pass more often" in lines[-1]


def test_a_thousand_datasets_fit_one_screen_and_a_small_page(results, tmp_path, capsys):
    originals = np.arange(1000) % 7
    names = [f"sample {number:03}" for number in range(1000)]
    histograms = {}
    for key in ("segments", "counts", "kinds", "pt", "eta", "rho", "oddness_logit"):
        view = results.histograms[key].view(flow=True)
        sums = np.stack([view.value, view.variance], axis=-1)[originals]
        histograms[key] = to_hist(
            dict(zip(names, sums, strict=True)), results.histograms[key].axes[2:]
        )
    records = [record for _, record in sorted(results.run.datasets.items())]
    datasets = {
        name: records[at].model_copy(update={"unphysical": 1})
        for name, at in zip(names, originals, strict=True)
    }
    datasets[names[-4]] = datasets[names[-4]].model_copy(update={"jet_class": "qcd"})
    notes = [f"{name}: note {number % 100}." for number, name in enumerate(names)]
    run = results.run.model_copy(update={"datasets": datasets, "notes": notes})
    many = dataclasses.replace(results, run=run, histograms=histograms)

    show_results(many)
    lines = capsys.readouterr().out.splitlines()
    assert len(lines) <= 24
    assert next(line for line in lines if line.startswith(" sample")).split()[1] == "996"
    write_report(tmp_path, many)
    assert (tmp_path / "report.html").stat().st_size < 1_000_000
    first, *_, last = many.caveats()
    assert first == "sample 000, sample 100, sample 200 and 7 more, each: note 0."
    assert "1,000 jets were left out as unphysical" in last


def test_results_of_format_1_are_shown_and_reported(tmp_path, capsys):
    folder = shutil.copytree(ROOT / "tests/data/released/results", tmp_path / "old")
    results = processors.Results.load(folder)
    show_results(results)
    processors.report(folder, overwrite=True)
    page, (cutflow,) = (folder / "report.html").read_text(), results.cutflows.values()
    assert cutflow.acceptance_x_efficiency.value == pytest.approx(cutflow.tagged / 480)
    for text in (capsys.readouterr().out, page, results._repr_html_()):
        assert f"{len(results.anomalies())} jets are anomalous" in text
        assert f"{100 * cutflow.tagged / 480:.2f} ±" in text
        assert "rates hold" not in text
    assert "<svg" in page
    with pytest.raises(InputError, match="Run `evaluate` again"):
        plots.roc(results, background="ditau", signals=["ditau"])
