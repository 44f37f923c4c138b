"""``skim``: from any layout to small files of jets in the native one."""

import json
import re
import shutil
from collections import Counter
from collections.abc import Iterable
from pathlib import Path
from typing import Any, Unpack

from anomaly.jets import JetDefinition

from ..filesets import FOLDER_FILESET, Input
from ..reading import ReadingOptions
from ..running.options import Running
from ..skimming import SkimProcessor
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
        names = file_names([chunk.file.dataset for chunk in job.chunks])
        fileset: dict[str, Any] = {}
        for name, (chunk, _) in zip(names, job.summaries(folder.store), strict=True):
            link(folder.store.file(chunk.key), scratch / name)
            metadata = job.metadata[chunk.file.dataset].model_dump(exclude_none=True)
            dataset = fileset.setdefault(chunk.file.dataset, {"files": {}, "metadata": metadata})
            dataset["files"][name] = "Events"
        (scratch / FOLDER_FILESET).write_text(json.dumps(fileset, indent=2) + "\n")
        record |= job.ledger.record() | {"datasets": dataset_records(job)}
    return record


def file_names(datasets: list[str]) -> list[str]:
    """Name a file after each dataset, with a number where names would meet."""
    stems = [re.sub(r"[^\w-]+", "_", name, flags=re.ASCII).strip("_-")[:100] for name in datasets]
    totals, numbers = Counter(stem.lower() for stem in stems), Counter[str]()
    names = []
    for stem in stems:
        numbers[stem.lower()] += 1
        alone = stem and totals[stem.lower()] == 1
        names.append(
            f"{stem}.root" if alone else f"{stem or 'jets'}.{numbers[stem.lower()]:05}.root"
        )
    return names


def link(stored: Path, output: Path) -> None:
    """Give a stored file a second name, so that being able to resume costs no space."""
    try:
        output.hardlink_to(stored)
    except OSError:  # AFS and EOS have no such links.
        shutil.copyfile(stored, output)
