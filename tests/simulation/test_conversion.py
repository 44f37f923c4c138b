"""From a Delphes file to a native one, on events that the test writes."""

import io

import awkward as ak
import numpy as np
import pytest
import uproot

from anomaly.jets.arrays import Detector
from anomaly_processors.layouts.stamp import read_stamp
from anomaly_processors.simulation.conversion import convert
from anomaly_processors.simulation.detectors import DetectorSetup
from anomaly_processors.simulation.generation import Generated
from anomaly_processors.simulation.samples import Filter, Sample
from helpers import write_tree

EVENTS = 600
# In every third event, the second photon misses the jet.
TOGETHER = np.arange(EVENTS) % 3 > 0


@pytest.fixture(scope="module")
def delphes_file(tmp_path_factory):
    """Events of one jet of 80 GeV with two photons, a prompt track and one born at 70 cm."""
    collections = {
        "Event": {"Number": [0], "Weight": [2.0]},
        "Weight": {"Weight": [2.0, 7.0]},
        "Tower": {"ET": [50.0, 30], "Eta": [0.0, 0.1], "Phi": [1.0, 1], "Eem": [50.0, 0]},
        "Track": {"PT": [5.0, 6], "Eta": [0.0, 0], "Phi": [1.0, 1], "Charge": [1, -1]},
        "Particle": {"PT": [50.0, 30], "Phi": [1.0, 1], "PID": [22, 22], "Status": [23, 23]},
    }
    collections["Tower"] |= {"Ehad": [0.0, 30]}
    collections["Track"] |= {"X": [0.0, 700], "Y": [0.0, 0], "D0": [0.5, 0], "ErrorD0": [0.0, 0]}
    collections["Particle"] |= {"M1": [-1, -1], "X": [0.0, 0], "Y": [0.0, 0]}
    branches = {
        f"{name}.{leaf}": ak.Array([values] * EVENTS)
        for name, leaves in collections.items()
        for leaf, values in leaves.items()
    }
    branches["Particle.Eta"] = ak.Array([[0.0, 0.1 if near else 2.0] for near in TOGETHER])
    return write_tree(tmp_path_factory.mktemp("delphes") / "delphes.root", branches, "Delphes")


def converted(path, detector, nominal_weight=0, **kept_by):
    setup = DetectorSetup(Detector(name=detector), "", "towers")
    sample = Sample("signal", "", Filter(**kept_by), physical=False)
    summary = convert(Generated(path, 17, EVENTS, nominal_weight=nominal_weight), setup, sample, 3)
    return summary.sums, uproot.open(io.BytesIO(summary.files[0]))


def test_what_the_filter_drops_is_recorded(delphes_file):
    sums, file = converted(delphes_file, "delphes-cms", prongs=2)
    events = file["Events"].arrays()
    assert events.event.to_list() == list(1 + np.flatnonzero(TOGETHER))
    assert set(events.luminosityBlock.to_list()) == {17}
    assert events.Jet_pt[:, 0].to_numpy() == pytest.approx(80, abs=0.01)
    assert (sums["events"], sums["kept_events"], sums["generated_sumw"]) == (600, 400, 1200)
    assert file["Runs"].arrays().to_list() == [{"genEventSumw": 1200, "genEventCount": 600}]
    stamp = read_stamp(file["Events"].title)
    assert (stamp.jets.detector.name, stamp.source["filter"]["prongs"]) == ("delphes-cms", 2)


@pytest.mark.parametrize(
    ("kept_by", "kept"),
    [({"prongs": None}, 600), ({"of": [22]}, 600), ({"of": [11]}, 0), ({"born_beyond": 5}, 0)],
)
def test_filters(delphes_file, kept_by, kept):
    assert converted(delphes_file, "delphes-cms", **kept_by)[1]["Events"].num_entries == kept


def test_the_nominal_weight_is_the_events_weight(delphes_file):
    sums, file = converted(delphes_file, "delphes-cms", nominal_weight=1)
    assert set(file["Events/genWeight"].array().to_list()) == {7}
    assert sums["generated_sumw"] == file["Runs/genEventSumw"].array()[0] == 7 * EVENTS


def test_a_card_keeps_its_own_tracks(delphes_file):
    events = converted(delphes_file, "delphes-cms")[1]["Events"].arrays()
    assert events.Track_pt.to_list() == [[5, 6]] * EVENTS
    assert "Track_dxy" not in events.fields


def test_the_papers_detector_converts_photons_and_smears_impact_parameters(delphes_file):
    events = converted(delphes_file, "paper")[1]["Events"].arrays()
    pt, dxy, error = (ak.flatten(events[f"Track_{k}"]).to_numpy() for k in ("pt", "dxy", "dxyErr"))
    assert (np.sum(pt == 5), np.sum(pt == 6)) == (EVENTS, 0)
    assert np.sum(pt >= 30) / (2 * EVENTS) == pytest.approx(0.2, abs=0.04)
    assert error[pt == 5] == pytest.approx(np.hypot(15e-4, 14e-4))
    pulls = (dxy - np.where(pt == 5, 0.05, 0)) / error
    assert (pulls.mean(), pulls.std()) == pytest.approx((0, 1), abs=0.12)
