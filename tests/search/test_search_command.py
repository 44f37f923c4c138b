import json

import awkward as ak
import numpy as np
import pytest
import uproot

import anomaly_processors as processors
from anomaly import Finder, InputError
from anomaly.search.categories import WORKING_POINTS
from helpers import DEMO, QUIET, ROOT, anomaly, record, write_tree

QCD, CONTROLS = DEMO / "test/qcd.root", DEMO / "train.json"


def first_events(folder, name, events, **changes):
    with uproot.open(DEMO / f"test/{name}.root") as file:
        branches = file["Events"].arrays(entry_stop=events, how=dict)
    return write_tree(folder / f"{name}{events}.root", branches | changes)


def search(inputs, folder, finder="extended", **options):
    return processors.search(finder, inputs, folder / "out", **{"running": QUIET} | options)


def test_the_command_finds_a_hidden_signal_and_sets_its_limit(tmp_path):
    hidden = first_events(tmp_path, "dielectron", 150)
    signal = f"<b>..ee={DEMO / 'test/dielectron.root'}"
    command = ["search", "extended", QCD, hidden, "-o", tmp_path / "out"]
    done = anomaly(*command, "--signal", signal, "--lumi", "0.001", "--controls", CONTROLS)
    found = json.loads((tmp_path / "out/search.json").read_text())
    bump, limit = found["bump"], found["limits"]["<b>..ee"]
    assert bump["local_z"] > bump["global_z"] > 5
    assert bump["low"] < 125 < bump["high"] < 200
    assert bump["observed"] > 20 * bump["expected"]
    assert sum(bump["kinds"].values()) == bump["observed"]
    assert found["count"]["global_z"] > 5
    # At 1/pb, a cross section in pb is a number of events.
    assert limit["expected_pb"] < 150 < limit["observed_pb"]
    assert (tmp_path / "out" / limit["workspace"]).is_file()
    assert f"{bump['global_z']:.1f} sigma global" in done.stdout

    page = (tmp_path / "out/report.html").read_text()
    assert page.index("Bump hunt: an excess") < page.index("Closure holds") < page.index("<img")
    for expected in ("What the excess is", "<svg", "trigger", "&lt;b&gt;..ee", "dielectron150"):
        assert expected in page
    assert "<b>..ee" not in page


@pytest.mark.parametrize("finder", ["extended", "paper"])
def test_standard_peaks_raise_no_alarm(tmp_path, finder):
    peaks = [DEMO / f"test/{name}.root" for name in ("electron", "photon", "tau")]
    found = search([QCD, *peaks], tmp_path, finder, controls=CONTROLS)
    for test in (found.record["bump"], found.record["count"]):
        assert test["status"] == "ok"
        assert test["global_z"] < 2.5
    assert found.record["count"]["mix"]["qcd"] == pytest.approx(0.6, abs=0.1)


def sculpt(events, jets):
    """Drop most events with ordinary jets in a range of mass, as a faulty trigger might."""
    first, second = ak.unzip(ak.firsts(ak.combinations(jets, 2)))
    angles = np.cosh(first.eta - second.eta) - np.cos(first.phi - second.phi)
    inside = ak.fill_none(abs(np.sqrt(2 * first.pt * second.pt * angles) - 200) < 35, False)
    ordinary = ak.all(Finder.load("extended").score(jets).p_qcd > 0.15, axis=1)
    return ~(inside & ordinary) | (events.event % 20 == 0)


def test_nothing_is_claimed_if_closure_fails(tmp_path):
    bump = search(DEMO / "train/qcd.root", tmp_path, selection=sculpt).record["bump"]
    assert (bump["status"], bump["global_z"]) == ("closure fails", 0)
    assert bump["closure"][0]["low"] < 200 < bump["closure"][0]["high"]
    page = (tmp_path / "out/report.html").read_text()
    assert "nothing is claimed" in page
    assert "What the excess is" not in page


def test_every_jet_counts_once_and_the_working_points_hold(tmp_path, finder):
    copy = tmp_path / "copy.root"
    copy.write_bytes(QCD.read_bytes())
    data = search([QCD, copy], tmp_path, finder).analysis.data
    jets = processors.read_jets(QCD, finder.recipe.jets)
    assert data.all_jets[0].sum() == ak.sum(ak.num(jets))
    assert data.all_pairs[0].sum() == ak.sum(ak.num(jets) >= 2)
    passing = np.cumsum(data.tagged_jets[0].sum(axis=(0, 2))[::-1])[::-1]
    allowed = ak.sum(ak.num(jets)) * np.array([point.qcd for point in WORKING_POINTS])
    assert np.all(passing <= allowed + 3 * np.sqrt(allowed))
    assert passing[1] > allowed[1] / 4


