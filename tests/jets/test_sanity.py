"""Input that cannot be right is refused on every path, and input that is merely odd is not."""

import awkward as ak
import numpy as np
import pytest

import anomaly_processors as processors
from anomaly import Finder, InputError, online
from helpers import (
    DEMO,
    WHOLE_EVENTS,
    anomaly,
    branches_of,
    chunked,
    in_runner,
    jets_of,
    nano_events,
    sliced,
    write_tree,
)


def scaled(factor, *names):
    return lambda b: {name: b[name] * np.float32(factor) for name in names}


def resorted(b):
    return {name: b[name][:, ::-1] for name in ("Jet_pt", "Jet_eta", "Jet_phi", "Jet_mass")}


FAULTS = {
    "constituents in MeV": (scaled(1000, "Constituent_pt"), "Constituent_pt.*MeV"),
    "jets in MeV": (scaled(1000, "Jet_pt"), "Jet_pt.*MeV"),
    "all in MeV": (scaled(1000, "Jet_pt", "Constituent_pt", "Track_pt"), "Jet_pt.*MeV"),
    "tracks in MeV": (scaled(1000, "Track_pt"), "Track_pt.*MeV"),
    "rho in MeV": (scaled(1000, "fixedGridRhoFastjetAll"), "fixedGridRho.*MeV"),
    "unknown fraction": (
        lambda b: {"Constituent_hadFraction": b["Constituent_hadFraction"] * 0 - 1},
        "Constituent_hadFraction",
    ),
    "percent": (scaled(100, "Constituent_hadFraction"), "Constituent_hadFraction.*Percent"),
    "no HCAL": (scaled(0, "Constituent_hadFraction"), "energy in the HCAL"),
    "degrees": (scaled(57.3, "Jet_phi", "Constituent_phi", "Track_phi"), "Degrees"),
    "tracks in degrees": (scaled(57.3, "Track_phi"), "Track_phi.*radians"),
    "signed pT": (lambda b: {"Track_pt": b["Track_pt"] * b["Track_charge"]}, "negative pT"),
    "re-sorted": (resorted, "point away.*Constituent_jetIdx"),
    "no links": (lambda b: {"Constituent_jetIdx": b["Constituent_jetIdx"] * 0 - 1}, "add up"),
    "all NaN": (scaled(np.nan, "Constituent_eta"), "not finite"),
    "no tracks": (
        lambda b: {k: v[:, :0] for k, v in b.items() if "Track_" in k},
        "no track at all",
    ),
    "dxy in mm": (scaled(10, "Track_dxy"), "Track_dxy, Track_dxyErr.*mm"),
    "error in mm": (scaled(10, "Track_dxyErr"), "Track_dxy, Track_dxyErr.*mm"),
}


@pytest.mark.parametrize(("change", "message"), FAULTS.values(), ids=FAULTS)
def test_a_file_that_is_wrong_throughout_is_refused(qcd, tmp_path, change, message):
    path, finder = write_tree(tmp_path / "wrong.root", qcd | change(qcd)), Finder.load("extended")
    refusals = set()
    for size in (600, 70):
        with pytest.raises(InputError, match=rf"wrong\.root: .*{message}") as refusal:
            processors.evaluate(finder, path, tmp_path / "out", running=chunked(size))
        refusals.add(str(refusal.value))
    assert len(refusals) == 1
    assert not (tmp_path / "out/anomalies.parquet").exists()
    with pytest.raises(InputError, match=message):
        finder.score(jets_of(path))


@pytest.mark.filterwarnings("ignore::RuntimeWarning:coffea")
def test_every_command_and_processor_refuses(finder, finder_path, qcd, tmp_path):
    path = write_tree(tmp_path / "qcd.root", qcd | scaled(1000, "Constituent_pt")(qcd))
    assert "MeV?" in anomaly("evaluate", finder_path, path, "-o", tmp_path / "o", status=2).stderr
    assert "MeV?" in anomaly("inspect", path, status=2).stderr
    controls = processors.load_fileset(DEMO / "train.json") | {"qcd": [path]}
    fileset = {"qcd": {"files": {str(path): "Events"}}}
    for call in (
        lambda: processors.skim(path, tmp_path / "skim"),
        lambda: processors.train(controls, tmp_path / "f.json", "paper"),
        lambda: processors.score(finder, path),
        lambda: processors.tag(nano_events(path), finder),
        lambda: processors.EvaluationProcessor(finder).process(nano_events(path)),
        lambda: in_runner(fileset, processors.VariablesProcessor(), chunksize=100),
    ):
        with pytest.raises(InputError, match="MeV"):
            call()


