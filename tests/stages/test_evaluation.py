import json

import awkward as ak
import numpy as np
import pytest
import uproot

import anomaly_processors as processors
from anomaly import InputError
from helpers import QUIET, assert_same_histograms, csv_rows, jets_of, record, total, write_tree


@pytest.fixture
def evaluate(finder, tmp_path):
    def run(branches, metadata=None, name="qcd", other_trees=None, **options):
        path = write_tree(tmp_path / "in.root", branches, **other_trees or {})
        fileset = {name: {"files": [path], "metadata": metadata or {}}}
        options = {"running": processors.Running(chunk_size=250, progress=False)} | options
        return processors.evaluate(finder, fileset, tmp_path / "out", overwrite=True, **options)

    return run


def test_weighted_sums_match_a_plain_count(evaluate, finder, qcd, tmp_path):
    weights = np.random.default_rng(0).normal(1, 1, 600).astype(np.float32).astype(float)
    qcd["Jet_pt"] = qcd["Jet_pt"] * np.where(np.arange(600) % 5, 1, 0.1).astype(np.float32)
    results = evaluate(qcd | {"genWeight": weights})
    jets = jets_of(tmp_path / "in.root")
    passed = finder.score(jets).anomalous
    selections = {
        "all": passed,
        "leading": passed[ak.argmax(jets.pt, axis=1, keepdims=True)],
        "event": ak.any(passed, axis=1, keepdims=True),
    }
    assert ak.sum(ak.num(jets) == 0) > 100
    for name, mask in selections.items():
        mask = ak.drop_none(mask)
        each, flat = np.repeat(weights, ak.num(mask)), ak.to_numpy(ak.flatten(mask))
        row = total(results, name)
        assert (row.jets, row.passed) == (len(flat), flat.sum())
        assert row.efficiency == pytest.approx(each[flat].sum() / each.sum())
        assert row.sumw2 == pytest.approx((each[flat] ** 2).sum())
    assert results.record["datasets"]["qcd"]["sumw"] == pytest.approx(weights.sum())
    for name in ("pt", "eta", "rho", "C2", "qcd_vs_tau"):
        passing = results.histograms[name]["qcd", "all", sum, True]
        assert passing.value == pytest.approx(total(results).sumw)

    assert_same_histograms(processors.load_histograms(results.folder), results.histograms)
    rows = results.anomalies()
    assert rows.pt.to_list() == ak.flatten(jets.pt[passed]).to_list()
    assert rows.event.to_list() == qcd["event"][rows.entry].to_list()


def test_the_files_of_a_result(results):
    rows = csv_rows(results.folder / "efficiencies.csv")
    assert ",".join(rows[0]) == "dataset,selection,segment,jets,passed,efficiency,low,high"
    assert len(rows) == 7 * 3 * 10
    assert all(float(r["low"]) <= float(r["efficiency"]) <= float(r["high"]) for r in rows)
    assert record(results.folder)["chunks"] == {"planned": 7, "computed": 7, "reused": 0}
    assert record(results.folder)["complete"]

    loaded = processors.Results.load(results.folder)
    assert_same_histograms(loaded.histograms, results.histograms)
    assert loaded.histograms["segments"] == results.histograms["segments"]
    assert loaded.histograms["pt"].axes[2].edges == pytest.approx(
        results.histograms["pt"].axes[2].edges
    )
    with uproot.open(results.folder / "histograms.root") as file:
        plain = file["segments"].to_hist()["qcd/leading", "HC2", 1]
    assert plain == results.histograms["segments"]["qcd", "leading", "HC2", True]


@pytest.mark.parametrize("empty", ["file", "jets"])
def test_nothing_to_judge_is_ordinary(evaluate, qcd, empty):
    if empty == "file":
        qcd = {name: values[:0] for name, values in qcd.items()}
    results = evaluate(qcd | {"Jet_pt": qcd["Jet_pt"] * 0})
    assert results.record["complete"]
    assert total(results)[3:8] == (0, 0, 0, 0, 1)
    assert total(results, "event").jets == len(qcd["event"])
    assert len(results.anomalies()) == 0


def test_only_the_required_branches_are_required(evaluate, qcd):
    expected = total(evaluate(qcd))
    needed = ("Jet_", "Constituent_", "Track_pt", "Track_eta", "Track_phi")
    assert total(evaluate({k: v for k, v in qcd.items() if k.startswith(needed)})) == expected
    del qcd["Constituent_hadFraction"]
    with pytest.raises(InputError, match=r"in\.root: it lacks Constituent_hadFraction"):
        evaluate(qcd)


