"""Delphes and CMS files, written here in their layouts, with each one's traps."""

import awkward as ak
import fsspec
import numpy as np
import pytest
import uproot

import anomaly_processors as processors
from anomaly import InputError, JetDefinition, Recipe
from helpers import (
    DEMO,
    QUIET,
    WHOLE_EVENTS,
    assert_same_histograms,
    collection,
    jets_of,
    total,
    write_rntuple,
    write_tree,
)

FLOW = JetDefinition(constituents="particle flow")


def skimmed(tmp_path, branches, tree="Events", definition=None, **options):
    path = write_tree(tmp_path / "in.root", branches, tree)
    processors.skim(path, tmp_path / "skim", definition, running=QUIET, overwrite=True, **options)
    with uproot.open(tmp_path / "skim/in.root") as file:
        return file["Events"].arrays().to_list()[0]


@pytest.fixture
def delphes():
    """A photon at eta = 1, whose ECAL and HCAL deposits are separate towers, and a muon."""
    return (
        collection(
            "Tower.",
            ET=[80.0, 20, 70],
            Eta=[1.0, 1, -1],
            Phi=[3.1, -3.1, 0],
            Eem=[123.0, 0, 0],
            Ehad=[0.0, 31, 0],
        )
        | collection(
            "Track.",
            PT=[9.0, 5, 3],
            Eta=1.0,
            Phi=3.1,
            Charge=1,
            Z=[10.0, 10.05, 30],
            D0=2.0,
            ErrorD0=0.0,
        )
        | collection("Jet.", PT=55.0, Eta=0.0, Phi=0.0, Mass=1.0)
        | collection("Event.", Number=7, Weight=-2.5)
    )


def test_delphes_towers_are_clustered_and_its_jets_ignored(delphes, tmp_path):
    event = skimmed(tmp_path, delphes, "Delphes")
    assert event["Jet_pt"] == pytest.approx([100], abs=0.1)
    assert sorted(event["Constituent_hadFraction"]) == [0, 1]
    assert (event["genWeight"], event["event"], event["fixedGridRhoFastjetAll"]) == (-2.5, 7, 0)
    assert event["Track_pt"] == [9, 5, 3]


def test_a_single_tower_is_a_jet(delphes, finder, tmp_path):
    delphes |= collection("Tower.", ET=80.0, Eta=1.0, Phi=0.0, Eem=123.0, Ehad=0.0)
    (score,) = finder.score(
        jets_of(write_tree(tmp_path / "a.root", delphes, "Delphes"), "Delphes")
    )[0]
    assert (score.judged, score.segment, score.lambda_j) == (True, "EC0", -6)


def test_delphes_impact_parameters_count_only_if_smeared(delphes, tmp_path):
    assert "Track_dxy" not in skimmed(tmp_path, delphes, "Delphes")
    delphes["Track.ErrorD0"] = delphes["Track.ErrorD0"] + 0.5
    event = skimmed(tmp_path, delphes, "Delphes")
    assert (event["Track_dxy"][0], event["Track_dxyErr"][0]) == pytest.approx((0.2, 0.05))


def test_delphes_pile_up(delphes, tmp_path):
    edges = ak.to_regular(ak.Array([[[-5.0, -2.5], [-2.5, 2.5], [2.5, 5]]]), axis=2)
    delphes |= collection("Rho.", Rho=[40.0, 10, 40])
    with pytest.raises(InputError, match="no Rho_Edges"):
        skimmed(tmp_path, delphes, "Delphes")
    delphes["Rho.Edges"] = edges
    event = skimmed(tmp_path, delphes, "Delphes")
    assert event["Jet_pt"] == pytest.approx([100 - 10 * np.pi * 0.16], abs=0.3)
    assert event["Track_pt"] == [9, 5]

    delphes |= collection("Vertex.", Z=[10.0, 30], Index=[4, 0])
    assert skimmed(tmp_path, delphes, "Delphes")["Track_pt"] == [3]
    delphes["Track.IsRecoPU"] = delphes["Track.Charge"] * 0
    assert skimmed(tmp_path, delphes, "Delphes")["Track_pt"] == [3]
    delphes |= collection("EFlowTrack.", PT=[9.0, 5, 3], Eta=1.0, Phi=3.1, IsRecoPU=[1, 0, 0])
    assert skimmed(tmp_path, delphes, "Delphes")["Track_pt"] == [5, 3]


