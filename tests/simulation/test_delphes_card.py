"""What is made of a Delphes card's settings. The real programs' tests run the result."""

import pytest

from anomaly import InputError
from anomaly_processors.simulation.delphes_card import DelphesCard, inline_sources

MODULES = {
    "Propagator": ("ParticlePropagator", "Delphes/stableParticles"),
    "TrackMerger": ("Merger", "Propagator/chargedHadrons"),
    "HCal": ("SimpleCalorimeter", "Propagator/stableParticles TrackMerger/tracks"),
    "Calorimeter": ("Merger", "HCal/towers"),
    "Marker": ("TrackPileUpSubtractor", "HCal/eflowTracks eflowTracks"),
    "Rho": ("FastJetFinder", "HCal/towers"),
    "Jets": ("FastJetFinder", "HCal/towers"),
    "BTagging": ("BTagging", "Jets/jets"),
    "Unique": ("UniqueObjectFinder", "HCal/eflowTracks electrons Jets/jets jets"),
    "Sum": ("Merger", "Unique/jets"),
    "Writer": ("TreeWriter", ""),
}
WRITTEN = "Unique/jets Jet Jet Unique/electrons Electron Electron Rho/rho Rho Rho"


def card(*changes):
    lines = ["\tExecutionPath\t" + " ".join(name for name in MODULES if name != "Calorimeter")]
    for name, (kind, inputs) in MODULES.items():
        lines += [f"{name}\tModuleType\t{kind}", f"{name}\tInputArray\t{inputs}"]
    outputs = {"TrackMerger": "tracks", "Calorimeter": "towers", "HCal": "eflowTracks"}
    lines += [f"{name}\tOutputArray\t{output}" for name, output in outputs.items()]
    return DelphesCard.parse("my.tcl", "\n".join([*lines, f"Writer\tBranch\t{WRITTEN}", *changes]))


def test_jets_are_not_made_and_missing_branches_are_added():
    lines = card().changes("towers").splitlines()
    path = "VisibleParticles Propagator TrackMerger HCal Marker Rho Unique Calorimeter Writer"
    assert f"set ExecutionPath {{{path}}}" in lines
    assert "set Unique::InputArray {HCal/eflowTracks electrons}" in lines
    assert "set Propagator::InputArray {VisibleParticles/particles}" in lines
    branches = {"Particle", "Tower", "Track", "EFlowTrack", "Rho", "Electron"}
    assert card().branches("towers").keys() == branches


def test_only_the_detector_decides_the_fingerprint():
    same = card("Jets\tParameterR\t0.8", "Writer\tBranch\t", "Propagator\tMeanPileUp\t3")
    assert card().fingerprint() == same.fingerprint() != card("Propagator\tBz\t2").fingerprint()


def test_a_card_that_cannot_serve_is_refused():
    with pytest.raises(InputError, match="need the branch EFlowPhoton"):
        card().changes("particle flow")
    with pytest.raises(InputError, match="names ECal, which is no module"):
        card("\tExecutionPath\tECal Writer")
    with pytest.raises(InputError, match="runs no TreeWriter"):
        card("\tExecutionPath\tHCal")


def test_sourced_files_travel_with_the_card(tmp_path):
    (tmp_path / "a.tcl").write_text("set a 1\n  source b.tcl")
    (tmp_path / "b.tcl").write_text("set b 2")
    text = inline_sources("source a.tcl\n# source a.tcl\nsource stock.tcl", tmp_path)
    assert text == "set a 1\nset b 2\n# source a.tcl\nsource stock.tcl"
    (tmp_path / "b.tcl").write_text("source a.tcl")
    with pytest.raises(InputError, match="sources itself"):
        inline_sources("source a.tcl", tmp_path)
