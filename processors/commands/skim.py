"""``skim``: from any layout to small files of jets in the native one."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any, Unpack

from anomaly.jets.arrays import JetDefinition

from ..inputs.filesets import FOLDER_FILESET, Input
from ..outputs.native_folder import write_native_folder
from ..reading.chunk import ReadingOptions
from ..running.options import Running
from ..stages.skimming import SkimProcessor
from .folder_job import computed, dataset_records


def skim(
    inputs: Input | Iterable[Input],
    output: str | Path,
    definition: JetDefinition | None = None,
    *,
    overwrite: bool = False,
    running: Running | None = None,
    **reading: Unpack[ReadingOptions],
) -> dict[str, Any]:
    """Write every jet that passes the cuts to the folder ``output``; return its run.json.

    The folder gets a ROOT file for each chunk and a fileset of them, so it can be given
    as an input. With no ``definition``, jets are the file's own, or else the paper's.
    """
    processor, record = SkimProcessor(definition, **reading), dict[str, Any]()
    with (
        computed(
            *("skim", processor, inputs, output),
            running=running,
            overwrite=overwrite,
            outputs=[FOLDER_FILESET],
        ) as (job, folder),
        folder.publishing(record) as scratch,
    ):
        files = [
            (chunk.file.dataset, folder.store.file(chunk.key))
            for chunk, _ in job.summaries(folder.store)
        ]
        metadata = {k: each.model_dump(exclude_none=True) for k, each in job.metadata.items()}
        write_native_folder(scratch, files, metadata)
        record |= job.ledger.record() | {"datasets": dataset_records(job)}
    return record
