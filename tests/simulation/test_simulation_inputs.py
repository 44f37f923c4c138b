"""What `simulate` does before and after the programs, which `make test-simulation` runs."""

import itertools
import os

import awkward as ak
import numpy as np
import pytest

import anomaly_processors as processors
from anomaly import InputError
from anomaly.jets.arrays import JetDefinition
from anomaly_processors.simulation.control_samples import control_batches, jets_needed
from anomaly_processors.simulation.generation import MAX_BATCHES, MAX_SEED, generator_seeds
from anomaly_processors.simulation.samples import choose_sample
from helpers import QUIET, anomaly, total, write_tree


def test_without_the_programs_it_says_what_to_run(tmp_path):
    environment = os.environ | {"ANOMALY_SIMULATION": str(tmp_path / "absent")}
    done = anomaly(
        "simulate", "qcd", "--events", 5, "-o", tmp_path / "o", status=2, env=environment
    )
    assert "make simulation" in done.stderr
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("sample", "options", "message"),
    [
        ("ditua", {}, "Did you mean 'ditau'"),
        ("qcd", {"parameters": {"mass": 3}}, "has no mass"),
        ("ditau", {"parameters": {"mass": 70}}, "decay is closed"),
        ("qcd", {"detector": "delphes-csm"}, "Did you mean 'delphes-cms'"),
        ("qcd", {"detector": "cms", "card": "a.tcl"}, "Remove --detector or --card"),
        ("qcd", {"constituents": "flwo"}, "Did you mean 'flow'"),
        ("qcd", {"seed": -1}, "seed must be"),
        ("qcd", {"events": 10**9}, "Use more seeds"),
    ],
)
def test_bad_options(tmp_path, sample, options, message):
    with pytest.raises(InputError, match=message):
        processors.simulate(sample, tmp_path, **{"events": 5} | options)


def test_seeds_never_meet_and_fit_pythia():
    blocks = [(s, b) for s in (0, 1, 2, MAX_SEED, MAX_SEED + 1) for b in (0, 1, MAX_BATCHES - 1)]
    seeds = list(itertools.chain(*(generator_seeds(*block) for block in blocks)))
    assert len(set(seeds)) == len(seeds)
    assert (min(seeds), max(seeds)) == (1, 900_000_000)


def test_control_samples_follow_the_rates_and_share_no_seed():
    sizes = [jets_needed(rate) for rate in (0.2, 0.03, 1e-3, 1e-4)]
    assert sizes == [24_000, 80_000, 200_000, 2_000_000]
    wanted = {"qcd": 2_000_000, "tau": 24_000, "photon": 100, "bjet": 1_000_000}
    batches = control_batches(wanted, JetDefinition())
    seeds = [seed for each in batches for seed in generator_seeds(each.seed, each.number)]
    assert len(set(seeds)) == len(seeds)
    assert max(generator_seeds(MAX_SEED + 1, 3)) < min(seeds) < max(seeds) <= 900_000_000
    for name, jets in wanted.items():
        assert 0.4 < sum(each.run.events for each in batches if each.sample.name == name) / jets < 2
    with pytest.raises(InputError, match="class 'top' can be simulated"):
        control_batches({"top": 100}, JetDefinition())


def test_control_samples_cover_all_pt_and_grow_by_whole_batches():
    small, large = (control_batches({"qcd": jets}, JetDefinition()) for jets in (75_000, 150_000))
    assert small == large[: len(small)]
    least_pt = sorted(float(each.run.card.rpartition("=")[2]) for each in small)
    assert least_pt[0] < 50 < 1800 < least_pt[-1]
    assert max(np.diff(np.log(least_pt))) < np.log(1.25)


def test_a_users_card_loses_only_what_the_batches_set(tmp_path):
    (tmp_path / "model.slha").write_text("BLOCK MASS")
    lines = ["HEPMCoutput:file = a.hepmc", "LHEFInputs:nSubruns = 1", "SLHA:file = model.slha"]
    lines += ["Main:subrun = 0", "beams:lhef=run/a.lhe.gz ! from MadGraph", "23:onMode = off"]
    (tmp_path / "my.cmnd").write_text("\n".join(lines))
    sample = choose_sample(str(tmp_path / "my.cmnd"), {})
    assert sample.card.strip() == "23:onMode = off"
    assert (sample.events, sample.spectrum) == (tmp_path / "run/a.lhe.gz", "BLOCK MASS")
    (tmp_path / "my.cmnd").write_text("\n".join([*lines, "Main:subrun = 1"]))
    with pytest.raises(InputError, match="several Main:subrun sections"):
        choose_sample(str(tmp_path / "my.cmnd"), {})


def test_tag_and_probe_takes_the_jet_that_makes_a_z(finder, qcd, tmp_path):
    def probes(mass):
        tag = {
            "pt": mass**2 / 4 / qcd["Jet_pt"],
            "eta": qcd["Jet_eta"],
            "phi": qcd["Jet_phi"] + 3.1416,
        }
        tags = {f"Electron_{k}": v[:, :1] for k, v in (tag | {"charge": tag["pt"] * 0}).items()}
        path = write_tree(tmp_path / "a.root", {k: v[one_jet] for k, v in (qcd | tags).items()})
        options = {"selection": "z-electrons", "running": QUIET, "overwrite": True}
        return total(processors.evaluate(finder, path, tmp_path / "out", **options)).jets

    one_jet = (ak.num(qcd["Jet_pt"]) == 1) & (qcd["Jet_pt"][:, 0] < 80)
    assert (probes(91), probes(120)) == (ak.sum(one_jet), 0)
    with pytest.raises(InputError, match="needs its Muon collection"):
        processors.evaluate(finder, tmp_path / "a.root", tmp_path / "o", selection="z-taus")
