"""Chunks through coffea's Runner, with an executor that stores each result as it comes."""

import functools
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import awkward as ak
from coffea.nanoevents import BaseSchema
from coffea.processor import Runner
from coffea.processor.executor import ExecutorBase, WorkItem

from anomaly.core.errors import MissingInputError

from ..errors import FileError, ReadError
from ..inputs.metadata import Metadata
from ..inputs.parquet import parquet_events
from ..inputs.ttree_pruning import Pruning
from ..stages.base import JetProcessor
from .plan import Surveyed
from .pool import Pool


@dataclass
class _StreamingExecutor(ExecutorBase):
    """Coffea's own executors reduce all results to one, and stop at the first bad file."""

    pool: Any = None
    receive: Any = None

    def __call__(self, items: Sequence[WorkItem], function: Any, accumulator: Any) -> Any:
        task = functools.partial(_outcome, function)
        for index, outcome in self.pool.map(task, items, "Processing"):
            self.receive(index, outcome)
        return {"out": None}, 0


def _pack(processor: JetProcessor, events: ak.Array) -> tuple[bytes, bytes] | Exception:
    try:
        summary = processor.summarise(processor.read(events))
    except MissingInputError as error:
        return FileError(str(error))
    except Exception as error:  # Returned, since the Runner would disguise it as a file's fault.
        return error
    return summary.to_bytes(), summary.file


def _pack_parquet(processor: JetProcessor, item: WorkItem) -> dict[str, Any]:
    about = item.usermeta | {"dataset": item.dataset}
    with parquet_events(item.filename, item.entrystart, item.entrystop, about) as events:
        return {"out": _pack(processor, events)}


def _outcome(work: Callable[[WorkItem], dict[str, Any]], item: WorkItem) -> Any:
    try:
        outcome = work(item)["out"]
    except Exception as error:
        raise ReadError.from_cause(error.__cause__ or error) from error
    if isinstance(outcome, Exception):
        raise outcome
    return outcome


def run_chunks(
    pool: Pool,
    processor: JetProcessor,
    spans: Sequence[tuple[Surveyed, int, int]],
    metadata: Mapping[str, Metadata],
    receive: Callable[[int, Any], None],
) -> None:
    """Hand each span's index, and its packed summary and file or its failure, to ``receive``.

    The spans are ranges of entries in files of one format.
    """
    files, file_format = {file for file, _, _ in spans}, spans[0][0].format
    about = {name: each.model_dump() for name, each in metadata.items()}
    items = [
        WorkItem(
            *(file.dataset, file.path, file.tree, start, stop, b"", about[file.dataset]),
            preload=file.branches if file_format == "TTree" else None,
        )
        for file, start, stop in spans
    ]
    executor = _StreamingExecutor(pool=pool, receive=receive)
    if file_format == "parquet":
        executor(items, functools.partial(_pack_parquet, processor), None)
        return

    # Uproot's cache lies in a reference cycle, and would keep each chunk long after its end.
    opening: dict[str, Any] = {"array_cache": None}
    listing = {}
    # A user's selection may read any branch.
    if not processor.reader.selections:
        needed = frozenset().union(*{file.branches for file in files})
        opening["custom_classes"] = Pruning({file.tree for file in files}, needed)
        listing["filter_name"] = needed.__contains__
    runner = Runner(executor=executor, schema=BaseSchema, processor_compression=None)
    work = functools.partial(_pack, processor)
    runner.run(items, work, uproot_options=opening, iteritems_options=listing)
