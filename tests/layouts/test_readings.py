"""What older and rarer writers mean by their branches."""

import awkward as ak
import numpy as np
import pytest
import uproot

import anomaly_processors as processors
from anomaly import InputError, JetDefinition
from helpers import QUIET, chunked, collection, jets_of, total, write_tree

TOWER = collection("Tower.", ET=90.0, Eta=1.0, Phi=1.0, Eem=10.0, Ehad=129.0)
TRACK = collection("Track.", PT=20.0, Eta=1.0, Phi=1.0)
PILEUP = collection("Rho.", Rho=10.0) | collection("Vertex.", Z=20.0, Index=0)


@pytest.fixture
def read(tmp_path):
    def first_event(branches, tree="Delphes", **options):
        return processors.read_jets(write_tree(tmp_path / "a.root", branches, tree), **options)[0]

    return first_event


def candidates(prefix, **more):
    fields = {"pt": 30.0, "eta": [0, 0.05, 0.1], "phi": 1.0, "pdgId": 211, "charge": 1}
    return collection(prefix, **fields | {"puppiWeight": 1.0} | more)


JET = collection("Jet_", pt=90.0, eta=0.05, phi=1.0, mass=4.0)
LINKS = collection("JetPFCands_", jetIdx=0, pFCandsIdx=[0, 1, 2])


def test_particles_without_momentum_are_dropped(read):
    (jet,) = read(
        collection("EFlowTrack.", PT=[80.0, 0], Eta=[0.5, 999.9], Phi=[1.0, 0], PID=211, Charge=1)
        | collection("EFlowPhoton.", ET=[19.0, 0], Eta=[0.5, -999.9], Phi=1.0)
        | collection("EFlowNeutralHadron.", ET=0.0, Eta=999.9, Phi=0.0)
    )
    assert (jet.pt, jet.tracks.pt.to_list()) == (pytest.approx(99), [80])
    (jet,) = read(candidates("PFCands_", pt=[45.0, 45, 0]) | JET | LINKS, "Events")
    assert (jet.constituents.pt.to_list(), jet.tracks.pt.to_list()) == ([45, 45], [45, 45])


@pytest.mark.parametrize(
    "telling", [{"DZ": [20.3, -35.0]}, {"IsPU": [0, 1], "DZ": [29.0, 20.0]}, {"IsPU": [0, 1]}]
)
@pytest.mark.parametrize("name", ["Track.", "EFlowTrack."])
def test_a_tau_keeps_the_track_that_is_born_off_the_vertex(read, name, telling):
    tracks = collection(name, PT=[80.0, 3], Eta=1.0, Phi=1.0, Z=[23.0, -35], **telling)
    assert read(TOWER | PILEUP | tracks).tracks.pt.to_list() == [[80]]


def test_ranges_of_rho_in_absolute_eta(read):
    towers = collection("Tower.", ET=100.0, Eta=[1.0, -1], Phi=[0.5, -2.5], Eem=50.0, Ehad=50.0)
    edges = ak.to_regular(ak.Array([[[0, 2.5], [2.5, 5]]]), axis=2)
    jets = read(towers | TRACK | collection("Rho.", Rho=[40.0, 10]) | {"Rho.Edges": edges})
    assert jets.pt.to_list() == pytest.approx([80.5, 80.5], abs=0.1)


def test_an_hcal_fraction_of_zero_counts_where_it_was_measured(read):
    fractions = {"hcalFraction": [0, 0.25, 0], "caloFraction": [0.9, 0.9, 0]}
    (jet,) = read(candidates("PFCands_", **fractions) | JET | LINKS, "Events")
    assert jet.constituents.hadFraction.to_list() == [0, 0.25, 1]


def test_links_with_gaps_are_refused(read):
    gaps = collection("JetPFCands_", jetIdx=0, pFCandsIdx=[0, 1]) | {"Jet_nConstituents": [[3]]}
    with pytest.raises(InputError, match=r"lack some of their constituents.*Jet_nConstituents"):
        read(candidates("PFCands_") | JET | gaps, "Events")


def test_rho_is_the_files_with_links_and_the_candidates_own_without(read):
    rho = {"fixedGridRhoFastjetAll": [18.0], "fixedGridRhoFastjetCentralChargedPileUp": [12.0]}
    assert read(candidates("PFCands_") | JET | LINKS | rho, "Events").rho.to_list() == [18]
    # A neutral candidate of 1 GeV in each cell of the grid, and charged pile-up beside it.
    eta, phi = np.meshgrid((np.arange(9) - 4) * 5 / 9, (np.arange(11) + 0.5) * 2 * np.pi / 11)
    pileup = {"pt": [1.0] * 99 + [2.0] * 99 + [90.0], "charge": [0] * 99 + [1] * 99 + [0]}
    places = {k: [*v.ravel(), *v.ravel(), 0.1] for k, v in {"eta": eta, "phi": phi}.items()}
    jets = read(candidates("PFCands_", **pileup, **places, puppiWeight=0.0) | rho, "Events")
    assert jets.rho.to_list() == pytest.approx([99 / (5 * 2 * np.pi)])


