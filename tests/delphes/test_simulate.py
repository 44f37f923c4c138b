"""The real Pythia 8 and Delphes. `make test-simulation` installs them and runs this."""

import json
import stat

import awkward as ak
import numpy as np
import pytest
import uproot
from scipy.stats import ks_2samp

import anomaly_processors as processors
from anomaly import InputError
from anomaly_processors.simulation.programs import HOME_VARIABLE, Programs
from helpers import DEMO, anomaly, jets_of, record


def simulate(folder, sample, events=None, chunk_size=None, workers=1, **options):
    running = processors.Running(chunk_size=chunk_size, workers=workers, progress=False)
    processors.simulate(sample, folder, events=events, running=running, **options)
    return uproot.concatenate(dict.fromkeys(sorted(folder.glob("*.root")), "Events"))


def test_fresh_photons_are_like_the_packaged_ones(finder, tmp_path):
    events = simulate(tmp_path, "photon", 600)
    ours, theirs = (
        finder.score(ak.flatten(jets_of(path)[:, :1]))
        for path in (tmp_path / "photon.root", DEMO / "train/photon.root")
    )
    assert record(tmp_path)["datasets"]["photon"]["generated_sumw"] == 600 > len(ours) > 350
    assert ak.mean(ours.segment == "EC1") == pytest.approx(0.206, abs=0.06)
    for name in finder.recipe.variable_names:
        assert ks_2samp(ours[name].to_numpy(), theirs[name].to_numpy()).pvalue > 1e-3, name
    pulls = ak.flatten(events.Track_dxy / events.Track_dxyErr)
    assert np.median(np.abs(pulls)) == pytest.approx(0.674, abs=0.1)


def test_the_seed_alone_decides_the_events(tmp_path):
    first = simulate(tmp_path / "a", "qcd", 40, chunk_size=20, seed=5)
    again = simulate(tmp_path / "b", "qcd", 40, chunk_size=20, seed=5, workers=2)
    other = simulate(tmp_path / "c", "qcd", 20, seed=6)
    assert first.to_list() == again.to_list()
    momenta = np.concatenate([first.Jet_pt[:, 0], other.Jet_pt[:, 0]]).to_list()
    assert len(set(momenta)) == len(momenta) > 25
    simulate(tmp_path / "a", "qcd", 60, chunk_size=20, seed=5)
    assert record(tmp_path / "a")["chunks"] == {"planned": 3, "computed": 1, "reused": 2}


def test_the_stock_detector_has_separate_towers(tmp_path):
    events = simulate(tmp_path, "ditau", 40, detector="cms", pileup=0, parameters={"mass": 5})
    assert set(ak.flatten(events.Constituent_hadFraction).to_list()) == {0, 1}
    assert ak.max(events.fixedGridRhoFastjetAll) < 3


def test_a_bad_card_fails_with_pythias_message(tmp_path):
    (tmp_path / "bad.cmnd").write_text("HardQCD:al = on")
    done = anomaly(
        "simulate", tmp_path / "bad.cmnd", "--events", 1000, "-o", tmp_path / "o", status=2
    )
    assert "not found in settings databases:: HardQCD:al = on" in done.stderr
    assert not (tmp_path / "o").exists()


@pytest.mark.parametrize(("crashes", "fails"), [(2, False), (99, True)])
def test_a_crashed_batch_is_retried_or_reported(tmp_path, monkeypatch, crashes, fails):
    real, prefix = Programs.find().prefix, tmp_path / "prefix"
    (prefix / "bin").mkdir(parents=True)
    for name in ("cards", "share", "conda-meta"):
        (prefix / name).symlink_to(real / name)
    (prefix / "bin/tclsh").symlink_to(real / "bin/tclsh")
    program = prefix / "bin/DelphesPythia8"
    program.write_text(
        f"#!/bin/sh\nif grep -q 'seed = 1000' pythia.cmnd; then echo >>{tmp_path}/count\n"
        f"[ $(wc -l <{tmp_path}/count) -gt {crashes} ] || kill -SEGV $$; fi\n"
        f'CONDA_PREFIX={real} exec {real}/bin/DelphesPythia8 "$@"\n'
    )
    program.chmod(stat.S_IRWXU)
    monkeypatch.setenv(HOME_VARIABLE, str(prefix))
    if fails:
        with pytest.raises(InputError, match="batch 0: it crashed with 4 seeds"):
            simulate(tmp_path / "o", "qcd", 10)
        assert not list(tmp_path.glob("o/*.root"))
    else:
        assert set(simulate(tmp_path / "o", "qcd", 10).luminosityBlock.to_list()) == {10_003}
        assert record(tmp_path / "o")["datasets"]["qcd"]["events"] == 10


