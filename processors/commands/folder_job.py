"""What the commands that fill a folder have in common."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from anomaly.core.errors import InputError

from ..inputs.filesets import Input, resolve
from ..outputs.folder import Folder
from ..running.job import FailedFilesError, Job
from ..running.options import Running
from ..stages.base import JetProcessor, picobarns_per_weight, plain_counts


@contextmanager
def computed(
    command: str,
    processor: JetProcessor,
    inputs: Input | Iterable[Input],
    output: str | Path,
    *,
    running: Running | None,
    overwrite: bool,
    outputs: list[str],
) -> Iterator[tuple[Job, Folder]]:
    """Compute the chunks that the folder lacks, and hold it while the caller writes results."""
    datasets = resolve(inputs)
    job = Job(processor, datasets, running or Running())
    listed = {name: [path for path, _ in each.files] for name, each in datasets.items()}
    folder = Folder(output, command, job.settings(), listed, overwrite=overwrite)
    with folder.store:
        folder.check(outputs)
        with job.pool() as pool:
            job.plan(pool)
            try:
                job.compute(pool, folder.store)
            except FailedFilesError:
                folder.record_failure(job.ledger.record())
                raise
        yield job, folder
        folder.store.keep_only(job.keys)


def dataset_records(job: Job) -> dict[str, dict[str, Any]]:
    """Describe each dataset for run.json, once the job's summaries are added up."""
    records = {}
    for name, sums in job.sums.items():
        metadata, counts = job.metadata[name], plain_counts(sums)
        if metadata.sumw and any(each["dataset"] == name for each in job.ledger.failed):
            raise InputError(
                f"Files of {name!r} failed, but its metadata.sumw includes them, so yields would "
                "be too low. Remove metadata.sumw, or mend the files."
            )
        files = [file for file in job.files if file.dataset == name]
        records[name] = counts | {
            "class": metadata.class_of(name),
            "files": len(files),
            "layouts": sorted({file.layout for file in files}),
            "pb_per_weight": picobarns_per_weight(name, metadata, counts),
        }
    return records
