"""Every call and command on one core, each beside its peer in the same run.

Usage: speed.py PEERS_BIN [kernels|files|commands|online]...
"""

import functools
import json
import subprocess
import sys
import tempfile
import time
import warnings
from collections.abc import Iterator
from pathlib import Path

import awkward as ak
import numpy as np
import uproot
import xgboost
from analyst import Analyst
from coffea import processor
from coffea.nanoevents import BaseSchema, NanoEventsFactory
from samples import DEMO, WHOLE_EVENTS, repeated
from timing import best_of, command, one_core, table

import anomaly
import anomaly_processors as processors
from anomaly import online
from anomaly.export import exported

QCD = DEMO / "train/qcd.root"
QUIET = processors.Running(progress=False)
Row = list[object]


def versus(work: str, ours: float, peer: str, theirs: float) -> Row:
    """Make a row of two times in seconds."""
    return [
        work,
        f"{ours * 1e6:.3g} us",
        "",
        f"{peer}: {theirs * 1e6:.3g} us",
        f"{theirs / ours:.3g}",
    ]


def run_peer(program: Path, lists: ak.Array) -> bytes:
    """Feed lists of particles to one of the C++ programs."""
    offsets = np.r_[0, np.cumsum(ak.to_numpy(ak.num(lists)))]
    columns = [ak.to_numpy(ak.flatten(lists[k])).astype(float) for k in ("pt", "eta", "phi")]
    data = b"".join(each.tobytes() for each in [np.int64(len(lists)), offsets, *columns])
    return subprocess.run(program, input=data, capture_output=True, check=True).stdout


def real_jets(path: Path) -> ak.Array:
    """Read a file's ``[event][jet]`` jets."""
    factory = NanoEventsFactory.from_root({path: "Events"}, schemaclass=BaseSchema)
    return processors.read_jets(factory.events())


def kernels(peers: Path, _: Path) -> Iterator[Row]:
    """Time the variables, checking their values too, and the BDTs."""
    jets, random = ak.to_packed(ak.flatten(real_jets(QCD))), np.random.default_rng(0)
    parts = jets.constituents[["pt", "eta", "phi"]]
    centred = ak.zip(
        {
            "pt": parts.pt,
            "eta": parts.eta - jets.eta,
            "phi": np.arctan2(np.sin(parts.phi - jets.phi), np.cos(parts.phi - jets.phi)),
        }
    )
    pool = ak.flatten(centred)
    for size, count in [(15, 0), (40, 8000), (100, 2000), (200, 600)]:
        if count:
            # Real constituents, drawn from many jets.
            sizes = random.poisson(size, count)
            picks = np.concatenate([random.choice(len(pool), n, replace=False) for n in sizes])
            parts = ak.to_packed(ak.unflatten(pool[picks], sizes))
        theirs = np.frombuffer(run_peer(peers / "variables", parts))
        found = anomaly.substructure(parts)
        names = ("epsilon_j", "tau1", "tau2", "tau3", "e1", "e2", "e3")
        ours = np.column_stack(
            [10 ** ak.to_numpy(found.lambda_j), *(found[k].to_numpy() for k in names)]
        )
        expected = theirs[1:].reshape(-1, 8)
        expected = np.column_stack([np.maximum(expected[:, 0], 1e-6), expected[:, 1:]])
        differing = np.sum(~np.isclose(ours, expected, rtol=1e-4, atol=1e-12).all(axis=1))
        size = round(ak.mean(ak.num(parts)))
        work = f"`substructure`, a jet of {size} ({differing} of {len(parts)} differ by 1e-4)"
        seconds = best_of(5, functools.partial(anomaly.substructure, parts))
        yield versus(work, seconds / len(parts), "C++ FastJet", theirs[0] / len(parts))

    for name in ("paper", "extended"):
        finder = anomaly.Finder.load(name)
        scores, files = finder.score(jets), exported(finder)
        values = {key: scores[key].to_numpy() for key in finder.recipe.variable_names}
        theirs = 0.0
        for each in files["manifest.json"]["bdts"].values():
            model = bytearray(json.dumps(files[each["file"]]).encode())
            booster = xgboost.Booster({"nthread": 1}, model_file=model)
            inputs = np.column_stack([values[key] for key in each["inputs"]]).astype(np.float32)
            theirs += best_of(2, functools.partial(booster.inplace_predict, inputs))
        ours = best_of(5, functools.partial(finder.grid.locate, values))
        yield versus(
            f"BDT responses, {name}, a jet", ours / len(jets), "xgboost", theirs / len(jets)
        )
        seconds = best_of(3, functools.partial(finder.score, jets)) / len(jets)
        yield [f"`score`, {name}, a jet", f"{seconds * 1e6:.3g} us", "", "", ""]


