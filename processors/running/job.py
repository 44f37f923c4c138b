"""A processor's run over datasets, with a ledger of what was planned and what was done."""

import functools
import os
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from anomaly.core.errors import InputError, suggest

from ..inputs.filesets import Dataset
from ..inputs.metadata import Metadata
from ..reading.chunk import is_simulated
from ..stages.base import JetProcessor
from ..stages.summary import Summary
from ..version import code_version
from .chunks import run_chunks
from .options import Running
from .plan import Listed, Surveyed, drop_copies, survey
from .pool import Failure, Pool, default_workers
from .store import Store, key_of

# Below this a local cluster takes longer to start than it saves.
_CLUSTER_BYTES = 1_000_000_000
_FEW_FILES = 32
_FAILURES_SHOWN = 10


class Planned(NamedTuple):
    """A chunk, and the key under which its summary is stored."""

    file: Surveyed
    start: int
    stop: int
    key: str


@dataclass
class Ledger:
    """Chunks planned against those computed or reused, and the files that were left out."""

    planned: int = 0
    computed: int = 0
    reused: int = 0
    failed: list[dict[str, str]] = field(default_factory=list)
    dropped: list[dict[str, str]] = field(default_factory=list)

    def fail(self, dataset: str, file: str, failure: Failure) -> None:
        """Note a file that is left out."""
        self.failed.append({"dataset": dataset, "file": file, "reason": failure.reason})

    def record(self) -> dict[str, Any]:
        """Return the ledger's part of run.json."""
        return {
            "complete": not self.failed and self.computed + self.reused == self.planned,
            "chunks": {"planned": self.planned, "computed": self.computed, "reused": self.reused},
            "failed": self.failed,
            "dropped": self.dropped,
        }

    def failure_message(self) -> str:
        """Name the first few files that failed, each with its reason."""
        lines = [f"{each['file']}: {each['reason']}" for each in self.failed[:_FAILURES_SHOWN]]
        if len(self.failed) > _FAILURES_SHOWN:
            lines.append(f"{len(self.failed) - _FAILURES_SHOWN} more files failed.")
        return "\n".join(lines)


class FailedFilesError(InputError):
    """Files failed while the run was under way. What was finished is kept."""


