"""From files to results through the Python calls, in each layout and format."""

import shutil
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import awkward as ak
import samples
import uproot
from analyst import Analyst
from coffea import processor
from coffea.nanoevents import BaseSchema
from cpp import clustering_in_cpp, variables_in_cpp
from samples import QCD, QUIET, WHOLE_EVENTS, branches_of, repeated
from timing import Row, in_turns, row

import anomaly_processors as processors
from anomaly import Finder, JetDefinition
from anomaly.jets.awkward import to_jets
from anomaly.jets.sanity import examine

LARGE, MEDIUM, USUAL, WHOLE = 4_000_000, 1_000_000, 100_000, 8000
_UNUSED = ("n", "GenPart", "Delphes")
_UNUSED_BY_PAPER = (*_UNUSED, "Track_charge", "Track_dxy")
_READ = "the bare read"


def _bare_read(path: Path, unused: tuple[str, ...] = _UNUSED) -> None:
    """Read in steps, since reading a large file whole mostly times page faults."""
    needed = {"filter_name": lambda name: not name.startswith(unused)}
    for _ in uproot.iterate({path: "Events"}, step_size=USUAL, **needed):
        pass


def _in_runner(process: Any, path: Path, **options: Any) -> None:
    executor = processor.IterativeExecutor(status=False)
    runner = processor.Runner(executor, schema=BaseSchema, metadata_cache={})
    runner({"qcd": {"files": {str(path): "Events"}}}, process, **options)


def _afresh(call: Callable[..., object], *arguments: Any, **options: Any) -> Callable[[], None]:
    """Return a command's call, on an empty folder beside its input."""

    def run() -> None:
        output = arguments[-1].with_name("output")
        call(*arguments, output, running=QUIET, **options)
        shutil.rmtree(output)

    return run


_evaluation = partial(_afresh, processors.evaluate)


def _native(peers: Path, scratch: Path) -> Iterator[Row]:
    path = repeated(branches_of(QCD), scratch / "large.root", LARGE)
    calls = _evaluation("extended", path), partial(_bare_read, path)
    calls += _evaluation("paper", path), partial(_bare_read, path, _UNUSED_BY_PAPER)
    extended, read, paper, paper_read = (cost.per(LARGE) for cost in in_turns(2, *calls))
    jets = processors.read_jets(samples.nano_events(QCD))
    cpp = variables_in_cpp(peers, ak.flatten(jets).constituents)[0].per(len(jets))
    (analyst,) = in_turns(2, partial(_in_runner, Analyst(Finder.load("paper")).process, QCD))
    yield row("`evaluate`, an event", extended, _READ, read)
    work = "`evaluate`, paper, an event"
    yield row(work, paper, _READ, paper_read)
    yield row(work, paper, "C++ variables alone", cpp)
    yield row(work, paper, "an analyst's pipeline", analyst.per(len(jets)))

    flat = to_jets(ak.flatten(jets))
    (checks,) = in_turns(5, partial(examine, flat, JetDefinition()))
    yield row("The sanity checks, an event", checks.per(len(jets)), "`evaluate`", extended)


def _particle_flow(scratch: Path) -> Iterator[Row]:
    events = 4 * USUAL
    path = repeated(samples.as_pfnano(branches_of(QCD)), scratch / "pfnano.root", events)
    calls = _evaluation("extended", path, extrapolate=True), partial(_bare_read, path)
    ours, read = (cost.per(events) for cost in in_turns(2, *calls))
    yield row("`evaluate`, PFNano with 80 candidates a jet, an event", ours, _READ, read)
    path.unlink()