def test_arrays_and_single_events_are_refused_too(finder, real_jets):
    parts = ak.with_field(real_jets.constituents, real_jets.constituents.pt * 1000, "pt")
    with pytest.raises(InputError, match=r"constituents\.pt.*MeV"):
        finder.score(ak.with_field(real_jets, parts, "constituents"))
    jet = {"pt": [90.0], "eta": [0.0], "phi": [1.0]}
    tower = jet | {"hadFraction": [0.0], "jetIdx": [0]}
    online.decide_jets(finder, jet, tower, jet)
    for arguments, message in [
        ((jet, tower | {"pt": [9e4]}, jet), "MeV"),
        ((jet, tower, jet | {"pt": [9e4]}), "MeV"),
        ((jet, tower | {"hadFraction": [-1]}, jet), "hadronic fraction"),
        ((jet, jet, jet), "need the column 'hadFraction'"),
    ]:
        with pytest.raises(InputError, match=message):
            online.decide_jets(finder, *arguments)
    with pytest.raises(InputError, match="MeV"):
        online.decide_event(finder, tower | {"pt": [9e4]}, jet)


def test_whole_events_in_mev_are_refused(finder, tmp_path):
    events = sliced(branches_of(WHOLE_EVENTS), slice(5))
    path = write_tree(tmp_path / "a.root", events | scaled(1000, "Tower_pt", "Track_pt")(events))
    with pytest.raises(InputError, match=r"Tower_pt.*MeV"):
        processors.score(finder, path)


@pytest.mark.parametrize("size", [600, 7])
def test_rare_faulty_jets_are_left_out_and_counted(finder, qcd, tmp_path, size):
    factor = np.where(np.isin(np.arange(600), [3, 4, 300]), 1000, 1).astype(np.float32)
    path = write_tree(tmp_path / "a.root", qcd | {"Constituent_pt": qcd["Constituent_pt"] * factor})
    results = processors.evaluate(finder, path, tmp_path / "out", running=chunked(size))
    spoilt = ak.sum(abs(qcd["Jet_eta"][factor > 1]) < 2.5)
    counts = results.run.datasets["a"]
    assert (counts.unphysical, counts.not_finite) == (spoilt, 0)
    assert not {3, 4, 300} & set(results.anomalies().entry.to_list())
    assert ak.sum(~finder.score(jets_of(path)).judged) == spoilt


def test_being_odd_is_no_fault(qcd, tmp_path):
    track, jet = ak.unzip(
        ak.cartesian(
            [ak.zip({"eta": qcd[f"{c}_eta"], "phi": qcd[f"{c}_phi"]}) for c in ("Track", "Jet")],
            nested=True,
        )
    )
    inside = ak.any((jet.eta - track.eta) ** 2 + 2 - 2 * np.cos(jet.phi - track.phi) < 0.16, axis=2)
    odd = {
        "trackless": {k: v[~inside] for k, v in qcd.items() if k.startswith("Track_")},
        "displaced": {"Track_dxy": qcd["Track_dxy"] * ak.where(inside, 100, 1)},
        "hard": scaled(15, "Jet_pt", "Constituent_pt", "Track_pt")(qcd),
    }
    files = [write_tree(tmp_path / f"{name}.root", qcd | change) for name, change in odd.items()]
    files += [write_tree(tmp_path / f"{n}.root", sliced(qcd, slice(n, n + 1))) for n in range(12)]
    jets = processors.score("extended", files, running=chunked(600))
    assert jets.judged.all()
    assert jets[jets.dataset == "displaced"].anomalous.mean() > 0.5
