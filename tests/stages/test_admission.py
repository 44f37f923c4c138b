"""A finder refuses datasets outside its conditions."""

import awkward as ak
import numpy as np
import pytest

import anomaly_processors as processors
from anomaly import Finder, InputError
from anomaly_processors.commands.inspect import inspect
from helpers import DEMO, QUIET, chunked, collection, jets_of, without, write_tree


def delphes(path, ecal_tower, rho=17.0, events=30):
    edges = [[1 - ecal_tower, 1, 1 - ecal_tower, 1], [0.913, 1, 0.913, 1]]
    branches = (
        collection(
            "Tower.", events, ET=[60.0, 30], Eta=0.99, Phi=0.99, Eem=[90.0, 0], Ehad=[0, 45.0]
        )
        | {"Tower.Edges": ak.to_regular(ak.Array([edges] * events), axis=2)}
        | collection("Track.", events, PT=20.0, Eta=1.0, Phi=1.0, Charge=1, D0=0.1, ErrorD0=0.0)
        | collection("Rho.", events, Rho=rho)
    )
    return write_tree(path, branches, "Delphes")


def test_another_detector_is_refused_also_after_a_skim(tmp_path):
    fine = delphes(tmp_path / "fine.root", 0.0174)
    processors.skim(fine, tmp_path / "skim", running=QUIET)
    for given in (fine, tmp_path / "skim"):
        with pytest.raises(InputError, match=r"ECAL towers measure 0\.0174 x 0\.0174, not 0\.087"):
            processors.evaluate("paper", given, tmp_path / "out", running=QUIET)
    with pytest.raises(InputError, match="ECAL towers"):
        Finder.load("paper").score(processors.read_jets(fine))
    assert len(processors.score("paper", delphes(tmp_path / "coarse.root", 0.087))) == 30


def test_the_refusal_names_a_finder_that_fits_and_inspect_agrees(tmp_path):
    path = delphes(tmp_path / "a.root", 0.087)
    with pytest.raises(InputError, match=r"no impact parameters.*ready finder `paper`") as refusal:
        processors.evaluate("extended", path, tmp_path / "out", running=QUIET)
    assert "--" not in str(refusal.value).partition("a.root")[2]
    ((_, facts, fault),) = inspect(path)
    assert (facts["ready finders that fit"], fault) == ("paper", None)
    assert "impact parameters" in facts["missing, but optional"]
    assert (
        next(inspect(DEMO / "test/qcd.root")).facts["ready finders that fit"] == "extended, paper"
    )

    stock = delphes(tmp_path / "stock.root", 0.0174, rho=0.0)
    with pytest.raises(InputError, match=r"ready finder `delphes-cms`"):
        processors.evaluate("extended", stock, tmp_path / "out", running=QUIET)


@pytest.mark.parametrize("rho", [0.0, 40.0])
@pytest.mark.parametrize("size", [600, 50])
def test_pileup_that_the_controls_do_not_cover(finder, qcd, tmp_path, rho, size):
    path = write_tree(tmp_path / "qcd.root", qcd | {"fixedGridRhoFastjetAll": np.full(600, rho)})
    with pytest.raises(InputError, match=rf"pile-up density is {rho}.*--extrapolate"):
        processors.evaluate(finder, path, tmp_path / "out", running=chunked(size))
    results = processors.evaluate(
        finder, path, tmp_path / "out", running=chunked(size), extrapolate=True
    )
    assert results.run.chunks.computed == 0
    assert "pile-up" in results.run.datasets["qcd"].outside[0]
    assert not any(check.holds for check in results.checks)


def test_jets_from_read_jets_carry_their_kind(finder, tmp_path):
    flow = collection("PFCands_", pt=90.0, eta=0.0, phi=1.0, pdgId=22, charge=0, puppiWeight=1.0)
    jets = jets_of(write_tree(tmp_path / "a.root", flow))
    for form in (jets, ak.flatten(jets), jets[jets.pt > 60], ak.with_field(jets, 1, "mine")):
        with pytest.raises(InputError, match=r"'particle flow'.*extrapolate=True"):
            finder.score(form)
    assert finder.score(jets, extrapolate=True).judged.to_list() == [[True]]


def test_a_file_without_rho_is_refused_by_a_finder_that_uses_it(qcd, tmp_path):
    path = write_tree(tmp_path / "a.root", without(qcd, "fixedGrid"))
    with pytest.raises(InputError, match="no rho"):
        processors.score("extended", path, extrapolate=True)
    with pytest.raises(InputError, match="no rho"):
        Finder.load("extended").score(jets_of(path))