@pytest.mark.parametrize("bad", [np.nan, np.inf])
@pytest.mark.parametrize(
    "branch",
    [
        "Jet_pt",
        "Jet_eta",
        "Constituent_pt",
        "Constituent_phi",
        "Constituent_hadFraction",
        "Track_eta",
    ],
)
def test_a_non_finite_jet_is_counted_and_left_out(evaluate, qcd, branch, bad):
    clean = evaluate(qcd)
    entry = clean.anomalies()[clean.anomalies().n_tracks > 0].entry[0]
    qcd[branch] = qcd[branch] + np.where(np.arange(600) == entry, bad, 0).astype(np.float32)
    results = evaluate(qcd)
    counts = results.record["datasets"]["qcd"]
    assert entry not in results.anomalies().entry.to_list()
    assert counts["not_finite"] >= 1
    assert total(results).jets == counts["jets"] < total(clean).jets
    json.dumps(results.record, allow_nan=False)


def test_a_huge_jet_is_counted_and_left_out(evaluate, qcd):
    for name in [name for name in qcd if name.startswith("Constituent")]:
        qcd[name] = ak.Array([qcd[name][0, :1].to_list() * 2001, *qcd[name][1:].to_list()])
    assert evaluate(qcd).record["datasets"]["qcd"]["too_large"] == 1


def test_yields_follow_from_the_cross_section(evaluate, qcd, tmp_path):
    def yields(**options):
        results = evaluate(qcd | {"genWeight": np.full(600, 2.0)}, lumi=3, **options)
        rows = csv_rows(tmp_path / "out/yields.csv")
        (row,) = (r for r in rows if (r["selection"], r["segment"]) == ("event", "total"))
        return float(row["yield"]) / total(results, "event").efficiency

    assert yields(metadata={"xsec": "50.0"}) == pytest.approx(50 * 3000)
    assert yields(metadata={"xsec": 50, "sumw": 2400}) == pytest.approx(25 * 3000)
    runs = {"Runs": {"genEventSumw_": [6000.0, 6000.0]}}
    assert yields(metadata={"xsec": 50}, other_trees=runs) == pytest.approx(5 * 3000)


def test_a_golden_json_masks_collision_data_only(evaluate, qcd, tmp_path):
    golden = tmp_path / "golden.json"
    golden.write_text('{"7": [[20, 29], [1, 10], [5, 12]], "9": []}')
    qcd |= {"run": np.repeat([7, 8], 300), "luminosityBlock": np.tile(np.arange(1, 31), 20)}
    with pytest.raises(InputError, match="applies to no dataset"):
        evaluate(qcd, lumi_mask=golden)
    del qcd["genWeight"]
    assert total(evaluate(qcd, lumi_mask=golden), "event").jets == 220
    golden.write_text('{"7": [1, 10]}')
    with pytest.raises(InputError, match="not a golden JSON"):
        evaluate(qcd, lumi_mask=golden)


def test_selections_pick_events_or_jets(evaluate, qcd):
    by_event = evaluate(qcd, selection=lambda events, _: events.event % 2 == 0)
    assert total(by_event, "event").jets == ak.sum(qcd["event"] % 2 == 0)
    by_jet = evaluate(qcd, selection={"qcd": lambda _, jets: jets.pt > 90})
    hard = (qcd["Jet_pt"] > 90) & (abs(qcd["Jet_eta"]) < 2.5)
    assert (total(by_jet).jets, total(by_jet, "event").jets) == (ak.sum(hard), 600)
    for selection, message in [
        (lambda _, jets: jets.pt, "one boolean for each event"),
        (lambda events, _: events.Muon_pt, "raised"),
        ({"qdc": lambda *_: None}, "Did you mean 'qcd'"),
    ]:
        with pytest.raises(InputError, match=message):
            evaluate(qcd, selection=selection, running=processors.Running(skip_bad_files=True))


def test_the_distance_from_the_training_sample_is_stated(evaluate, qcd):
    usual = evaluate(qcd).record["datasets"]["qcd"]["conditions"]
    qcd["fixedGridRhoFastjetAll"] = qcd["fixedGridRhoFastjetAll"] + 20
    busy = evaluate(qcd, running=QUIET, extrapolate=True).record["datasets"]["qcd"]["conditions"]
    assert abs(usual["rho"]["shift"]) < 0.2 < 3 < busy["rho"]["shift"]
    assert abs(busy["n_constituents"]["shift"]) < 0.3


def test_a_name_stays_text(evaluate, qcd, tmp_path):
    name = r"=1+1 [/b] $\frac{$ <b>/τ"
    results = evaluate(qcd, name=name)
    assert csv_rows(tmp_path / "out/efficiencies.csv")[0]["dataset"] == f"'{name}"
    assert list(processors.load_histograms(results.folder)["segments"].axes[0]) == [name]