def files(peers: Path, scratch: Path) -> Iterator[Row]:
    """Time files to results through the Python calls, on large inputs."""
    events, outputs = 1_500_000, (scratch / f"out{n}" for n in range(1000))
    large = repeated(QCD, scratch / "large.root", events)

    def evaluate(finder: str, path: Path) -> float:
        return best_of(2, lambda: processors.evaluate(finder, path, next(outputs), running=QUIET))

    def bare_read() -> None:
        needed = "/^(Jet_|Constituent_|Track_(pt|eta|phi)|run|lumi|event|genW|fixed)/"
        for _ in uproot.iterate({large: "Events"}, filter_name=needed, step_size=100_000):
            pass

    def in_runner(instance: object, path: Path) -> None:
        executor = processor.IterativeExecutor(status=False)
        runner = processor.Runner(executor, schema=BaseSchema, metadata_cache={})
        runner({"qcd": {"files": {str(path): "Events"}}}, instance)

    parts = ak.flatten(real_jets(QCD)).constituents
    cpp = np.frombuffer(run_peer(peers / "variables", parts))[0] / 12_000
    analyst = best_of(1, lambda: in_runner(Analyst(anomaly.Finder.load("paper")).process, QCD))
    paper, read = evaluate("paper", large) / events, best_of(2, bare_read) / events
    work = "`evaluate`, paper, an event"
    yield versus(work, paper, "the bare read", read)
    yield versus(work, paper, "C++ variables alone", cpp)
    yield versus(work, paper, "an analyst's pipeline", analyst / 12_000)
    medium = repeated(QCD, scratch / "medium.root", 500_000)
    yield versus(
        "`evaluate`, extended, an event", evaluate("extended", medium) / 500_000, "paper", paper
    )
    for instance in (processors.EvaluationProcessor("paper"), processors.VariablesProcessor()):
        seconds = best_of(1, functools.partial(in_runner, instance, medium)) / 500_000
        yield versus(
            f"`{type(instance).__name__}` in a Runner, an event", seconds, "the bare read", read
        )

    narrow, wide = (repeated(QCD, scratch / f"{n}.root", 100_000, n) for n in (0, 1500))
    per_event = (evaluate("paper", each) / 100_000 for each in (wide, narrow))
    yield versus(
        "`evaluate`, 1,500 branches, an event", next(per_event), "our branches", next(per_event)
    )

    whole = repeated(WHOLE_EVENTS, scratch / "whole.root", 8000)
    with uproot.open(WHOLE_EVENTS) as file:
        towers = ak.zip({k: file["Events"][f"Tower_{k}"].array() for k in ("pt", "eta", "phi")})
    plain, areas, _ = map(
        float, run_peer(peers / "clustering", ak.concatenate([towers] * 3)).split()
    )
    skim = best_of(2, lambda: processors.skim(whole, next(outputs), running=QUIET)) / 8000
    yield versus("`skim`, a whole event", skim, "C++ FastJet with areas", areas)
    yield versus("`skim`, a whole event", skim, "C++ FastJet without", plain)
    yield versus(
        "`evaluate`, paper, a whole event",
        evaluate("paper", whole) / 8000,
        "C++ FastJet with areas",
        areas,
    )