def test_a_dataset_has_one_layout(tmp_path):
    linked = write_tree(tmp_path / "linked.root", candidates("PFCands_") | JET | LINKS)
    odd = write_tree(tmp_path / "odd.root", candidates("PFCands_") | JET)
    with pytest.raises(InputError, match=r"odd\.root differs .* pfnano-events, not pfnano"):
        processors.skim([f"d={linked}", f"d={odd}"], tmp_path / "out", running=QUIET)


def test_particle_flow_candidates(read):
    flow = collection(
        "ParticleFlowCandidate.",
        PT=[30.0, 31, 29, 8],
        Eta=1.0,
        Phi=1.0,
        PID=[211, 22, 0, 211],
        Charge=[1, 0, 0, 1],
        IsPU=[0, 0, 1, 1],
    )
    (jet,) = read(flow)
    found = zip(jet.constituents.pt, jet.constituents.hadFraction, strict=True)
    assert (dict(found), jet.tracks.pt.to_list()) == ({30: 1, 31: 0, 29: 1}, [30])
    # Beside towers, as the stock ATLAS pile-up card writes them, they give the tracks.
    (jet,) = read(flow | TOWER)
    assert (jet.constituents.pt.to_list(), jet.tracks.pt.to_list()) == ([90], [30])
    assert read(flow | TOWER, definition=JetDefinition(constituents="particle flow")).pt[0] == 90


@pytest.mark.parametrize(
    "branches",
    [
        candidates("JetPFCands_") | collection("JetPFCandsAK4_", jetIdx=0, candIdx=[2, 1, 0]),
        candidates("JetPFCands_", jetIdx=0),
    ],
)
def test_old_pfnano(read, branches):
    (jet,) = read(branches | JET, "Events")
    assert (jet.pt, len(jet.constituents), len(jet.tracks)) == (90, 3, 3)


def test_herwigs_truth_has_no_mark_of_the_hard_process(tmp_path):
    particles = collection(
        "Particle.",
        # A beam, a quark, its photon and a soft one, a pion and its photon; a tau, listed
        # before its earlier copy and its Z boson.
        PID=[2212, 2, 22, 22, 22, 111, 22, 15, 15, 23],
        Status=[4, 11, 11, 1, 1, 2, 1, 2, 11, 11],
        M1=[-1, 0, 1, 2, 1, 1, 5, 8, 9, 1],
        PT=[0.0, 1, 61, 60, 2, 90, 45, 20, 21, 3],
        Eta=0.0,
        Phi=0.0,
    )
    path = write_tree(tmp_path / "a.root", TOWER | TRACK | particles, "Delphes")
    processors.skim(path, tmp_path / "skim", running=QUIET)
    with uproot.open(tmp_path / "skim/a.root") as file:
        assert file["Events/GenPart_pt"].array().to_list() == [[60, 20]]


@pytest.mark.parametrize("suffix", ["root", "parquet"])
def test_lists_of_records(finder, qcd, tmp_path, suffix):
    records = {
        name: ak.zip({k.split("_")[1]: v for k, v in qcd.items() if k.startswith(f"{name}_")})
        for name in ("Jet", "Constituent", "Track")
    }
    path = tmp_path / f"records.{suffix}"
    if suffix == "parquet":
        ak.to_parquet(ak.zip(records, depth_limit=1), path)
    else:
        with uproot.recreate(path) as file:
            file.mkrntuple("Events", records)
    results = processors.evaluate(finder, path, tmp_path / "out", running=chunked(250))
    expected = finder.score(jets_of(write_tree(tmp_path / "flat.root", qcd))).anomalous
    assert (total(results).jets, total(results).passed) == (ak.count(expected), ak.sum(expected))


def test_an_empty_file_needs_no_branches_and_keeps_its_weight(finder, qcd, tmp_path):
    full = write_tree(tmp_path / "full.root", qcd)
    empty = write_tree(
        tmp_path / "empty.root", {"run": qcd["run"][:0]}, Runs={"genEventSumw": [40.0]}
    )
    inputs = [f"d={full}", f"d={empty}", f"alone={empty}"]
    datasets = processors.evaluate(finder, inputs, tmp_path / "out", running=QUIET).run.datasets
    assert (datasets["d"].events, datasets["d"].generated_sumw) == (600, 640)
    assert datasets["alone"].events == 0


@pytest.mark.parametrize("unmeasured", [slice(500, None), slice(100)])
def test_what_a_file_offers_is_settled_once(qcd, tmp_path, unmeasured):
    measured = np.ones(600, np.float32)
    measured[unmeasured] = 0
    path = write_tree(tmp_path / "qcd.root", qcd | {"Track_dxyErr": qcd["Track_dxyErr"] * measured})
    whole, pieces = (processors.score("extended", path, running=chunked(n)) for n in (600, 100))
    assert whole.equals(pieces)
    assert whole.judged.all()