class Job:
    """Runs a processor so that each event of each file that does not fail is counted once."""

    def __init__(
        self, processor: JetProcessor, datasets: dict[str, Dataset], running: Running
    ) -> None:
        self.processor, self.running = processor, running
        self.metadata = {name: Metadata.of(name, each.metadata) for name, each in datasets.items()}
        self.listed = [
            Listed(name, *file) for name, each in datasets.items() for file in each.files
        ]
        self.ledger = Ledger()
        self.files: list[Surveyed] = []
        self.chunks: list[Planned] = []
        self.keys: set[str] = set()
        self.sums: dict[str, dict[str, Any]] = {}
        self._selections = {
            name: processor.reader.selection_key(name, each) for name, each in self.metadata.items()
        }
        names = {*datasets, *(each.class_of(name) for name, each in self.metadata.items())}
        for name in processor.reader.selections:
            if name is not None and name not in names:
                advice = suggest(name, sorted(names))
                raise InputError(f"A selection is given for {name!r}, which no input is. {advice}")

    def settings(self) -> dict[str, Any]:
        """Return all that the results depend on, apart from the input and the code."""
        return self.processor.settings() | self.processor.reader.settings()

    def pool(self) -> Pool:
        """Return the machines that suit the input."""
        workers = self.running.workers
        if workers is None:
            size = sum(_stored_size(each.path) for each in self.listed)
            workers = default_workers() if size > _CLUSTER_BYTES else 1
        return Pool(self.running, workers)

    def plan(self, pool: Pool) -> None:
        """Open every file, leave out copies, and cut the rest into chunks."""
        processor = self.processor
        task = functools.partial(
            survey,
            wanted=processor.definition,
            layout=processor.reader.layout,
            truth=processor.needs_truth,
            track_extras=processor.needs_track_extras,
        )
        found = dict(pool.map(task, self.listed, "Opening", light=len(self.listed) < _FEW_FILES))
        files = []
        for index, listed in enumerate(self.listed):
            if isinstance(found[index], Failure):
                self.ledger.fail(listed.dataset, listed.path, found[index])
            else:
                files.append(found[index])
        if self.ledger.failed and not (self.running.skip_bad_files and files):
            raise InputError(self.ledger.failure_message())

        # Datasets of one class are one sample in training, but stand apart in results.
        sample_of = {
            name: (each.class_of(name) if processor.joins_classes else name, self._selections[name])
            for name, each in self.metadata.items()
        }
        self.files, self.ledger.dropped = drop_copies(files, sample_of)
        self._check_lumi_mask()
        shared = key_of(
            type(processor).__name__, self.settings(), processor.code_key(), code_version()
        )
        self.chunks = [
            Planned(file, *span, self._key(shared, file, span))
            for file in self.files
            for span in file.ranges(self.running.chunk_size)
        ]
        self.keys = {chunk.key for chunk in self.chunks}
        self.ledger.planned = len(self.chunks)

    def _key(self, shared: str, file: Surveyed, span: tuple[int, int]) -> str:
        metadata = self.metadata[file.dataset]
        dataset = file.dataset, metadata.label, metadata.isMC, self._selections[file.dataset]
        return key_of(shared, dataset, file.identity, span)

    def _check_lumi_mask(self) -> None:
        simulated = (is_simulated(self.metadata[f.dataset], f.has_weights) for f in self.files)
        if self.processor.reader.golden and all(simulated):
            raise InputError(
                "The luminosity mask applies to no dataset, since all are simulation. "
                "Drop it, or set metadata.isMC to false for collision data."
            )

    def compute(self, pool: Pool, store: Store) -> None:
        """Compute and store the chunks that are missing. A file that fails is left out whole."""
        missing = [chunk for chunk in self.chunks if not store.has(chunk.key)]
        self.ledger.reused = len(self.chunks) - len(missing)
        failures: dict[Surveyed, Failure] = {}
        for kind in dict.fromkeys(chunk.file.format for chunk in missing):
            failures |= self._compute(pool, store, [c for c in missing if c.file.format == kind])
        for file in self.files:
            if file in failures:
                self.ledger.fail(file.dataset, file.path, failures[file])
        self.files = [file for file in self.files if file not in failures]
        self.chunks = [chunk for chunk in self.chunks if chunk.file not in failures]
        if failures and not (self.running.skip_bad_files and self.files):
            raise FailedFilesError(
                f"{self.ledger.failure_message()}\nFinished chunks are kept: run the command again "
                "to retry the rest, or add --skip-bad-files."
            )

    def _compute(self, pool: Pool, store: Store, chunks: list[Planned]) -> dict[Surveyed, Failure]:
        failures: dict[Surveyed, Failure] = {}

        def receive(index: int, outcome: Any) -> None:
            if isinstance(outcome, Failure):
                failures.setdefault(chunks[index].file, outcome)
            else:
                store.write(chunks[index].key, *outcome)
                self.ledger.computed += 1

        run_chunks(pool, self.processor, [chunk[:3] for chunk in chunks], self.metadata, receive)
        return failures

    def summaries(self, store: Store) -> Iterator[tuple[Planned, Summary]]:
        """Yield the summaries in the order of the plan, and add up each dataset's ``sums``."""
        self.sums = {}
        for chunk in self.chunks:
            summary = store.read(chunk.key)
            sums = self.sums.setdefault(chunk.file.dataset, {})
            sums |= {name: sums.get(name, 0) + value for name, value in summary.sums.items()}
            yield chunk, summary


def _stored_size(path: str) -> int:
    """Return a file's size; a remote one is taken to be worth a worker."""
    if "://" in path:
        return _CLUSTER_BYTES // 2 + 1
    return Path(path).stat().st_size if os.access(path, os.R_OK) else 0