def test_delphes_particle_flow(delphes, tmp_path):
    delphes |= (
        collection(
            "EFlowTrack.",
            PT=[30.0, 10, 7],
            Eta=0.0,
            Phi=1.0,
            PID=[211, -11, 211],
            IsRecoPU=[0, 0, 1],
        )
        | collection("EFlowPhoton.", ET=15.0, Eta=0.1, Phi=1.0)
        | collection("EFlowNeutralHadron.", ET=5.0, Eta=0.0, Phi=1.1)
    )
    event = skimmed(tmp_path, delphes, "Delphes", FLOW)
    found = zip(event["Constituent_pt"], event["Constituent_hadFraction"], strict=True)
    assert dict(found) == {30: 1, 10: 0, 15: 0, 5: 1}
    assert skimmed(tmp_path, delphes, "Delphes")["nConstituent"] == 2


def test_delphes_truth_is_the_last_copy_of_each_hard_particle(delphes, tmp_path):
    delphes |= collection(
        "Particle.",
        PID=[25, 22, 11, 11, 22, 111, 22],
        Status=[22, 1, 23, 1, 1, 2, 1],
        M1=[-1, 0, 0, 2, 2, -1, 5],
        PT=[1.0, 60, 50, 45, 5, 20, 19],
        Eta=0.0,
        Phi=0.0,
    )
    assert skimmed(tmp_path, delphes, "Delphes")["GenPart_pt"] == [1, 60, 45]


@pytest.fixture
def pfnano():
    """A jet of six linked candidates, and a charged one from pile-up that is not linked."""
    return (
        collection(
            "PFCands_",
            pt=[40.0, 20, 10, 6, 4, 3, 8],
            eta=0.5,
            phi=np.linspace(1, 1.1, 7),
            mass=-1e-4,
            pdgId=[211, 22, 130, -11, 1, 2, -211],
            charge=[1, 0, 0, 1, 0, 0, -1],
            puppiWeight=[1.0, 0, 1, 1, 1, 1, 0],
            pvAssocQuality=7,
            d0=[0.01, -1, -1, -1, -1, -1, 0.02],
            d0Err=0.002,
        )
        | collection("Jet_", pt=[20.0, 95], eta=0.5, phi=1.0, mass=5.0)
        | collection("JetPFCands_", jetIdx=[1, 1, 1, 1, 1, 1, 1], pFCandsIdx=[5, 4, 3, 2, 1, 0, -1])
        | {"Rho_fixedGridRhoFastjetAll": [12.0], "run": [1], "luminosityBlock": [2], "event": [3]}
    )


def test_pfnano_follows_the_links(pfnano, tmp_path):
    event = skimmed(tmp_path, pfnano)
    found = zip(event["Constituent_pt"], event["Constituent_hadFraction"], strict=True)
    assert dict(found) == {40: 1, 20: 0, 10: 1, 6: 0, 4: 1, 3: 0}
    assert (event["Jet_pt"], event["fixedGridRhoFastjetAll"]) == ([95], 12)
    assert event["Track_pt"] == [40, 6]
    assert event["Track_dxy"] == pytest.approx([0.01, np.nan], nan_ok=True)
    assert "genWeight" not in event


def test_pfnano_prefers_frompv_and_measured_hcal_fractions(pfnano, tmp_path):
    pfnano |= collection(
        "PFCands_", fromPV=[3, 3, 3, 1, 3, 3, 2], hcalFraction=[0, 0, 0.5, 0, 0, 0, 0]
    )
    event = skimmed(tmp_path, pfnano)
    assert event["Track_pt"] == [40, 8]
    assert event["Constituent_hadFraction"] == [0, 1, 0, 0.5, 0, 1]


def test_pfnano_without_links_is_clustered(pfnano, tmp_path):
    unlinked = {k: v for k, v in pfnano.items() if not k.startswith("JetPFCands")}
    event = skimmed(tmp_path, unlinked | {"Rho_fixedGridRhoFastjetCentralChargedPileUp": [4.0]})
    assert sorted(event["Constituent_pt"]) == [3, 4, 6, 10, 20, 40]
    # The density is that of what is clustered, whose median cell is empty here.
    assert event["fixedGridRhoFastjetAll"] == 0
    assert event["Jet_pt"] == pytest.approx([83], abs=0.1)


@pytest.mark.parametrize("link", ["JetPFCands_jetIdx", "JetPFCands_pFCandsIdx"])
def test_links_that_point_nowhere_are_refused(pfnano, tmp_path, link):
    with pytest.raises(InputError, match=f"{link} points past the end"):
        skimmed(tmp_path, pfnano | {link: pfnano[link] + 2})


