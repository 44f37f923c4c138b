"""``train`` and ``calibrate``: from control samples to a finder's file."""

import logging
from collections.abc import Collection, Iterable, Mapping
from contextlib import ExitStack
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple, Unpack

from anomaly.core.errors import InputError
from anomaly.finder.file import is_finder
from anomaly.finder.finder import Finder
from anomaly.finder.training import calibrate_on_fitted, fit_bdts, require_classes
from anomaly.recipes.model import DEFAULT_RECIPE, Recipe

from ..inputs.addresses import local_path
from ..inputs.datasets import Input, classes_of, resolve
from ..inputs.filesets import Dataset
from ..outputs.folder import refuse_to_replace_inputs
from ..reading.reader import ReadingOptions
from ..running.job import Job
from ..running.ledger import Ledger
from ..running.options import Running
from ..running.scheduler import default_workers
from ..running.store import Store
from ..stages.calibration import Calibration, Fitted
from ..stages.control_jets import ControlStage
from ..stages.totals import Total
from ..stages.training import Training
from .folder_job import files_read

log = logging.getLogger(__name__)


class Trained(NamedTuple):
    """A finder, and the ledger of the run that made it."""

    finder: Finder
    ledger: Ledger


def train(
    inputs: Input | Iterable[Input],
    output: str | Path | None = None,
    recipe: Recipe | str = DEFAULT_RECIPE,
    *,
    running: Running | None = None,
    **reading: Unpack[ReadingOptions],
) -> Trained:
    """Train a finder on control samples, and save it as ``output`` if one is named."""
    datasets, running = resolve(inputs), running or Running()
    stage = Training(recipe, classes_of(datasets).values(), **reading)
    with _Run(stage, datasets, output, running) as run:
        settled, samples = stage.gathered(run.totals(stage))
        training = settled.training
        threads = (running.is_local and running.workers) or default_workers()
        unsampled = training.max_jets > training.sample_size and any(
            sample.is_capped for sample in samples.values()
        )
        fit = fit_bdts(settled, samples, threads=threads, with_unsampled=unsampled)
        if not unsampled:
            return run.saved(calibrate_on_fitted(settled, fit, samples))
        # The files are read again, so that the jets which the samples had no room for calibrate.
        del samples
        second = Calibration(Fitted(settled, fit), **reading)
        return run.saved(second.finish(run.totals(second))["finder"])


def calibrate(
    finder: Finder | str | Path,
    inputs: Input | Iterable[Input],
    output: str | Path | None = None,
    rates: Mapping[str, float] | None = None,
    *,
    running: Running | None = None,
    **reading: Unpack[ReadingOptions],
) -> Trained:
    """Set a finder's thresholds for new control samples or ``rates``, and save it as ``output``."""
    stage = Calibration(finder, rates, **reading)
    reads = [] if isinstance(finder, Finder) else [finder]
    with _Run(stage, resolve(inputs), output, running, reads) as run:
        return run.saved(stage.finish(run.totals(stage))["finder"])


class _Run(ExitStack):
    """Passes over the datasets of standard classes. Chunks are kept until a finder has them all."""

    def __init__(
        self,
        stage: ControlStage,
        datasets: dict[str, Dataset],
        output: str | Path | None,
        running: Running | None,
        also_reads: Collection[str | Path] = (),
    ) -> None:
        super().__init__()
        self._path = path = None if output is None else local_path(output)
        if path and path.exists() and not is_finder(path):
            raise InputError(
                f"{path} exists and is not a finder. Give another name for the finder."
            )
        classes = classes_of(datasets)
        require_classes(stage.recipe, list(dict.fromkeys(classes.values())))
        for name, its_class in classes.items():
            if its_class not in stage.recipe.classes:
                log.warning("The dataset %r is not of a standard class, so it is not used.", name)
                del datasets[name]
        self._datasets, self._running = datasets, running
        self._jobs: list[Job] = []
        if path:
            reads = files_read(Job(stage, datasets, running))
            refuse_to_replace_inputs([path], [*reads, *also_reads])
        beside = path or Path(self.enter_context(TemporaryDirectory()), "finder")
        self._store = self.enter_context(Store(beside.with_name(f".{beside.name}.chunks")))

    def totals(self, stage: ControlStage) -> dict[str, Total]:
        """Run a stage over the datasets."""
        self._jobs.append(job := Job(stage, self._datasets, self._running))
        totals = job.run(self._store)
        for name, total in totals.items() if len(self._jobs) == 1 else ():
            counts = total.record()
            if faulty := counts.unphysical + counts.not_finite + counts.too_large:
                log.warning("%s: left out %d of its jets as faulty.", name, faulty)
        return totals

    def saved(self, finder: Finder) -> Trained:
        """Write the finder, and drop the chunks unless files are still to be made up."""
        if self._path:
            finder.save(self._path)
        failed = [job for job in self._jobs if job.ledger.failed]
        self._store.keep_only([key for job in self._jobs for key in job.keys()] if failed else ())  # noqa: SIM118
        return Trained(finder, (failed or self._jobs)[0].ledger)
