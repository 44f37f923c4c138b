"""``train`` and ``calibrate``: from control samples to a finder's file."""

import logging
from collections.abc import Collection, Iterable, Mapping
from pathlib import Path
from typing import NamedTuple, Unpack

from anomaly.core.errors import InputError
from anomaly.finder.file import is_finder
from anomaly.finder.finder import Finder
from anomaly.finder.training import require_classes
from anomaly.recipes.model import DEFAULT_RECIPE, Recipe

from ..inputs.addresses import local_path
from ..inputs.datasets import Input, classes_of, resolve
from ..inputs.filesets import Dataset
from ..outputs.folder import refuse_to_replace_inputs
from ..reading.reader import ReadingOptions
from ..running.job import Job
from ..running.ledger import Ledger
from ..running.options import Running
from ..running.store import Store
from ..stages.calibration import Calibration
from ..stages.training import Training
from .folder_job import files_read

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
    datasets = resolve(inputs)
    return _run(
        Training(recipe, classes_of(datasets).values(), **reading), datasets, output, running
    )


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
    reads = [] if isinstance(finder, Finder) else [finder]
    return _run(Calibration(finder, rates, **reading), resolve(inputs), output, running, reads)


def _run(
    stage: Training | Calibration,
    datasets: dict[str, Dataset],
    output: str | Path,
    running: Running | None,
    also_reads: Collection[str | Path] = (),
) -> Trained:
    """Process the datasets of standard classes. Chunks are kept until a finder has them all."""
    path = local_path(output)
    if path.exists() and not is_finder(path):
        raise InputError(f"{path} exists and is not a finder. Give another name for the finder.")
    classes = classes_of(datasets)
    require_classes(stage.recipe, list(dict.fromkeys(classes.values())))
    for name, its_class in classes.items():
        if its_class not in stage.recipe.classes:
            log.warning("The dataset %r is not of a standard class, so it is not used.", name)
            del datasets[name]

    job = Job(stage, datasets, running)
    refuse_to_replace_inputs([path], [*files_read(job), *also_reads])
    with Store(path.with_name(f".{path.name}.chunks")) as store:
        finished = stage.finish(job.run(store))
        finished["finder"].save(path)
        store.keep_only(job.keys() if job.ledger.failed else ())
    for name, counts in finished["datasets"].items():
        if faulty := counts.unphysical + counts.not_finite + counts.too_large:
            log.warning("%s: left out %d of its jets as faulty.", name, faulty)
    return Trained(finished["finder"], job.ledger)
