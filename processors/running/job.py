"""A stage's run over datasets of files: open, check, compute, add up."""

import math
import os
import secrets
import tempfile
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

from anomaly.core.errors import InputError

from ..errors import FileError
from ..inputs.filesets import Dataset
from ..inputs.metadata import Metadata, foreign_keys
from ..inputs.opening import open_events, revision
from ..reading.overlaps import find_copies
from ..reading.survey import Survey
from ..reading.surveyed import File, SurveyedDataset
from ..stages.base import Datasets, Stage
from ..stages.set_aside import set_aside
from ..stages.summary import Summary
from ..stages.totals import EVIDENCE, Total
from ..version import code_version
from .batches import Unit
from .ledger import Ledger, LeftOut
from .loop import Loop
from .options import Running
from .pool import Pool
from .scheduler import default_workers
from .store import Store, key_of
from .surveys import Listed, Surveys
from .tasks import Failure

# Below this a local cluster takes longer to start than it saves.
_CLUSTER_BYTES = 1_000_000_000
# With larger chunks, malloc gives their memory back each time, and must fault it in again.
_CHUNK_BYTES, _CHUNK_EVENTS = 48_000_000, 100_000
_DATASETS_IN_MEMORY = 50
# Opening a file of so many branches takes up to a tenth of the time of a chunk.
_BRANCHES_A_CHUNK = 300


class _Source(NamedTuple):
    file: File
    metadata: Metadata


@dataclass
class _StageWork:
    """A stage, as the loop's work on files."""

    stage: Stage
    sample_limit: int | None

    def summaries(self, unit: Unit, chunks: Iterable[int]) -> Iterator[Summary]:
        stage, (file, metadata) = self.stage, unit.source
        address, entries = replace(file.address, tree=file.survey.tree), file.survey.entries
        with open_events(address, stage.reader.layout_of(file).mentioned()) as opened:
            for number in chunks:
                span = entries * number // unit.chunks, entries * (number + 1) // unit.chunks
                yield stage.summarise(
                    stage.reader.read(
                        opened, span, file, stage.needs, dataset=unit.dataset, metadata=metadata
                    )
                )
        if file.revision and revision(address) not in (None, file.revision):
            raise FileError("it was written to during the run. Run again when it is finished.")

    def add(self, summaries: Sequence[Summary]) -> Summary:
        return self.stage.add(summaries)

    def check(self, unit: Unit, summary: Summary) -> None:
        unit.source.file.check_sanity(summary.sums[EVIDENCE])


