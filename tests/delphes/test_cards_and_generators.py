"""Stock and users' cards, and generators' files, with the real Pythia 8 and Delphes."""

import gzip
import json
import math
import re

import awkward as ak
import pytest
import uproot

import anomaly_processors as processors
from anomaly import Finder, InputError
from anomaly.jets.arrays import JetDefinition
from anomaly_processors.layouts.stamp import read_stamp
from anomaly_processors.simulation.detectors import STOCK_CARDS
from anomaly_processors.simulation.generation import generator_seeds
from anomaly_processors.simulation.programs import Programs
from helpers import QUIET, anomaly, csv_rows, record, total


def simulate(folder, sample, **options):
    """Return the dataset's record and the first file."""
    (dataset,) = processors.simulate(sample, folder, running=QUIET, **options)["datasets"].values()
    return dataset, min(folder.glob("*.root"))


def stamp(path):
    return read_stamp(uproot.open(path)["Events"].title)


def run_bare(folder, delphes_card, pythia_card, events):
    """Run DelphesPythia8 as a user would, with the seed of `simulate`'s first batch."""
    programs, seed = Programs.find(), generator_seeds(1, 0)[0]
    stock = (programs.cards / delphes_card).read_text()
    (folder / "bare.tcl").write_text(f"{stock}\nset RandomSeed {seed}\n")
    ending = f"Main:numberOfEvents = {events}\nRandom:setSeed = on\nRandom:seed = {seed}\n"
    (folder / "bare.cmnd").write_text(f"{pythia_card}\n{ending}")
    return programs.run(folder, "DelphesPythia8", "bare.tcl", "bare.cmnd", "bare.root")


@pytest.mark.parametrize(
    ("name", "constituents"), [*((name, "towers") for name in STOCK_CARDS), ("delphes-cms", "flow")]
)
def test_a_stock_card_gives_the_jets_of_the_bare_program(tmp_path, name, constituents):
    # One event, since the taggers that we leave out draw random numbers after it.
    pythia = "HardQCD:all = on\nPhaseSpace:pTHatMin = 900"
    (tmp_path / "my.cmnd").write_text(pythia)
    run_bare(tmp_path, STOCK_CARDS[name], pythia, 1)
    options = {"card": tmp_path / "bare.tcl", "constituents": constituents}
    _, path = simulate(tmp_path / "o", tmp_path / "my.cmnd", events=1, **options)
    wanted = JetDefinition(constituents={"flow": "particle flow"}.get(constituents, constituents))
    ours, bare = (processors.read_jets(each, wanted)[0] for each in (path, tmp_path / "bare.root"))
    assert len(bare) >= 2
    for field in ("pt", "rho", "constituents", "tracks"):
        assert ours[field].to_list() == bare[field].to_list()
    detector = stamp(path).jets.detector
    assert detector.name == name
    assert detector.ecal_tower[0] < detector.hcal_tower[0]


def test_the_pileup_card_runs_though_it_writes_no_constituents(tmp_path):
    options = {"card": "delphes_card_CMS_PileUp.tcl", "events": 10, "constituents": "flow"}
    paths = [simulate(tmp_path / str(n), "qcd", pileup=n, **options)[1] for n in (0, 40)]
    quiet, busy = (uproot.open(path)["Events"].arrays() for path in paths)
    assert ak.mean(quiet.fixedGridRhoFastjetAll) < 4 < ak.mean(busy.fixedGridRhoFastjetAll)
    assert ak.mean(ak.num(busy.Track_pt)) < 2 * ak.mean(ak.num(quiet.Track_pt))
    assert stamp(paths[0]).jets.detector.name == stamp(paths[1]).jets.detector.name


@pytest.mark.parametrize(
    ("card", "options", "message"),
    [
        ("source delphes_card_CMS.tcl", {"pileup": 40}, "has no PileUpMerger"),
        ("source delphes_card_CMS.tcl\nmodul A B {}", {}, 'invalid command name "modul"'),
        ("source delphes_card_CMS.tcl\nset ECal::ResolutionFormula sqrt(", {}, "Cannot simulate"),
        ("source gen_card.tcl", {}, "need the branch Tower"),
    ],
)
def test_a_card_that_cannot_work_is_refused_at_once(tmp_path, card, options, message):
    (tmp_path / "my.tcl").write_text(card)
    with pytest.raises(InputError, match=message):
        processors.train_card(tmp_path / "my.tcl", tmp_path / "f.json", running=QUIET, **options)
    assert [path.name for path in tmp_path.iterdir()] == ["my.tcl"]