def _other_ways(scratch: Path) -> Iterator[Row]:
    native, finder = repeated(branches_of(QCD), scratch / "a.root", MEDIUM), Finder.load("extended")

    def tagged(events: ak.Array) -> dict[str, int]:
        return {"tagged": int(ak.sum(processors.tag(events, finder).anomalous))}

    calls = {
        "`evaluate`, parquet": _evaluation(
            finder, samples.as_parquet(native, scratch / "a.parquet")
        ),
        "`evaluate`, RNTuple": _evaluation(finder, samples.as_rntuple(native, scratch / "b.root")),
        "`evaluate` with `jes=0.03`": _evaluation(finder, native, vary=["jes=0.03"]),
        "`search`": _afresh(processors.search, finder, native),
        "`skim`, native": _afresh(processors.skim, native),
        "`tag` in a Runner": partial(_in_runner, tagged, native),
    }
    for instance in (processors.EvaluationProcessor(finder), processors.VariablesProcessor()):
        calls[f"`{type(instance).__name__}` in a Runner"] = partial(_in_runner, instance, native)
    # Last, since the memory that its table took would count for the others.
    calls["`score` into pandas"] = partial(processors.score, finder, native, running=QUIET)
    for work, call in calls.items():
        ours, read = (cost.per(MEDIUM) for cost in in_turns(2, call, partial(_bare_read, native)))
        yield row(f"{work}, an event", ours, f"{_READ} of a TTree", read)

    runner = processor.Runner(processor.IterativeExecutor(status=False), schema=BaseSchema)
    controls = processors.load_fileset(processors.demo_fileset("train"))
    (training,) = in_turns(1, lambda: runner(controls, processors.TrainingProcessor("paper")))
    yield row("`TrainingProcessor` in a Runner, paper, 24,000 events", training)


def _many_branches(scratch: Path) -> Iterator[Row]:
    finder, events = Finder.load("extended"), 4 * USUAL
    trees = [repeated(branches_of(QCD), scratch / f"{n}.root", events, n) for n in (1500, 1)]
    ntuples = [samples.as_rntuple(tree, tree.with_suffix(".ntuple.root")) for tree in trees]
    selected = partial(_evaluation, finder, selection=lambda events, _: ~events.HLT_Path0)
    instance = processors.EvaluationProcessor(finder)
    pruning = partial(_in_runner, instance, uproot_options=instance.uproot_options())
    cases = {
        "`evaluate`, TTree": (partial(_evaluation, finder), trees),
        "`evaluate`, TTree, with a selection": (selected, trees),
        "`evaluate`, RNTuple": (partial(_evaluation, finder), ntuples),
        "`evaluate`, RNTuple, with a selection": (selected, ntuples),
        "A Runner": (lambda path: partial(_in_runner, instance, path), trees),
        "A Runner with `uproot_options`": (lambda path: partial(pruning, path), trees),
    }
    for work, (call, paths) in cases.items():
        wide, narrow = in_turns(2, *map(call, paths))
        yield row(f"{work}, {events:,} events with 1,500 branches", wide, "ours alone", narrow)


def _whole_events(peers: Path, scratch: Path) -> Iterator[Row]:
    stored = branches_of(WHOLE_EVENTS)
    towers = ak.zip({k: stored[f"Tower_{k}"] for k in ("pt", "eta", "phi")})
    plain, areas = clustering_in_cpp(peers, ak.concatenate([towers] * 3))
    whole = repeated(stored, scratch / "whole.root", WHOLE)
    delphes = repeated(samples.as_delphes(stored), scratch / "delphes.root", WHOLE)
    calls = _afresh(processors.skim, whole), *(_evaluation("paper", p) for p in (whole, delphes))
    skim, *evaluations = (cost.per(WHOLE) for cost in in_turns(3, *calls))
    yield row("`skim`, a whole event", skim, "C++ FastJet with areas", areas)
    yield row("`skim`, a whole event", skim, "C++ FastJet without", plain)
    for layout, cost in zip(("native", "Delphes"), evaluations, strict=True):
        yield row(
            f"`evaluate`, paper, a whole {layout} event", cost, "C++ FastJet with areas", areas
        )


def rows(peers: Path, scratch: Path) -> Iterator[Row]:
    """Time the calls on large inputs."""
    yield from _native(peers, scratch)
    yield from _particle_flow(scratch)
    yield from _many_branches(scratch)
    yield from _whole_events(peers, scratch)
    yield from _other_ways(scratch)