class Job:
    """Runs a stage so that each event of each file that does not fail is counted once.

    After :meth:`run`, ``datasets`` holds the files that were counted, and ``loop`` their work.
    """

    def __init__(self, stage: Stage, listed: dict[str, Dataset], running: Running | None) -> None:
        self.stage, self.listed, self.running = stage, listed, running or Running()
        self.metadata = {name: Metadata.of(name, each.metadata) for name, each in listed.items()}
        stage.check_selections(self.metadata)
        self.datasets: Datasets = {}
        self.ledger = Ledger(notes=[note for each in listed.values() for note in each.notes])
        if ignored := sorted({key for d in listed.values() for key in foreign_keys(d.metadata)}):
            self.ledger.notes.append(f"Metadata that has no effect here: {', '.join(ignored)}.")

    def settings(self) -> dict[str, Any]:
        """Return all that the results depend on, apart from the input and the code."""
        return self.stage.settings() | self.stage.reader.settings()

    def run(
        self,
        store: Store,
        *,
        afresh: bool = False,
        before_computing: Callable[[], None] | None = None,
    ) -> dict[str, Total]:
        """Compute what the store lacks, or everything ``afresh``; return each dataset's total."""
        self._surveys = Surveys(store, self.stage.needs, self.stage.reader.layout)
        if afresh:
            store.keep_only(())
        with Pool(self.running, self._local_workers()) as pool:
            self._open(pool)
            if before_computing:
                before_computing()
            units = [unit for dataset in self.datasets.values() for unit in self._units(dataset)]
            work = _StageWork(self.stage, self.stage.sample_limit)
            self.loop = Loop(work, units, store, self.ledger)
            self.loop.run(pool, "Processing")
        self._leave_out({id(unit.source.file) for unit in units if unit.key in self.loop.failures})
        totals = dict(self._totals(store))
        for name, total in totals.items():
            selected = self.stage.reader.selections_of(name, total.dataset.metadata)
            self.ledger.notes += total.notes(selected=bool(selected))
        return totals

    def _totals(self, store: Store) -> Iterator[tuple[str, Total]]:
        many = len(self.datasets) > _DATASETS_IN_MEMORY
        scratch = store.enter_context(tempfile.TemporaryFile()) if many else None  # noqa: SIM115
        for name, dataset in self.datasets.items():
            summary = self.loop.total(name)
            if scratch:
                summary = replace(summary, sums=set_aside(summary.sums, scratch))
            yield name, Total(dataset, summary)

    def keys(self) -> list[str]:
        """Return the keys of what the store should keep for the next run."""
        return [self._surveys.key, *self.loop.keys()]

    def _local_workers(self) -> int:
        if self.running.workers is not None:
            return self.running.workers
        size = 0
        for address in (file for each in self.listed.values() for file in each.files):
            if address.is_remote:
                size += _CLUSTER_BYTES // 2 + 1  # Each is taken to be worth a worker.
            elif os.access(address.url, os.R_OK):
                size += os.path.getsize(address.url)  # noqa: PTH202
            if size > _CLUSTER_BYTES:
                return default_workers()
        return 1

    def _open(self, pool: Pool) -> None:
        """Survey every file, leave out copies, and refuse datasets that cannot serve."""
        listed = [
            Listed(name, address, self.metadata[name])
            for name, dataset in self.listed.items()
            for address in dataset.files
        ]
        files: dict[str, list[File]] = {}
        for each, found in zip(listed, self._surveys.take(listed, pool), strict=True):
            if isinstance(found, Failure):
                self.ledger.fail(each.dataset, each.address.name, found.reason)
            else:
                files.setdefault(each.dataset, []).append(found)
        if self.ledger.failed and not (self.running.skip_bad_files and files):
            raise InputError(self.ledger.failure_message())
        self.datasets = {
            name: SurveyedDataset(
                name, self.metadata[name], own, len(own) == len(self.listed[name].files)
            )
            for name, own in files.items()
        }

        def mapping(function: Callable[[Any], Any], items: Sequence[Any]) -> Iterator[Any]:
            for index, result in pool.map_small(function, items, "Comparing"):
                if isinstance(result, Failure):
                    raise InputError(f"A file failed while files were compared: {result.reason}")
                yield index, result

        for sample in self.stage.samples(self.datasets):
            self._drop_copies(sample, mapping)
        self.stage.check_datasets(self.datasets, mapping)
        self.datasets = self.stage.prepare(self.datasets)

    def _drop_copies(self, sample: list[SurveyedDataset], mapping: Any) -> None:
        owners = [dataset.name for dataset in sample for _ in dataset.files]
        files = [file for dataset in sample for file in dataset.files]
        copies = find_copies(files, mapping)
        for index, original in sorted(copies.items()):
            reason = f"it is the same file as {original.name}, which is counted once"
            self.ledger.dropped.append(
                LeftOut(dataset=owners[index], file=files[index].name, reason=reason)
            )
        self._leave_out({id(files[index]) for index in copies}, counted_elsewhere=True)

    def _leave_out(self, ids: set[int], *, counted_elsewhere: bool = False) -> None:
        for name, dataset in list(self.datasets.items()) if ids else ():
            files = [file for file in dataset.files if id(file) not in ids]
            whole = dataset.whole and (counted_elsewhere or len(files) == len(dataset.files))
            self.datasets[name] = replace(dataset, files=files, whole=whole)
            if not files:
                del self.datasets[name]

    def _units(self, dataset: SurveyedDataset) -> Iterator[Unit]:
        metadata = dataset.metadata
        shared = key_of(
            type(self.stage).__name__,
            self.settings(),
            code_version(),
            self.stage.code_key(dataset.name, metadata),
            [dataset.name, metadata.label, metadata.isMC, metadata.xsec is None],
        )
        for file in dataset.files:
            survey, chunks = file.survey, _chunk_count(file.survey, self.running.chunk_size)
            # With neither a UUID nor a time, nothing shows that a file is the same as before.
            written = file.revision or (survey.size if survey.has_uuid else secrets.token_hex())
            key = key_of(
                shared, file.name, survey.fingerprint, written, survey.normalisation, chunks
            )
            together = 1 + survey.width // _BRANCHES_A_CHUNK
            yield Unit(dataset.name, file.name, key, chunks, _Source(file, metadata), together)


def _chunk_count(survey: Survey, chunk_size: int | None) -> int:
    """Return into how many equal chunks a file is cut; an empty file has one, which is empty."""
    if chunk_size:
        chunks = survey.entries / chunk_size
    else:
        chunks = max(survey.size / _CHUNK_BYTES, survey.entries / _CHUNK_EVENTS)
    return max(1, min(math.ceil(chunks), survey.entries))
