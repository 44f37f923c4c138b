"""``simulate``: from a named sample, a Pythia card, LHE or HepMC to native files."""

import functools
import math
import tempfile
from collections import Counter
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, NamedTuple

from anomaly.core.errors import InputError

from ..inputs.listing import FOLDER_FILESET
from ..outputs.folder import Folder
from ..outputs.native_folder import write_native_folder
from ..running.batches import Unit
from ..running.ledger import FailedFilesError, Ledger
from ..running.loop import Loop
from ..running.options import Running
from ..running.pool import Pool
from ..running.scheduler import default_workers
from ..running.store import key_of
from ..running.tasks import Failure
from ..simulation.batches import BATCH_SIZE, Batch, Simulation, plan
from ..simulation.detectors import DetectorChoice, choose_detector
from ..simulation.samples import choose_sample
from ..simulation.trial import Trial, try_out
from ..stages.totals import DatasetRecord, counts_in
from ..version import code_version

_UNPACKED = "unpacked-events"


class Outlook(NamedTuple):
    """What is known before the long run: the trial, the batches to make, and the workers."""

    trial: Trial
    missing: list[Batch]
    workers: int


def simulate(
    sample: str | Path,
    output: str | Path,
    *,
    events: int | None = None,
    seed: int = 1,
    detector: str | None = None,
    card: str | Path | None = None,
    constituents: str = "towers",
    pileup: float | None = None,
    prongs: int | None = None,
    parameters: Mapping[str, float] | None = None,
    overwrite: bool = False,
    running: Running | None = None,
) -> dict[str, Any]:
    """Simulate events into the folder ``output``, and return its run.json.

    Args:
        sample: A sample's name, a Pythia ``.cmnd`` card, or an LHE or HepMC file.
        output: The folder. It gets a ROOT file for each batch, and a fileset of them.
        events: How many to generate, before matching and the filter. By default, all of a file's.
        seed: The same seed gives the same events; different ones never overlap.
        detector: ``paper`` (the default), ``cms``, or a stock card, such as ``delphes-cms``.
        card: A Delphes card in its place: a path, or the file name of an installed one.
        constituents: ``towers``, or ``flow`` for particle flow.
        pileup: The mean number of pile-up collisions. By default a card's own, or else 40.
        prongs: Keep only events whose leading jet holds this many hard particles.
        parameters: A named sample's ``mass``, ``parent_mass``, ``higgs_mass``,
            ``lifetime`` or ``min_pt_hat``.
        overwrite: Simulate everything afresh, and replace other results in that folder.
        running: Where and how to run. Its ``chunk_size`` is the batch size.
    """
    running = running or Running()
    choice = choose_detector(detector, card, constituents, pileup)
    chosen = choose_sample(str(sample), parameters or {}, prongs)
    size = running.chunk_size or BATCH_SIZE
    settings = {
        "sample": chosen.name,
        "seed": seed,
        "card": chosen.card,
        "filter": chosen.filter.model_dump(),
        "batch": size,
    }
    files = [str(chosen.events)] if chosen.events else []
    reads = [*files, sample, *([card] if card else [])]
    folder = Folder(
        output,
        "simulate",
        settings | choice.settings(),
        {chosen.name: files},
        reads=reads,
        overwrite=overwrite,
    )
    fill_folder(folder, choice, functools.partial(plan, chosen, events, size, seed), running)
    return folder.record.as_json()


def fill_folder(
    folder: Folder,
    choice: DetectorChoice,
    planned: Callable[[Path], list[Batch]],
    running: Running,
    before: Callable[[Outlook], None] = lambda _: None,
) -> None:
    """Simulate the batches that a folder lacks, and publish them all.

    Args:
        folder: The output.
        choice: The detector.
        planned: Returns the batches, given a place for an unpacked event file. The first
            batch is tried out.
        running: Where and how to run.
        before: Is told what lies ahead, and may refuse it.
    """
    store, ledger = folder.store, Ledger()
    with store:
        folder.check([FOLDER_FILESET])
        scratch = store.shelf.folder
        if not isinstance(scratch, Path):
            scratch = Path(store.enter_context(tempfile.TemporaryDirectory()))
        unpacked = scratch / _UNPACKED
        store.callback(unpacked.unlink, missing_ok=True)
        batches = planned(unpacked)
        _check_not_fewer(folder, batches)
        workers = running.workers or min(default_workers(), len(batches))
        with Pool(running, workers) as pool:
            ((_, trial),) = pool.map(functools.partial(try_out, choice), batches[:1], warm_up=True)
            if isinstance(trial, Failure):
                raise InputError(f"Cannot simulate with {choice.label}: {trial.reason}")
            units = _units(batches, trial)
            stored = {span.key for each in store.listed() for span in each.spans}
            missing = [unit.source for unit in units if folder.overwrite or unit.key not in stored]
            before(Outlook(trial, missing, pool.workers()))
            if folder.overwrite:
                store.keep_only(())
            loop = Loop(Simulation(trial.detector), units, store, ledger)
            try:
                loop.run(pool, "Simulating", warm_up=False)
            except FailedFilesError:
                folder.record_failure(ledger)
                raise
        physical = {batch.sample.name: batch.sample.physical for batch in batches}
        datasets = {name: _described(loop.total(name).sums, physical[name]) for name in loop.done}
        about = {"datasets": datasets, "programs": trial.programs}
        with folder.publishing(folder.record.with_ledger(ledger).model_copy(update=about)) as draft:
            metadata = {k: {"xsec": each.xsec} if each.xsec else {} for k, each in datasets.items()}
            write_native_folder(draft, store, loop.done, metadata)
        store.keep_only(loop.keys())


def _check_not_fewer(folder: Folder, batches: list[Batch]) -> None:
    wanted = Counter[str]()
    for batch in batches:
        wanted[batch.sample.name] += batch.run.events
    earlier = None if folder.overwrite else folder.earlier()
    for name, held in earlier.datasets.items() if earlier else ():
        if held.events + held.rejected_events > wanted[name]:
            raise InputError(
                f"{folder.path} holds more events of {name} than are asked for. "
                "Choose another folder, or allow this with --overwrite."
            )


def _units(batches: list[Batch], trial: Trial) -> list[Unit]:
    detector = trial.detector
    library = detector.pileup_file and (
        str(detector.pileup_file),
        detector.pileup_file.stat().st_size,
    )
    shared = key_of(detector.card, detector.pileup, library, trial.programs, code_version())
    return [
        Unit(
            dataset=batch.sample.name,
            name=f"{batch.sample.name}, batch {batch.number}",
            key=key_of(shared, batch.identity()),
            chunks=1,
            source=batch,
        )
        for batch in batches
    ]


def _described(sums: Mapping[str, Any], physical: bool) -> DatasetRecord:
    rejected = int(sums["rejected"])
    xsec = float(sums["xsec_times_events"] / (sums["events"] + rejected))
    return DatasetRecord(
        **counts_in(sums),
        rejected_events=rejected,
        xsec=xsec if physical and 0 < xsec < math.inf else None,
    )
