"""``simulate``: from a named sample, a Pythia card, LHE or HepMC to native files."""

import functools
import math
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from anomaly.core.errors import InputError, suggest

from ..errors import FileError
from ..outputs.folder import Folder
from ..outputs.native_folder import write_native_folder
from ..running.job import FailedFilesError, Ledger
from ..running.options import Running
from ..running.pool import Failure, Pool, default_workers
from ..running.store import key_of
from ..simulation import event_files
from ..simulation.conversion import convert
from ..simulation.generation import (
    DETECTORS,
    MAX_BATCHES,
    MAX_SEED,
    Run,
    generated,
    generator_seeds,
    pileup_library,
)
from ..simulation.programs import CrashError, Programs, cross_section
from ..simulation.samples import Filter, Sample, choose_sample
from ..stages.base import plain_counts
from ..version import code_version

BATCH_SIZE = 1000
_MAX_PILEUP = 300


def simulate(
    sample: str | Path,
    output: str | Path,
    *,
    events: int | None = None,
    seed: int = 1,
    detector: str = "paper",
    pileup: float = 40,
    prongs: int | None = None,
    parameters: Mapping[str, float] | None = None,
    overwrite: bool = False,
    running: Running | None = None,
) -> dict[str, Any]:
    """Simulate events into the folder ``output``, and return its run.json.

    Args:
        sample: A sample's name, a Pythia ``.cmnd`` card, or an LHE or HepMC file.
        output: The folder. It gets a ROOT file for each batch, and a fileset of them.
        events: How many to generate, before the filter. By default, all of a file's.
        seed: The same seed gives the same events; different ones never overlap.
        detector: ``paper`` or ``cms``.
        pileup: The mean number of pile-up collisions.
        prongs: Keep only events whose leading jet holds this many hard particles.
        parameters: A named sample's ``mass``, ``parent_mass``, ``higgs_mass``,
            ``lifetime`` or ``min_pt_hat``.
        overwrite: Replace the results of another command in that folder.
        running: Where and how to run. Its ``chunk_size`` is the batch size.
    """
    running = running or Running()
    _check_options(events, seed, detector, pileup)
    chosen = choose_sample(str(sample), parameters or {}, prongs)
    size = running.chunk_size or BATCH_SIZE
    runs, digest = _batches(chosen, events, size)
    runs = [replace(run, detector=detector, pileup=pileup) for run in runs]
    source = {"sample": chosen.name, "detector": detector, "pileup": pileup, "seed": seed}
    settings = source | {"card": chosen.card, "filter": chosen.filter.model_dump(), "batch": size}
    inputs = {chosen.name: [chosen.events] if chosen.events else []}
    folder = Folder(output, "simulate", settings, inputs, overwrite=overwrite)

    workers = running.workers or min(default_workers(), len(runs))
    with folder.store as store:
        folder.check_not_fewer(sum(run.events for run in runs))
        with Pool(running, workers) as pool:
            check = functools.partial(_check_card, name=str(sample))
            ((_, versions),) = pool.map(check, runs[:1], "Card and pile-up library")
            shared = settings, digest, versions, code_version()
            keys = [key_of(shared, number, run.events) for number, run in enumerate(runs)]
            missing = [(n, run) for n, run in enumerate(runs) if not store.has(keys[n])]
            ledger = Ledger(planned=len(runs), reused=len(runs) - len(missing))
            task = functools.partial(_batch, kept_by=chosen.filter, source=source)
            for index, outcome in pool.map(task, missing, "Simulating", warm_up=False):
                number = missing[index][0]
                if isinstance(outcome, Failure):
                    ledger.fail(chosen.name, f"batch {number}", outcome)
                else:
                    store.write(keys[number], *outcome)
                    ledger.computed += 1
        done = [key for key in keys if store.has(key)]
        if ledger.failed and not (running.skip_bad_files and done):
            folder.record_failure(ledger.record())
            raise FailedFilesError(ledger.failure_message())
        record = _publish(folder, chosen, done, ledger.record() | {"programs": versions})
        store.keep_only(keys)
    return record


def _check_options(events: int | None, seed: int, detector: str, pileup: float) -> None:
    if events is not None and events < 1:
        raise InputError(f"The number of events must be at least 1, not {events}.")
    if not 0 <= seed <= MAX_SEED:
        raise InputError(f"The seed must be from 0 to {MAX_SEED}, not {seed}.")
    if detector not in DETECTORS:
        raise InputError(f"Unknown detector {detector!r}. {suggest(detector, DETECTORS)}")
    if not 0 <= pileup <= _MAX_PILEUP:
        raise InputError(f"The mean pile-up must be from 0 to {_MAX_PILEUP}, not {pileup:g}.")


def _batches(sample: Sample, events: int | None, size: int) -> tuple[list[Run], str]:
    if events is not None and events > size * MAX_BATCHES:
        raise InputError(f"One seed gives at most {size * MAX_BATCHES:,} events. Use more seeds.")
    if sample.events:
        excerpts, digest = event_files.cut(sample.events, size, events)
        if len(excerpts) > MAX_BATCHES:
            raise InputError(
                f"{sample.events} makes over {MAX_BATCHES} batches. Raise --chunk-size."
            )
        return [Run(sample.card, count, excerpt) for excerpt, count in excerpts], digest
    if events is None:
        raise InputError("Say how many events to generate, with --events.")
    return [Run(sample.card, min(size, events - first)) for first in range(0, events, size)], ""


def _check_card(first: Run, name: str) -> list[str]:
    """Try one event, make sure of the library, and return the programs' versions."""
    programs = Programs.find()
    if not first.excerpt or first.excerpt.program == "DelphesPythia8":
        try:
            with generated(programs, replace(first, events=1, detector=None), [1, 2]):
                pass
        except CrashError as error:
            raise InputError(f"{name}: Pythia cannot run it: {error}. Mend that.") from None
    pileup_library(programs)
    return programs.versions()


def _batch(item: tuple[int, Run], kept_by: Filter, source: dict[str, Any]) -> tuple[bytes, bytes]:
    number, run = item
    seeds = generator_seeds(source["seed"], number)
    try:
        with generated(Programs.find(), run, seeds) as (path, seed, log):
            summary = convert(path, seed, kept_by, source)
    except CrashError as error:
        raise FileError(
            f"it crashed with {len(seeds)} seeds: {error}. Mend that, or lower --chunk-size."
        ) from None
    summary.sums["xsec_times_events"] = cross_section(log) * run.events
    return summary.to_bytes(), summary.file


def _publish(
    folder: Folder, sample: Sample, keys: list[str], record: dict[str, Any]
) -> dict[str, Any]:
    sums = [folder.store.read(key).sums for key in keys]
    totals = {name: sum(each[name] for each in sums) for name in sums[0]}
    xsec = float(totals["xsec_times_events"] / totals["events"])
    metadata = {"xsec": xsec} if sample.physical and 0 < xsec < math.inf else {}
    record |= {"datasets": {sample.name: plain_counts(totals) | metadata}}
    with folder.publishing(record) as scratch:
        files = [(sample.name, folder.store.file(key)) for key in keys]
        write_native_folder(scratch, files, {sample.name: metadata})
    return record
