import re

import awkward as ak
import numpy as np
import pytest
import uproot

import anomaly_processors as processors
from anomaly import InputError, Recipe
from helpers import DEMO, QUIET, total, write_tree

PAPER = Recipe.load("paper")
QUICK = PAPER.changed({"boosting": {"trees": 20}})
CONTROLS = {name: [str(DEMO / f"train/{name}.root")] for name in PAPER.classes}
TABLE_1 = {
    "photon": [69.7, 20.6, 2.2, 0.6, 3.9, 1.4, 0.57, 0.99],
    "electron": [8.0, 81.3, 3.8, 0.8, 0.64, 4.5, 0.45, 0.55],
    "tau": [1.6, 8.5, 0.44, 0.22, 5.3, 49.2, 9.9, 24.8],
    "qcd": [0.15, 0.21, 0.23, 0.34, 1.9, 3.2, 7.9, 86.1],
}


def trained(tmp_path, inputs=CONTROLS, recipe=QUICK, running=QUIET, **reading):
    return processors.train(inputs, tmp_path / "f.json", recipe, running=running, **reading).finder


def branches(name):
    with uproot.open(DEMO / f"train/{name}.root") as file:
        return file["Events"].arrays(how=dict)


def test_the_demo_sample_reproduces_the_paper(results):
    for name, paper in TABLE_1.items():
        rows = [r for r in results.efficiencies if (r.dataset, r.selection) == (name, "leading")]
        *ours, three, more, _ = (100 * row.occupancy for row in rows)
        assert [*ours, three + more] == pytest.approx(paper, abs=5)
    for name, least in {"diphoton": 0.78, "dielectron": 0.9, "ditau": 0.12}.items():
        assert total(results, "leading", name).efficiency > least
    assert len(results.checks) == 8
    assert not any(check.broken for check in results.checks)
    assert sum(check.holds for check in results.checks) >= 6


def test_only_the_seed_changes_the_finder(tmp_path):
    first = trained(tmp_path).digest
    small_chunks = processors.Running(chunk_size=1700, workers=2, progress=False)
    assert trained(tmp_path, dict(reversed(CONTROLS.items())), running=small_chunks).digest == first
    assert trained(tmp_path, recipe=QUICK.changed({"training": {"seed": 1}})).digest != first
    assert [path.name for path in tmp_path.iterdir()] == ["f.json"]


def test_the_sample_is_bounded_whatever_the_chunks(tmp_path):
    recipe = QUICK.changed({"training": {"max_jets": 1500}})
    finder = trained(tmp_path, recipe=recipe)
    assert {control.jets for control in finder.controls.values()} == {1500}
    chunked = processors.Running(chunk_size=900, progress=False)
    assert trained(tmp_path, recipe=recipe, running=chunked).digest == finder.digest


def test_signals_and_copies_are_not_learnt_from(tmp_path):
    more = CONTROLS | {
        "ditau": [str(DEMO / "test/ditau.root")],
        "again": {"files": CONTROLS["qcd"], "metadata": {"label": "QCD"}},
    }
    assert trained(tmp_path, more).digest == trained(tmp_path).digest


def test_truth_is_matched_where_there_is_some(tmp_path):
    taus = branches("tau")
    odd = np.arange(len(taus["event"])) % 2
    wrong = write_tree(tmp_path / "a.root", taus | {"GenPart_pdgId": taus["GenPart_pdgId"] + odd})
    assert trained(tmp_path, CONTROLS | {"tau": [wrong]}).controls["tau"].jets < 2100
    data = write_tree(tmp_path / "b.root", {k: v for k, v in taus.items() if "Gen" not in k})
    assert trained(tmp_path, CONTROLS | {"tau": [data]}).controls["tau"].jets == len(odd)


def test_slices_are_weighted_by_cross_section(tmp_path):
    events = branches("qcd")
    slices = {}
    for name, part, xsec in [("low", slice(6000), 9.0), ("high", slice(6000, None), 1.0)]:
        path = write_tree(tmp_path / f"{name}.root", {k: v[part] for k, v in events.items()})
        slices[name] = {"files": [path], "metadata": {"label": "qcd", "xsec": xsec}}
    inputs = {k: v for k, v in CONTROLS.items() if k != "qcd"} | slices
    control = trained(tmp_path, inputs).controls["qcd"]
    assert control.effective_held_out / control.held_out == pytest.approx(100 / 164, abs=0.02)
    del slices["high"]["metadata"]["xsec"]
    with pytest.raises(InputError, match=r"'high' has no metadata\.xsec"):
        trained(tmp_path, inputs)


def test_a_config_changes_the_whole_table(tmp_path, real_jets):
    recipe = QUICK.changed(
        {
            "segments": [
                {"name": "thin", "below": {"tau1": 0.2}},
                {"name": "wide", "at_least": {"tau1": 0.2}},
            ],
            "bdts": [{"signal": "electron", "background": "qcd", "variables": ["theta_j", "C2"]}],
            "vetoes": [{"segment": "wide", "against": "qcd", "target": 0.1}],
            "table": {"bins": 40},
        }
    )
    finder = trained(tmp_path, recipe=recipe)
    scores = finder.score(real_jets)
    assert finder.table.shape == (2, 40)
    assert ak.all((scores.segment == "thin") == (scores.tau1 < 0.2))
    assert 0.03 < finder.controls["qcd"].rates["wide"].rate <= 0.1


def test_a_rate_holds_on_unseen_jets_and_calibrate_gives_the_same(finder, tmp_path):
    rates = {"qcd": 0.008, "tau": 0.05}
    chunked = processors.Running(chunk_size=3000, progress=False)
    tight, _ = processors.calibrate(finder, CONTROLS, tmp_path / "c.json", rates, running=chunked)
    assert np.array_equal(
        tight.table, trained(tmp_path, recipe=PAPER.changed({"rates": rates})).table
    )
    assert np.array_equal(tight.contents.fit.bdts[0].leaves, finder.contents.fit.bdts[0].leaves)
    results = processors.evaluate(tight, DEMO / "test.json", tmp_path / "out", running=QUIET)
    for name, rate in rates.items():
        seen = total(results, "leading", name)
        assert rate / 4 < seen.efficiency
        assert seen.low <= rate


def test_the_stated_sample_size_is_what_it_takes(tmp_path):
    events, recipe = branches("qcd"), QUICK.changed({"rates": {"qcd": 0.001}})

    def with_qcd(jets):
        path = write_tree(tmp_path / f"{jets}.root", {k: v[:jets] for k, v in events.items()})
        return trained(tmp_path, CONTROLS | {"qcd": [path]}, recipe)

    with pytest.raises(InputError, match="has 4,000 jets and needs about") as refusal:
        with_qcd(4000)
    assert not (tmp_path / "f.json").exists()
    needed = int(re.search(r"about ([\d,]+)", str(refusal.value))[1].replace(",", ""))
    assert with_qcd(needed).controls["qcd"].jets == needed < 5500
