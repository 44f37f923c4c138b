"""A worker's task: some chunks, whose summaries it adds up and stores."""

import time
from collections import defaultdict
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
# A worker hands back the rest of a batch that has cost so many times what was meant.
_OVERRUN = 2
# Only units of at most so many chunks join a batch, since they cannot be broken off.
_JOINING_CHUNKS = 10
# An interrupted run loses at most about one such part of its work for each worker.
_LEAST_BATCHES = 25
# Batches shrink towards the end, so that all workers finish together; to this part of their share.
_LAST_PART = 1 / 16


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

    def summaries(self, unit: Unit, chunks: Iterable[int]) -> Iterable[Summary]:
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


@dataclass
class Cost:
    """What some chunks took: a worker's time, and the bytes that it held."""

    chunks: int = 0
    seconds: float = 0.0
    size: int = 0

    @property
    def in_batches(self) -> float:
        """How many batches' worth that is."""
        return max(self.seconds / _BATCH_SECONDS, self.size / _BATCH_BYTES)

    def add(self, other: "Cost") -> None:
        """Count more chunks."""
        self.chunks += other.chunks
        self.seconds += other.seconds
        self.size += other.size


class Outcome(NamedTuple):
    """A batch's summary, stored or else to be stored by the client, and its failures by key.

    The last ``unstarted`` chunks of the batch are handed back.
    """

    result: Stored | Packed | None
    failures: dict[str, Failure]
    cost: Cost
    unstarted: int = 0


def run_batch(work: Work, shelf: Shelf, batch: Batch) -> Outcome:
    """Summarise a batch, without the units that fail, and stop early if it costs too much."""
    failures, spans, cost = {}, [], Cost()
    total: Summary | None = None
    unstarted = chunks_in(batch)
    for number, piece in enumerate(batch):
        result = attempt(_summarise, work, piece, number == 0)
        if isinstance(result, Failure):
            failures[piece.unit.key] = result
            unstarted -= len(piece.chunks)
            continue
        summary, own = result
        total = work.add([total, summary]) if total else summary
        spans.append(Span(piece.unit.key, piece.chunks.start, piece.chunks.start + own.chunks))
        cost.add(own)
        unstarted -= own.chunks
        if cost.in_batches > _OVERRUN:
            break
    if total is None:
        return Outcome(None, failures, cost)
    packed = Packed.of(spans, total)
    if shelf.is_reachable():
        # What a worker may not write, the client does. If the disk is full, it says so.
        with suppress(OSError):
            return Outcome(shelf.write(packed), failures, cost, unstarted)
    return Outcome(packed, failures, cost, unstarted)


def _summarise(work: Work, piece: Piece, may_stop: bool) -> tuple[Summary, Cost]:
    began, cost = time.perf_counter(), Cost()

    def chunks() -> Iterator[int]:
        for number in piece.chunks:
            cost.chunks += 1
            yield number
            if may_stop and cost.in_batches > _OVERRUN:
                return

    total: Summary | None = None
    for summary in work.summaries(piece.unit, chunks()):
        total = work.add([total, summary]) if total else summary
        cost.seconds, cost.size = time.perf_counter() - began, cost.size + summary.output_bytes
    assert total
    if cost.chunks == piece.unit.chunks:
        work.check(piece.unit, total)
    return total, cost


def chunks_in(pieces: Iterable[Piece]) -> int:
    """Count the chunks of some pieces."""
    return sum(len(piece.chunks) for piece in pieces)


class Batcher:
    """Cuts pieces into batches as they are asked for, sized by what earlier ones cost."""

    def __init__(self, pieces: list[Piece]) -> None:
        self._waiting = pieces[::-1]
        self.left = self._total = chunks_in(pieces)
        self._costs: defaultdict[str, Cost] = defaultdict(Cost)
        self._overall = Cost()

    def learn(self, batch: Batch, outcome: Outcome) -> None:
        """Note a batch's cost, and take back what was not started."""
        self._costs[batch[0].unit.dataset].add(outcome.cost)
        self._overall.add(outcome.cost)
        self.left += (unstarted := outcome.unstarted)
        for unit, chunks in reversed(batch):
            if unstarted <= 0:
                break
            self._waiting.append(Piece(unit, chunks[-unstarted:]))
            unstarted -= len(chunks)

    def _size(self, dataset: str, workers: int) -> int:
        # With many workers, a whole dataset is handed out before its first batch is back.
        cost = self._costs[dataset] if self._costs[dataset].chunks else self._overall
        if not cost.chunks:
            return 1
        fair = max(self.left / 2, self._total * _LAST_PART) / workers
        return max(int(min(cost.chunks / cost.in_batches, self._total / _LEAST_BATCHES, fair)), 1)

    def batches(self, workers: Callable[[], int]) -> Iterator[Batch]:
        """Yield batches until none is ``left``. ``workers`` says how many there are at the time."""
        waiting = self._waiting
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
            self.left -= chunks_in(batch)
            yield batch


def _fits(piece: Piece, dataset: str, room: int) -> bool:
    is_small = len(piece.chunks) <= min(room, _JOINING_CHUNKS)
    return is_small and piece.is_whole and piece.unit.dataset == dataset
