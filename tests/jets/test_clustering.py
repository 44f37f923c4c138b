"""Whole events against plain FastJet, and against the jets that Delphes made of them."""

import awkward as ak
import fastjet
import numpy as np
import pytest
import uproot

from anomaly import JetDefinition
from anomaly.jets.arrays import Ragged
from anomaly.jets.clustering import find_jets
from anomaly.jets.pileup import Density
from helpers import WHOLE_EVENTS, jets_of, write_tree

ALGORITHMS = {
    "anti-kt": fastjet.antikt_algorithm,
    "kt": fastjet.kt_algorithm,
    "cambridge": fastjet.cambridge_algorithm,
}


@pytest.fixture
def events():
    with uproot.open(WHOLE_EVENTS) as file:
        return file["Events"].arrays(how=dict)


def towers(events, entry):
    columns = (events[f"Tower_{name}"][entry].to_list() for name in ("pt", "eta", "phi"))
    return [fastjet.PtYPhiM(*each, 0.0) for each in zip(*columns, strict=True)]


def members(jet):
    return tuple(sorted(np.float32(each.pt()) for each in jet.constituents()))


@pytest.mark.parametrize(
    "changes",
    [
        {},
        {"min_pt": 30},
        {"radius": 0.8},
        {"max_eta": 4.5},
        {"algorithm": "kt"},
        {"algorithm": "cambridge"},
    ],
)
def test_jets_are_those_of_clustering_the_whole_event(events, changes):
    wanted = JetDefinition(**changes)
    ours = jets_of(WHOLE_EVENTS, definition=wanted)
    plain = fastjet.JetDefinition(ALGORITHMS[wanted.algorithm], wanted.radius)
    assert ak.count(ours.pt) > 40
    for entry, found in enumerate(ours.constituents.pt.to_list()):
        history = fastjet.ClusterSequence(towers(events, entry), plain)
        jets = history.inclusive_jets(wanted.min_pt)
        most_pileup = 2 * np.pi * wanted.radius**2 * events["fixedGridRhoFastjetAll"][entry]
        certain = [
            jet
            for jet in jets
            if jet.pt() > wanted.min_pt + most_pileup and abs(jet.eta()) < wanted.max_eta - 0.1
        ]
        found = {tuple(sorted(np.float32(each))) for each in found}
        assert {*map(members, certain)} <= found <= {*map(members, jets)}


def test_subtracted_jets_are_those_of_delphes(events):
    ours = jets_of(WHOLE_EVENTS)
    theirs = ak.zip({name: events[f"DelphesJet_{name}"] for name in ("pt", "eta", "phi")})
    clear = theirs[(theirs.pt > 51.5) & (abs(theirs.eta) < 2.48)]
    a, b = ak.unzip(ak.cartesian([clear, ours], nested=True))
    same = (abs(a.eta - b.eta) < 0.03) & (np.cos(a.phi - b.phi) > 0.999) & (abs(a.pt - b.pt) < 1.5)
    assert ak.count(clear.pt) > 50
    assert ak.mean(ak.any(same, axis=-1)) > 0.95


@pytest.mark.parametrize("algorithm", ALGORITHMS)
def test_areas_are_near_fastjets_active_ones(events, algorithm):
    definition, differences = JetDefinition(algorithm=algorithm), []
    ghosts = fastjet.AreaDefinition(fastjet.active_area, fastjet.GhostedAreaSpec(3.5))
    for entry in range(15):
        columns = {k: events[f"Tower_{k}"][entry] for k in ("pt", "eta", "phi")}
        deposits = Ragged.from_counts([len(columns["pt"])], **columns)
        raw, less = (
            find_jets(deposits, Density.uniform(np.array([r])), definition) for r in (0, 1.0)
        )
        plain = fastjet.JetDefinition(ALGORITHMS[algorithm], 0.4)
        history = fastjet.ClusterSequenceArea(towers(events, entry), plain, ghosts)
        for jet in (jet for jet in history.inclusive_jets(55) if abs(jet.eta()) < 2.5):
            area = (
                raw.pt[np.abs(raw.pt - jet.pt()).argmin()]
                - less.pt[np.abs(less.pt - jet.pt() + 0.5).argmin()]
            )
            differences.append(area - jet.area_4vector().pt())
    assert abs(np.mean(differences)) < 0.06
    assert np.std(differences) < 0.12


def test_without_rho_a_grid_median_is_taken(events, tmp_path):
    del events["fixedGridRhoFastjetAll"]
    ours = jets_of(write_tree(tmp_path / "a.root", events))
    entry = int(ak.argmax(ak.num(ours)))
    estimator = fastjet.GridMedianBackgroundEstimator(2.5, 0.55)
    estimator.set_particles(towers(events, entry))
    assert ours.rho[entry, 0] == pytest.approx(estimator.rho(), rel=1e-5)


@pytest.mark.parametrize("branch", ["Tower_pt", "Tower_phi", "fixedGridRhoFastjetAll"])
def test_a_nan_does_not_vanish(events, finder, tmp_path, branch):
    clean = jets_of(WHOLE_EVENTS)
    entry = int(ak.argmax(ak.num(clean)))
    spoilt = np.arange(len(clean)) == entry
    if branch.startswith("Tower"):
        spoilt = spoilt & (events["Tower_pt"] == ak.max(clean.constituents.pt[entry, 0]))
    events[branch] = ak.where(spoilt, np.float32(np.nan), events[branch])
    jets = jets_of(write_tree(tmp_path / "a.root", events))
    assert not finder.score(jets).judged[entry, 0]
    others = np.arange(len(clean)) != entry
    assert jets.pt[others].to_list() == clean.pt[others].to_list()
