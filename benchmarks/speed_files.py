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
from anomaly import Finder

LARGE, MEDIUM, USUAL, WHOLE = 2_000_000, 500_000, 100_000, 8000
_UNUSED_BY_PAPER = ("n", "GenPart", "Delphes", "Track_charge", "Track_dxy")


def _bare_read(path: Path) -> None:
    needed = {"filter_name": lambda name: not name.startswith(_UNUSED_BY_PAPER)}
    for _ in uproot.iterate({path: "Events"}, step_size="64 MB", **needed):
        pass


def _in_runner(instance: Any, path: Path) -> None:
    executor = processor.IterativeExecutor(status=False)
    runner = processor.Runner(executor, schema=BaseSchema, metadata_cache={})
    runner({"qcd": {"files": {str(path): "Events"}}}, instance)


def _afresh(call: Callable[..., object], *arguments: Any) -> Callable[[], None]:
    """Return a command's call, on an empty folder beside its input."""

    def run() -> None:
        output = arguments[-1].with_name("output")
        call(*arguments, output, running=QUIET)
        shutil.rmtree(output)

    return run


_evaluation = partial(_afresh, processors.evaluate)


def _native(peers: Path, scratch: Path) -> Iterator[Row]:
    path = repeated(branches_of(QCD), scratch / "large.root", LARGE)
    calls = _evaluation("paper", path), _evaluation("extended", path), partial(_bare_read, path)
    paper, extended, read = (cost.per(LARGE) for cost in in_turns(3, *calls))
    jets = processors.read_jets(samples.nano_events(QCD))
    cpp = variables_in_cpp(peers, ak.flatten(jets).constituents)[0].per(len(jets))
    (analyst,) = in_turns(2, partial(_in_runner, Analyst(Finder.load("paper")).process, QCD))
    work = "`evaluate`, paper, an event"
    yield row(work, paper, "the bare read", read)
    yield row(work, paper, "C++ variables alone", cpp)
    yield row(work, paper, "an analyst's pipeline", analyst.per(len(jets)))
    yield row("`evaluate`, extended, an event", extended, "paper", paper)


def _other_ways(scratch: Path) -> Iterator[Row]:
    native = repeated(branches_of(QCD), scratch / "medium.root", MEDIUM)
    pfnano = repeated(samples.as_pfnano(branches_of(QCD)), scratch / "pfnano.root", MEDIUM)
    paper = Finder.load("paper")
    for_flow = paper.recipe.changed({"jets": {"constituents": "particle flow"}})
    flow = Finder(paper.contents.model_copy(update={"recipe": for_flow}))
    calls = {
        "`evaluate`, paper, PFNano": (_evaluation(flow, pfnano), pfnano),
        "`evaluate`, paper, parquet": (
            _evaluation(paper, samples.as_parquet(native, scratch / "a.parquet")),
            native,
        ),
        "`evaluate`, paper, RNTuple": (
            _evaluation(paper, samples.as_rntuple(native, scratch / "a.root")),
            native,
        ),
        "`skim`, native": (_afresh(processors.skim, native), native),
    }
    for instance in (processors.EvaluationProcessor(paper), processors.VariablesProcessor()):
        calls[f"`{type(instance).__name__}` in a Runner"] = (
            partial(_in_runner, instance, native),
            native,
        )
    for work, (call, tree) in calls.items():
        ours, read = (cost.per(MEDIUM) for cost in in_turns(2, call, partial(_bare_read, tree)))
        yield row(f"{work}, an event", ours, "the bare read of a TTree", read)

    runner = processor.Runner(processor.IterativeExecutor(status=False), schema=BaseSchema)
    controls = processors.load_fileset(processors.demo_fileset("train"))
    (training,) = in_turns(1, lambda: runner(controls, processors.TrainingProcessor("paper")))
    yield row("`TrainingProcessor` in a Runner, paper, 24,000 events", training)


def _many_branches(scratch: Path) -> Iterator[Row]:
    paths = (repeated(branches_of(QCD), scratch / f"{n}.root", USUAL, n) for n in (1500, 0))
    wide, narrow = in_turns(5, *(_evaluation("paper", path) for path in paths))
    work = f"`evaluate`, paper, {USUAL:,} events with 1,500 branches"
    yield row(work, wide, "our branches only", narrow)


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
    yield from _many_branches(scratch)
    yield from _whole_events(peers, scratch)
    yield from _other_ways(scratch)