@pytest.mark.parametrize(
    ("tree", "prefixes", "message"),
    [
        ("Events", ["Jet_"], "no constituents.*PFNano"),
        ("Events", ["Jet_", "PFCand_"], "AK8.*PFNano"),
        ("Events", ["ScoutingRho_"], "scouting.*no jet constituents"),
        ("Delphes", ["Jet."], "no Tower and Track.*TreeWriter"),
    ],
)
def test_files_without_constituents_say_how_to_get_them(tmp_path, tree, prefixes, message):
    branches = {}
    for prefix in prefixes:
        branches |= collection(prefix, **{"PT" if "." in prefix else "pt": 60.0})
    with pytest.raises(InputError, match=f"in.root: .*{message}"):
        skimmed(tmp_path, branches, tree)
    assert not (tmp_path / "skim").exists()


def test_files_without_events(tmp_path):
    uproot.recreate(tmp_path / "aborted.root").close()
    (tmp_path / "cut.root").write_bytes((DEMO / "test/tau.root").read_bytes()[:-50])
    for name, message in [
        ("aborted", "no tree"),
        ("cut", "cut short|cannot read"),
        ("no", "no such"),
    ]:
        with pytest.raises(InputError, match=message):
            processors.skim(tmp_path / f"{name}.root", tmp_path / "out", running=QUIET)


def test_a_mapping_serves_a_fork(pfnano, tmp_path):
    renamed = {name.replace("JetPFCands", "MyLinks"): values for name, values in pfnano.items()}
    mapping = tmp_path / "fork.toml"
    mapping.write_text(
        'extends = "pfnano"\n'
        '[jets]\nlink_jet = "MyLinks_jetIdx"\nlink_deposit = "MyLinks_pFCandsIdx"'
    )
    assert skimmed(tmp_path, renamed, layout=mapping)["Jet_pt"] == [95]


def test_a_finder_refuses_another_kind(finder, pfnano, tmp_path):
    with pytest.raises(InputError, match=r"'particle flow', but .* 'towers'"):
        processors.evaluate(finder, write_tree(tmp_path / "a.root", pfnano), tmp_path / "out")
    for changes, message in [({"radius": 0.8}, "radius = 0.8"), ({"min_pt": 70}, "skimmed to")]:
        processors.skim(WHOLE_EVENTS, tmp_path / "skim", JetDefinition(**changes), overwrite=True)
        with pytest.raises(InputError, match=message):
            processors.evaluate(finder, tmp_path / "skim", tmp_path / "out")
    wide = Recipe.load("paper").changed({"jets": {"radius": 0.8}})
    with pytest.raises(InputError, match=r"radius = 0\.4"):
        processors.train(DEMO / "train.json", tmp_path / "f.json", wide)


@pytest.mark.parametrize("form", ["rntuple", "parquet", "url"])
def test_every_format_gives_the_same(finder, qcd, tmp_path, form):
    source = write_tree(tmp_path / "a.root", qcd)
    path = str(tmp_path / "b.root")
    if form == "rntuple":
        write_rntuple(path, qcd, cluster=200)
    elif form == "parquet":
        path = str(tmp_path / "b.parquet")
        ak.to_parquet(ak.zip(qcd, depth_limit=1), path, row_group_size=200, extensionarray=False)
    else:
        path = "memory://somewhere/b.root"
        fsspec.filesystem("memory").pipe_file(path, source.read_bytes())
    chunked = processors.Running(chunk_size=250, progress=False)
    ours, theirs = (
        processors.evaluate(finder, f"qcd={each}", tmp_path / name, running=chunked)
        for name, each in [("ours", path), ("theirs", source)]
    )
    assert_same_histograms(ours.histograms, theirs.histograms)


@pytest.mark.parametrize("source", [WHOLE_EVENTS, DEMO / "test/ditau.root"])
def test_a_skim_evaluates_exactly_as_its_source(finder, tmp_path, source):
    fileset = {"my/sample": {"files": [source], "metadata": {"xsec": 3.0}}}
    processors.skim(fileset, tmp_path / "skim", running=processors.Running(chunk_size=50))
    ours, theirs = (
        processors.evaluate(finder, each, tmp_path / name, running=QUIET)
        for name, each in [("ours", tmp_path / "skim"), ("theirs", fileset)]
    )
    assert_same_histograms(ours.histograms, theirs.histograms)
    assert ours.scales == pytest.approx(theirs.scales)
    assert total(ours).jets > 50


def test_a_skim_keeps_the_weight_of_events_that_it_drops(finder, qcd, tmp_path):
    path = write_tree(tmp_path / "a.root", qcd)
    processors.skim(path, tmp_path / "skim", selection=lambda _, jets: ak.num(jets) > 1)
    counts = processors.evaluate(finder, tmp_path / "skim", tmp_path / "out").record["datasets"][
        "a"
    ]
    assert counts["events"] == counts["sumw"] < counts["generated_sumw"] == 600