ENERGIES = [100.0 + 20 * number for number in range(6)]


def assert_each_event_once(events):
    photons = events.GenPart_pt[events.GenPart_pdgId == 22]
    assert ak.max(photons, axis=1).to_list() == pytest.approx(ENERGIES, rel=0.02)
    assert ak.all(ak.num(events.Jet_pt) >= 2)


def test_lhe_input_named_in_a_card(tmp_path):
    lines = ['<LesHouchesEvents version="1.0">', "<init>", "2212 2212 6500 6500 0 0 0 0 3 1"]
    lines += ["2.5 0.1 1 1", "</init>"]
    for e in ENERGIES:
        lines += ["<event>", f"4 1 1 {e} 0.0078 0.1"]
        lines += [f"2 -1 0 0 501 0 0 0 {e} {e} 0 0 9", f"-2 -1 0 0 0 501 0 0 {-e} {e} 0 0 9"]
        lines += [f"22 1 1 2 0 0 {px} 0 0 {e} 0 0 9" for px in (e, -e)] + ["</event>"]
    (tmp_path / "a.lhe").write_text("\n".join([*lines, "</LesHouchesEvents>\n"]))
    card = "Main:subrun = 0\nBeams:LHEF = a.lhe\nPartonLevel:ISR = off\nPartonLevel:FSR = off"
    (tmp_path / "my.cmnd").write_text(card + "\nBeamRemnants:primordialKT = off")
    assert_each_event_once(simulate(tmp_path / "o", tmp_path / "my.cmnd", chunk_size=4))
    fileset = json.loads((tmp_path / "o/fileset.json").read_text())
    assert fileset["my"]["metadata"]["xsec"] == pytest.approx(2.5)
    assert len(simulate(tmp_path / "bare", tmp_path / "a.lhe", 3)) == 3


@pytest.mark.parametrize("kind", ["IO_GenEvent", "Asciiv3"])
def test_hepmc_input(tmp_path, kind):
    version = "2.06.09" if kind == "IO_GenEvent" else "3.02.06"
    lines = [f"HepMC::Version {version}", f"HepMC::{kind}-START_EVENT_LISTING"]
    for number, e in enumerate(ENERGIES):
        if kind == "Asciiv3":
            lines += [f"E {number} 1 3", "U GEV MM", "W 1", f"P 1 0 25 0 0 0 {2 * e} {2 * e} 22"]
            lines += [f"P {k} 1 22 {px} 0 0 {e} 0 1" for k, px in [(2, e), (3, -e)]]
        else:
            lines += [f"E {number} 0 0 0 0 0 -1 1 0 0 0 1 1", "U GEV MM", "V -1 0 0 0 0 0 1 2 0"]
            lines += [f"P 1 25 0 0 0 {2 * e} {2 * e} 22 0 0 -1 0"]
            lines += [f"P {k} 22 {px} 0 0 {e} 0 1 0 0 0 0" for k, px in [(2, e), (3, -e)]]
    (tmp_path / "a.hepmc").write_text("\n".join([*lines, f"HepMC::{kind}-END_EVENT_LISTING\n"]))
    assert_each_event_once(simulate(tmp_path / "o", tmp_path / "a.hepmc", chunk_size=4))


def test_electron_probes_are_pure_with_no_truth_used(tmp_path):
    simulate(tmp_path / "z", "z-electrons", 1000)
    processors.skim(tmp_path / "z", tmp_path / "probes", selection="z-electrons")
    (path,) = tmp_path.glob("probes/*.root")
    truth = uproot.concatenate({tmp_path / "z/z-electrons.root": "Events"}, filter_name="GenPart*")
    electrons = ak.zip({"eta": truth.GenPart_eta, "phi": truth.GenPart_phi})
    electrons = electrons[abs(truth.GenPart_pdgId) == 11]
    probe, electron = ak.unzip(ak.cartesian([jets_of(path), electrons], nested=True))
    matched = ak.any(
        (abs(probe.eta - electron.eta) < 0.2) & (np.cos(probe.phi - electron.phi) > 0.98), axis=2
    )
    assert ak.count(matched) > 60
    assert ak.mean(matched) > 0.95