def commands(_: Path, scratch: Path) -> Iterator[Row]:
    """Time the command line, start-up included, with the kernels compiled."""
    train, small = DEMO / "train.json", DEMO / "test/qcd.root"
    sizes = {n: repeated(QCD, scratch / f"qcd{n}.root", n) for n in (400_000, 4_000_000)}
    runs = {
        "--help": ["--help"],
        "inspect": ["inspect", small],
        "skim, 3,000 events": ["skim", small, "-o", scratch / "a"],
        "train, paper, 24,000 events": ["train", train, "--recipe", "paper", "-o", scratch / "f"],
        "calibrate, extended, 24,000 events": ["calibrate", "extended", train, "-o", scratch / "f"],
        "evaluate, paper, 3,000 events": ["evaluate", "paper", small, "-o", scratch / "b"],
        "evaluate, extended, 3,000 events": ["evaluate", "extended", small, "-o", scratch / "c"],
        **{
            f"evaluate, paper, {n:,} events": [
                "evaluate",
                "paper",
                path,
                "-o",
                scratch / str(n),
                "--workers",
                1,
            ]
            for n, path in sizes.items()
        },
        "report": ["report", scratch / "b"],
        "export, extended": ["export", "extended", "-o", scratch / "d"],
    }
    for name, arguments in runs.items():
        seconds, megabytes = command(*arguments)
        yield [f"`anomaly` {name}", f"{seconds:.2f} s", f"{megabytes:.0f} MB", "", ""]


def one_event_at_a_time(*_: Path) -> Iterator[Row]:
    """Time the online calls."""
    finder = anomaly.Finder.load("paper")
    analyst = Analyst(finder)

    def events(path: Path, *collections: str) -> list[list]:
        with uproot.open(path) as file:
            stored = file["Events"].arrays(entry_stop=1000)
        return [
            [
                {
                    k.split("_")[1]: event[k].to_numpy()
                    for k in event.fields
                    if k.startswith(f"{c}_")
                }
                for c in collections
            ]
            + [float(event.fixedGridRhoFastjetAll)]
            for event in stored
        ]

    def analyst_from_jets(jets: dict, parts: dict, tracks: dict, _: float) -> bool:
        rows = np.column_stack([parts[k] for k in ("pt", "eta", "phi", "hadFraction")]).astype(
            float
        )
        good = np.flatnonzero(np.abs(jets["eta"]) < 2.5)
        return analyst.decide(
            [(jets["eta"][j], jets["phi"][j], rows[parts["jetIdx"] == j]) for j in good], tracks
        )

    cases = [
        ("jets", events(QCD, "Jet", "Constituent", "Track"), online.decide_jets, analyst_from_jets),
        (
            "towers",
            events(WHOLE_EVENTS, "Tower", "Track") * 4,
            online.decide_event,
            analyst.decide_event,
        ),
    ]
    for name, inputs, ours, theirs in cases:
        latencies = []
        for call in (functools.partial(ours, finder), theirs):
            call(*inputs[0])
            starts = [(time.perf_counter(), call(*each))[0] for each in inputs]
            latencies.append(np.percentile(np.diff(starts), [50, 99]))
        for label, *pair in zip(("median", "99th percentile"), *latencies, strict=True):
            yield versus(f"Online from {name}, {label}", pair[0], "fastjet and xgboost", pair[1])


PARTS = {"kernels": kernels, "files": files, "commands": commands, "online": one_event_at_a_time}

if __name__ == "__main__":
    one_core()
    warnings.filterwarnings("ignore", "dcut and exclusive")
    with tempfile.TemporaryDirectory() as folder:
        chosen = [PARTS[name](Path(sys.argv[1]), Path(folder)) for name in sys.argv[2:] or PARTS]
        rows = (row for part in chosen for row in part)
        table(["Work", "Time", "Peak memory", "Peer", "Peer / ours"], rows)
