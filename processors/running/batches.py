"""A worker's task: some chunks, whose summaries it adds up and stores."""

import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol

from ..stages.summary import Summary
from .store import Packed, Shelf, Span, Stored
from .tasks import Failure, attempt

# Long enough for one client to serve thousands of workers, and short enough to lose.
_BATCH_SECONDS = 30.0
# What a worker holds in memory until its batch is done.
_BATCH_BYTES = 100_000_000
# An interrupted run loses at most about one such part of its work for each worker.
_LEAST_BATCHES = 50


class Unit(NamedTuple):
    """What counts whole or not at all, such as a file. Its ``key`` hashes all that it rests on.

    A batch takes at least ``together`` of its chunks, to be worth the cost of opening it.
    """

    dataset: str
    name: str
    key: str
    chunks: int
    source: Any
    together: int = 1


class Work(Protocol):
    """What is done to units. A :class:`FileError` in any step leaves that unit out."""

    #: If summaries keep a sample of at most so many jets, stored ones are merged to stay near it.
    sample_limit: int | None

    def summaries(self, unit: Unit, chunks: range) -> Iterable[Summary]:
        """Summarise some of a unit's chunks."""

    def add(self, summaries: Sequence[Summary]) -> Summary:
        """Add up summaries."""

    def check(self, unit: Unit, summary: Summary) -> None:
        """Refuse a unit for what only the sum of all its chunks shows."""


class Piece(NamedTuple):
    """Consecutive chunks of a unit."""

    unit: Unit
    chunks: range

    @property
    def is_whole(self) -> bool:
        """Whether they are all of the unit's."""
        return len(self.chunks) == self.unit.chunks


#: Whole units of one dataset, or one piece of a unit. So a unit that fails spoils no other's sums.
Batch = list[Piece]


class Outcome(NamedTuple):
    """A batch's summary, stored or else to be stored by the client, and its failures by key."""

    result: Stored | Packed | None
    failures: dict[str, Failure]
    seconds: float
    size: int


def run_batch(work: Work, shelf: Shelf, batch: Batch) -> Outcome:
    """Summarise a batch, without the units that fail."""
    began, failures, spans = time.perf_counter(), {}, []
    total: Summary | None = None
    for piece in batch:
        summary = attempt(_summarise, work, piece)
        if isinstance(summary, Failure):
            failures[piece.unit.key] = summary
        else:
            total = work.add([total, summary]) if total else summary
            spans.append(Span(piece.unit.key, piece.chunks.start, piece.chunks.stop))
    if total is None:
        return Outcome(None, failures, 0.0, 0)
    result: Stored | Packed = Packed.of(spans, total)
    size = sum(table.nbytes for table in total.rows) + sum(map(len, total.files))
    if shelf.is_reachable():
        # What a worker may not write, the client does. If the disk is full, it says so.
        with suppress(OSError):
            result = shelf.write(result)  # type: ignore[arg-type]
    return Outcome(result, failures, time.perf_counter() - began, size)


def _summarise(work: Work, piece: Piece) -> Summary:
    total: Summary | None = None
    for summary in work.summaries(piece.unit, piece.chunks):
        total = work.add([total, summary]) if total else summary
    assert total
    if piece.is_whole:
        work.check(piece.unit, total)
    return total


@dataclass
class _Pace:
    chunks: int = 0
    seconds: float = 0.0
    size: int = 0


class Batcher:
    """Cuts pieces into batches as they are asked for, sized by how long earlier ones took."""

    def __init__(self, pieces: list[Piece]) -> None:
        self._pieces = pieces
        self._left = sum(len(piece.chunks) for piece in pieces)
        self._most = self._left // _LEAST_BATCHES
        self._paces: dict[str, _Pace] = {}

    def learn(self, batch: Batch, outcome: Outcome) -> None:
        """Note a batch's cost."""
        pace = self._paces.setdefault(batch[0].unit.dataset, _Pace())
        pace.chunks += sum(len(p.chunks) for p in batch if p.unit.key not in outcome.failures)
        pace.seconds += outcome.seconds
        pace.size += outcome.size

    def _size(self, dataset: str, workers: int) -> int:
        pace = self._paces.get(dataset)
        if not pace or not pace.chunks:
            return 1
        affordable = pace.chunks / max(pace.seconds / _BATCH_SECONDS, pace.size / _BATCH_BYTES)
        # Batches shrink towards the end, so that all workers finish together.
        return max(int(min(affordable, self._most, self._left / (2 * workers))), 1)

    def batches(self, workers: Callable[[], int]) -> Iterator[Batch]:
        """Yield the batches in order. ``workers`` says how many there are at the time."""
        waiting = self._pieces[::-1]
        while waiting:
            unit, chunks = waiting.pop()
            room = max(self._size(unit.dataset, workers()), unit.together)
            batch = [Piece(unit, chunks[:room])]
            if len(chunks) > room:
                waiting.append(Piece(unit, chunks[room:]))
            room -= len(chunks)
            while waiting and batch[0].is_whole and _fits(waiting[-1], unit.dataset, room):
                batch.append(waiting.pop())
                room -= len(batch[-1].chunks)
            self._left -= sum(len(piece.chunks) for piece in batch)
            yield batch


def _fits(piece: Piece, dataset: str, room: int) -> bool:
    return piece.is_whole and piece.unit.dataset == dataset and len(piece.chunks) <= room