def write_lhe(path, codes, mass=0.0, bad_event=None):
    """Write 20 events of two particles with 100 GeV each. A bad one has a loose colour line."""
    lines = ['<LesHouchesEvents version="3.0">', "<init>"]
    lines += ["2212 2212 6500 6500 0 0 0 0 3 1", "2.5 0.1 1 1", "</init>"]
    e = math.hypot(100, mass)
    for number in range(20):
        lines += ["<event>", "4 1 1 100 0.0078 0.1"]
        lines += [f"2 -1 0 0 501 0 0 0 {e} {e} 0 0 9", f"-2 -1 0 0 0 501 0 0 {-e} {e} 0 0 9"]
        colour = 502 if codes[0] == 1 else 0
        anticolour = colour + (number == bad_event)
        lines += [f"{codes[0]} 1 1 2 {colour} 0 100 0 0 {e} {mass} 0 9"]
        lines += [f"{codes[1]} 1 1 2 0 {anticolour} -100 0 0 {e} {mass} 0 9", "</event>"]
    text = "\n".join([*lines, "</LesHouchesEvents>\n"]).encode()
    path.write_bytes(gzip.compress(text) if path.suffix == ".gz" else text)


@pytest.mark.parametrize("codes", [(1000039, 1000039), (52, -52), (18, -18)])
def test_stable_neutral_new_particles_are_invisible(tmp_path, codes):
    write_lhe(tmp_path / "a.lhe", codes, mass=10)
    lines = ["Beams:LHEF = a.lhe", "PartonLevel:ISR = off", "PartonLevel:MPI = off"]
    lines += [f"{codes[0]}:m0 = 10", f"{codes[0]}:mayDecay = off", f"{codes[0]}:isResonance = off"]
    (tmp_path / "my.cmnd").write_text("\n".join(lines))
    dataset, _ = simulate(tmp_path / "o", tmp_path / "my.cmnd", pileup=0)
    assert (dataset["events"], dataset["jets"]) == (20, 0)


def test_an_event_that_pythia_fails_is_counted(tmp_path):
    write_lhe(tmp_path / "a.lhe.gz", (1, -1), bad_event=7)
    dataset, _ = simulate(tmp_path / "o", tmp_path / "a.lhe.gz", detector="delphes-cms")
    assert (dataset["events"], dataset["rejected_events"]) == (19, 1)
    assert not list(tmp_path.glob("o/**/unpacked*"))


def test_a_matched_sample_has_pythias_cross_section(tmp_path):
    write_lhe(tmp_path / "a.lhe", (11, -11))
    settings = ["merge = on", "scheme = 1", "setMad = off", "qCut = 20", "nJetMax = 1"]
    card = "\n".join(["Beams:LHEF = a.lhe", *(f"JetMatching:{each}" for each in settings)])
    (tmp_path / "my.cmnd").write_text(card)
    dataset, _ = simulate(tmp_path / "o", tmp_path / "my.cmnd", detector="delphes-cms")
    log = run_bare(tmp_path, "delphes_card_CMS.tcl", f"{card}\nBeams:frameType = 4", 20)
    accepted, millibarns = re.search(r"\| sum .*? (\d+) \| +(\S+)", log).groups()
    assert 0 < dataset["events"] == int(accepted) == 20 - dataset["rejected_events"] < 20
    assert dataset["xsec"] == pytest.approx(float(millibarns) * 1e9)
    assert dataset["xsec"] == pytest.approx(2.5 * dataset["events"] / 20)


