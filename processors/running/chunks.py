"""Chunks through coffea's Runner, with an executor that stores each result as it comes."""

import functools
import gc
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import awkward as ak
from coffea.nanoevents import BaseSchema
from coffea.processor import Runner
from coffea.processor.executor import ExecutorBase, WorkItem

from anomaly.errors import MissingInputError

from ..base import JetProcessor
from ..errors import FileError, ReadError
from .pool import Pool

_WORTH_COLLECTING_SECONDS = 0.25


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


def _outcome(work: Callable[[WorkItem], dict[str, Any]], item: WorkItem) -> Any:
    start = time.process_time()
    try:
        outcome = work(item)["out"]
    except Exception as error:
        raise ReadError.from_cause(error.__cause__ or error) from error
    # A chunk's arrays hang in reference cycles, which Python collects by count, not by size.
    if time.process_time() - start > _WORTH_COLLECTING_SECONDS:
        gc.collect()
    if isinstance(outcome, Exception):
        raise outcome
    return outcome


def run_chunks(
    pool: Pool,
    processor: JetProcessor,
    items: list[WorkItem],
    *,
    file_format: str,
    branches: frozenset[str] | None,
    receive: Callable[[int, Any], None],
) -> None:
    """Hand each item's index, and its packed summary and file or its failure, to ``receive``."""
    runner = Runner(
        executor=_StreamingExecutor(pool=pool, receive=receive),
        schema=BaseSchema,
        format=file_format,
        processor_compression=None,
    )
    # Describing every branch of a real NanoAOD file costs more than reading ours.
    only = {"filter_name": branches.__contains__} if branches and file_format == "root" else {}
    runner.run(items, functools.partial(_pack, processor), iteritems_options=only)
