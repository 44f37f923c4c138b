"""``train`` and ``calibrate``: from control samples to a finder's file."""

import logging
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple, Unpack

from anomaly.controls.split import Sample
from anomaly.core.errors import InputError
from anomaly.finder.file import is_finder
from anomaly.finder.finder import Finder
from anomaly.finder.training import require_classes
from anomaly.recipes.model import DEFAULT_RECIPE, Recipe

from ..inputs.filesets import Input, resolve
from ..inputs.metadata import Metadata
from ..reading.chunk import ReadingOptions
from ..running.job import Job, Ledger
from ..running.options import Running
from ..running.store import Store
from ..stages.calibration import CalibrationProcessor
from ..stages.control_jets import is_standard
from ..stages.training import TrainingProcessor, require_one_kind

log = logging.getLogger(__name__)


class Trained(NamedTuple):
    """A finder, and the ledger of the run that made it."""

    finder: Finder
    ledger: Ledger


def train(
    inputs: Input | Iterable[Input],
    output: str | Path,
    recipe: Recipe | str = DEFAULT_RECIPE,
    *,
    running: Running | None = None,
    **reading: Unpack[ReadingOptions],
) -> Trained:
    """Train a finder on control samples, and save it as ``output``."""
    processor = TrainingProcessor(recipe, **reading)
    with _controls(processor, inputs, output, running) as (job, store):
        samples: dict[str, Sample] = {}
        for chunk, summary in job.summaries(store):
            dataset = chunk.file.dataset
            name, more = job.metadata[dataset].class_of(dataset), processor.sample(dataset, summary)
            samples[name] = samples[name] + more if name in samples else more
        kinds = {file.definition.constituents for file in job.files}
        finder = processor.fit(samples, kinds, job.metadata, job.sums)
        finder.save(output)
    return Trained(finder, job.ledger)


def calibrate(
    finder: Finder | str | Path,
    inputs: Input | Iterable[Input],
    output: str | Path,
    rates: Mapping[str, float] | None = None,
    *,
    running: Running | None = None,
    **reading: Unpack[ReadingOptions],
) -> Trained:
    """Set a finder's vetoes for new control samples or ``rates``, and save it as ``output``."""
    processor = CalibrationProcessor(finder, rates, **reading)
    with _controls(processor, inputs, output, running) as (job, store):
        for _ in job.summaries(store):
            pass
        calibrated = processor.set_vetoes(job.sums, job.metadata)
        calibrated.save(output)
    return Trained(calibrated, job.ledger)


@contextmanager
def _controls(
    processor: TrainingProcessor | CalibrationProcessor,
    inputs: Input | Iterable[Input],
    output: str | Path,
    running: Running | None,
) -> Iterator[tuple[Job, Store]]:
    """Process the datasets of standard classes. Their chunks are kept while files are missing."""
    path = Path(output).expanduser()
    if path.exists() and not is_finder(path):
        raise InputError(f"{path} exists and is not a finder. Give another name for the finder.")
    datasets = resolve(inputs)
    classes = {name: Metadata.of(name, d.metadata).class_of(name) for name, d in datasets.items()}
    require_classes(processor.recipe, list(dict.fromkeys(classes.values())))
    for name, its_class in classes.items():
        if not is_standard(its_class, processor.recipe):
            log.warning("The dataset %r is not of a standard class, so it is not used.", name)
            del datasets[name]

    job = Job(processor, datasets, running or Running())
    with Store(path.with_name(f".{path.name}.chunks")) as store:
        with job.pool() as pool:
            job.plan(pool)
            require_one_kind({file.definition.constituents for file in job.files})
            job.compute(pool, store)
        try:
            yield job, store
        except InputError:
            store.delete()
            raise
        if not job.ledger.failed:
            store.delete()
    for dataset, sums in job.sums.items():
        if faulty := sums["not_finite"] + sums["too_large"]:
            log.warning("%s: %d jets were left out as not finite or too large.", dataset, faulty)