def test_joined_hepmc_with_named_weights(tmp_path):
    lines = ["HepMC::Version 2.06.09", "HepMC::IO_GenEvent-START_EVENT_LISTING"]
    for number in range(2):
        lines += [f"E {number} 0 0 0 0 0 -1 1 0 0 0 2 0.01 5", 'N 2 "MEWeight" "Weight"']
        lines += ["U GEV MM", "C 2.5 0.1", "V -1 0 0 0 0 0 1 2 0"]
        lines += ["P 1 25 0 0 0 200 200 22 0 0 -1 0"]
        lines += [f"P {k} 22 {px} 0 0 100 0 1 0 0 0 0" for k, px in [(2, 100), (3, -100)]]
    text = "\n".join([*lines, "HepMC::IO_GenEvent-END_EVENT_LISTING\n"])
    (tmp_path / "a.hepmc").write_text(2 * text)
    dataset, path = simulate(tmp_path / "o", tmp_path / "a.hepmc", pileup=0)
    assert (dataset["events"], dataset["generated_sumw"], dataset["xsec"]) == (4, 20, 2.5)
    assert uproot.open(path)["Events/genWeight"].array().to_list() == [5, 5]


@pytest.mark.parametrize(("detector", "tracked"), [("paper", False), ("delphes-cms", True)])
def test_a_users_card_decays_hadrons_as_the_control_samples_do(tmp_path, detector, tracked):
    lines = ["HiggsSM:gg2H = on", "25:onMode = off", "25:addChannel = 1 1 100 310 310"]
    lines.append("310:tau0 = 0.01")
    (tmp_path / "my.cmnd").write_text("\n".join(lines))
    _, path = simulate(tmp_path / "o", tmp_path / "my.cmnd", events=30, detector=detector, pileup=0)
    hardest = ak.max(uproot.open(path)["Events/Track_pt"].array(), axis=1)
    assert (ak.mean(hardest > 20) > 0.4) == tracked


def test_a_scan_counts_every_generated_event(tmp_path):
    arguments = ["scan", "extended", "diphoton", "--events", 60, "--workers", 1, "-o", tmp_path]
    anomaly(*arguments, "--mass", "20,8")
    light, heavy = csv_rows(tmp_path / "scan.csv")
    for row, mass in [(light, 8), (heavy, 20)]:
        assert (float(row["mass"]), row["generated"]) == (mass, "60")
        assert float(row["acceptance_x_efficiency"]) == pytest.approx(int(row["tagged"]) / 60)
        assert float(row["efficiency"]) == pytest.approx(int(row["tagged"]) / int(row["kept"]))
    assert int(light["tagged"]) > 2 * int(heavy["tagged"])
    assert (tmp_path / "scan.png").read_bytes().startswith(b"\x89PNG")
    anomaly(*arguments, "--mass", "4,8,20")
    assert record(tmp_path)["chunks"] == {"planned": 3, "computed": 1, "reused": 2}
    with pytest.raises(InputError, match="does not fit delphes-cms"):
        processors.scan("extended", "ditau", tmp_path / "o", {"mass": [5]}, card="delphes-cms")


def test_training_for_a_card(tmp_path):
    (tmp_path / "my.tcl").write_text("source delphes_card_CMS.tcl\nset ParticlePropagator::Bz 2")
    (tmp_path / "small.toml").write_text("[boosting]\ntrees = 20")
    arguments = ["train", "--card", tmp_path / "my.tcl", "--scale", 0.03, "-o", tmp_path / "f.json"]
    arguments += ["--config", tmp_path / "small.toml"]
    assert re.match(r"Simulating [\d,]+ events .* about \d+ min", anomaly(*arguments).stdout)
    detector = Finder.load(tmp_path / "f.json").recipe.jets.detector
    assert detector.name.startswith("card-")
    assert detector.hcal_tower == pytest.approx((0.087, 0.087), abs=1e-3)
    fileset = json.loads((tmp_path / "f.controls/fileset.json").read_text())
    assert fileset.keys() == {"photon", "electron", "tau", "qcd"}
    assert anomaly(*arguments).stdout.startswith("Simulating 0 events")


@pytest.mark.parametrize("name", STOCK_CARDS)
def test_a_ready_finder_on_the_bare_programs_file(tmp_path, name):
    run_bare(tmp_path, STOCK_CARDS[name], "HardQCD:all = on\nPhaseSpace:pTHatMin = 300", 300)
    results = processors.evaluate(name, tmp_path / "bare.root", tmp_path / "o", running=QUIET)
    assert 0.01 < total(results).efficiency < 0.05
    (point,), _ = processors.scan(
        name, "ditau", tmp_path / "scan", {"mass": [10]}, events=200, running=QUIET
    )
    assert point.acceptance_x_efficiency > 0.15
