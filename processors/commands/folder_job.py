"""What the commands that fill a folder from files of events have in common."""

from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from ..inputs.datasets import Input, resolve
from ..inputs.places import Place, place_of
from ..outputs.folder import Folder
from ..outputs.record import RunRecord
from ..running.job import Job
from ..running.ledger import FailedFilesError
from ..running.options import Running
from ..stages.base import Stage
from ..stages.totals import Total


class Computed(NamedTuple):
    """A finished job, its folder, each dataset's total, and the record so far."""

    job: Job
    folder: Folder
    totals: dict[str, Total]
    record: RunRecord


def files_read(job: Job) -> list[str | Place]:
    """Return the files that a job reads."""
    datasets = job.listed.values()
    return [
        *(place_of(f.url) if f.is_remote else f.url for each in datasets for f in each.files),
        *(fileset for each in datasets for fileset in each.filesets),
        *job.stage.reader.sources,
    ]


@contextmanager
def computed(
    command: str,
    stage: Stage,
    inputs: Input | Iterable[Input],
    output: str | Path,
    *,
    outputs: Collection[str],
    running: Running | None,
    overwrite: bool,
    also_reads: Collection[str | Path] = (),
    keeps_events: bool = False,
) -> Iterator[Computed]:
    """Compute the chunks that the folder lacks, and hold it while the caller publishes.

    Args:
        command: The command's name.
        stage: What is made of the events.
        inputs: Filesets, files, globs, folders or URLs.
        output: The folder, or its URL.
        outputs: Files that will be written, so that a refusal comes before the work.
        running: Where and how to run.
        overwrite: Compute everything afresh, and replace whatever is in the way.
        also_reads: Further inputs, which must not be replaced.
        keeps_events: Whether the results are a copy of the events, which may be the only one.
    """
    job = Job(stage, resolve(inputs), running)
    listed = {name: [file.name for file in each.files] for name, each in job.listed.items()}
    reads = [*files_read(job), *also_reads]
    folder = Folder(output, command, job.settings(), listed, reads=reads, overwrite=overwrite)

    def record() -> RunRecord:
        files = (file for each in job.datasets.values() for file in each.files)
        sources = [file.survey.fingerprint for file in files] if keeps_events else []
        return folder.record.with_ledger(job.ledger).model_copy(update={"sources": sources})

    with folder.store:
        folder.check(outputs)
        try:
            totals = job.run(
                folder.store,
                afresh=overwrite,
                before_computing=lambda: folder.check_nothing_lost(record()),
            )
        except FailedFilesError:
            folder.record_failure(job.ledger)
            raise
        yield Computed(job, folder, totals, record())
        folder.store.keep_only(job.keys())
