"""What `simulate` does before and after the programs, which `make test-simulation` runs."""

import gzip
import itertools

import awkward as ak
import pytest

import anomaly_processors as processors
from anomaly import InputError
from anomaly_processors.simulation.event_files import cut
from anomaly_processors.simulation.generation import MAX_BATCHES, MAX_SEED, generator_seeds
from helpers import QUIET, anomaly, total, write_tree


def test_without_the_programs_it_says_what_to_run(tmp_path):
    environment = {"ANOMALY_SIMULATION": str(tmp_path / "absent")}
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


def test_an_event_file_is_cut_without_loss(tmp_path):
    head, tail = b"<LesHouchesEvents>\n<init>\n</init>\n", b"</LesHouchesEvents>\n"
    events = [b"<event>\n%d\n</event>\n" % number for number in range(7)]
    path = tmp_path / "a.lhe.gz"
    path.write_bytes(gzip.compress(b"".join([head, *events, tail])))
    for number, (excerpt, count) in enumerate(cut(str(path), 3, None)[0]):
        excerpt.write(tmp_path / "part")
        own = events[3 * number : 3 * number + 3]
        assert ((tmp_path / "part").read_bytes(), count) == (b"".join([head, *own, tail]), len(own))
    assert number == 2
    path.write_bytes(gzip.compress(b"".join([head, *events])))
    with pytest.raises(InputError, match="cut short"):
        cut(str(path), 3, None)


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