def test_chunks_change_nothing_and_are_reused(tmp_path):
    inputs = [QCD, first_events(tmp_path, "diphoton", 300)]
    whole = search(inputs, tmp_path / "whole")
    running = processors.Running(progress=False, chunk_size=130)
    search(inputs, tmp_path, running=running)
    again = search(inputs, tmp_path, running=running, signals={"s": DEMO / "test/diphoton.root"})
    assert record(tmp_path / "out")["chunks"]["reused"] == 27
    assert again.record["bump"] == whole.record["bump"]
    ours, theirs = ([j.jet["entry"] for j in r.excesses["bump"].jets] for r in (again, whole))
    assert ours == theirs
    assert len(ours) > 4
    assert again.record["limits"]["s"]["expected_pb"] is None


def test_simulated_backgrounds_give_expected_limits_that_follow_the_normalisation(tmp_path):
    def limit(folder, generated):
        background = {"qcd": {"files": QCD, "metadata": {"xsec": 1e7}}}
        signal = {"s": {"files": DEMO / "test/dielectron.root", "metadata": {"sumw": generated}}}
        return search(background, tmp_path / folder, signals=signal, lumi=300).record["limits"]["s"]

    plain, filtered = limit("plain", 800), limit("filtered", 4000)
    assert plain["observed_pb"] is None
    assert "Bump hunt in the simulated" in next(tmp_path.glob("plain/**/report.html")).read_text()
    assert 10 * plain["expected_pb"] < plain["untagged_pb"]
    assert filtered["expected_pb"] == pytest.approx(5 * plain["expected_pb"], rel=1e-3)


@pytest.mark.parametrize("events", [0, 40])
def test_too_few_events_get_an_honest_answer(tmp_path, events):
    data, signal = first_events(tmp_path, "diphoton", events), DEMO / "test/ditau.root"
    found = search(data, tmp_path, controls=CONTROLS, signals=signal, lumi=1).record
    for part in (found["bump"], found["count"], found["limits"]["ditau"]):
        assert part["status"] == "too few events"
    assert found["bump"]["global_z"] == 0
    assert "too few events" in (tmp_path / "out/report.html").read_text()


def test_negative_weights_raise_no_alarm(tmp_path):
    weights = np.random.default_rng(2).choice(np.float32([-3, 3, 3, 3]), 3000)
    data = first_events(tmp_path, "qcd", 3000, genWeight=weights)
    found = search(data, tmp_path, controls=CONTROLS, signals=DEMO / "test/diphoton.root").record
    assert found["bump"]["status"] == "ok"
    assert max(found["bump"]["global_z"], found["count"]["global_z"]) < 2.5


@pytest.mark.parametrize(
    ("inputs", "options", "message"),
    [
        (QCD, {"controls": DEMO / "train/qcd.root"}, "lack electron, photon, tau"),
        (QCD, {"lumi": -1}, "luminosity must be above 0"),
        (QCD, {"systematic": 10}, "fraction from 0 to 1"),
        ({"signal:x": QCD}, {}, "Rename it"),
        (
            {"a": {"files": QCD, "metadata": {"xsec": 1}}, "b": DEMO / "test/tau.root"},
            {"lumi": 1},
            "'b' has no metadata.xsec",
        ),
        (
            {
                "a": {"files": QCD, "metadata": {"xsec": 1}},
                "b": {"files": DEMO / "test/tau.root", "metadata": {"isMC": False}},
            },
            {},
            "would be added to collision data",
        ),
    ],
)
def test_bad_input_is_refused(tmp_path, inputs, options, message):
    with pytest.raises(InputError, match=message):
        search(inputs, tmp_path, **options)


def test_a_finder_of_format_1_searches_too(tmp_path):
    finder = Finder.load(ROOT / "tests/data/released/extended.json")
    assert not finder.tightest_rates
    found = search([QCD, DEMO / "test/dielectron.root"], tmp_path, finder).record["bump"]
    assert found["global_z"] > 5
    assert found["low"] < 125 < found["high"]
