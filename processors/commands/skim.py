"""``skim``: from any layout to small files of jets in the native one."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any, Unpack

from anomaly.jets.arrays import JetDefinition

from ..inputs.datasets import Input
from ..inputs.listing import FOLDER_FILESET
from ..outputs.native_folder import write_native_folder
from ..reading.reader import ReadingOptions
from ..running.options import Running
from ..stages.skimming import Skimming
from .folder_job import computed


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
    stage = Skimming(definition, None, **reading)
    with computed(
        "skim",
        stage,
        inputs,
        output,
        outputs=[FOLDER_FILESET],
        running=running,
        overwrite=overwrite,
        keeps_events=True,
    ) as (job, folder, totals, record):
        metadata = {
            k: each.metadata.model_dump(exclude_none=True) for k, each in job.datasets.items()
        }
        with folder.publishing(record.model_copy(update=stage.finish(totals))) as draft:
            write_native_folder(draft, folder.store, job.loop.done, metadata)
    return folder.record.as_json()
