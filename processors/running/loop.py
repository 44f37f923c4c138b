"""The one loop: compute what the store lacks, so that each unit is counted once or not at all."""

import functools
import itertools
from collections import defaultdict
from collections.abc import Iterator

from ..errors import FileError
from ..stages.summary import Summary
from .batches import Batcher, Cost, Outcome, Piece, Unit, Work, chunks_in, run_batch
from .ledger import FailedFilesError, Ledger
from .pool import Pool
from .store import Packed, Store, Stored
from .tasks import Failure


class Loop:
    """Does some ``work`` on ``units``, and keeps the ``ledger``.

    After :meth:`run`, ``done`` holds each dataset's stored summaries in the order of the units,
    and ``failures`` the reason for each unit that is in none of them.
    """

    def __init__(self, work: Work, units: list[Unit], store: Store, ledger: Ledger) -> None:
        self._work, self._store, self._ledger = work, store, ledger
        self._units = {unit.key: unit for unit in units}
        self.done: dict[str, list[Stored]] = {unit.dataset: [] for unit in units}
        self.failures: dict[str, Failure] = {}
        # The pieces of a unit wait here until it is known to be sound.
        self._pieces: defaultdict[str, list[Stored]] = defaultdict(list)

    def run(self, pool: Pool, what: str, *, warm_up: bool = True) -> None:
        """Compute all that is not stored. ``what`` names the progress bar."""
        self._ledger.planned += sum(unit.chunks for unit in self._units.values())
        missing = self._reuse()
        task = functools.partial(run_batch, self._work, self._store.shelf)
        batcher = Batcher(missing)
        with pool.progress(what, batcher.left) as advance:
            # Again, if some were handed back after the last had been handed out.
            while batcher.left:
                batches = batcher.batches(pool.expected_workers)
                for batch, outcome in pool.map_lists(task, batches, warm_up=warm_up):
                    if isinstance(outcome, Failure):
                        outcome = Outcome(None, {batch[0].unit.key: outcome}, Cost())
                    batcher.learn(batch, outcome)
                    self._receive(outcome)
                    advance(chunks_in(batch) - outcome.unstarted)
                warm_up = False
        self._conclude(skip=pool.running.skip_bad_files)

    def _reuse(self) -> list[Piece]:
        """Take up the stored work that belongs to the plan, and return what is missing."""
        covered: defaultdict[str, set[int]] = defaultdict(set)
        for stored in sorted(self._store.listed(), key=_chunks_stored, reverse=True):
            fits = all(
                key in self._units and covered[key].isdisjoint(range(start, stop))
                for key, start, stop in stored.spans
            )
            if fits and self._store.is_whole(stored):
                for key, start, stop in stored.spans:
                    covered[key].update(range(start, stop))
                self._ledger.reused += _chunks_stored(stored)
                self._file_away(stored)
        missing = []
        for key, unit in self._units.items():
            done = covered.get(key, ())
            for is_done, numbers in itertools.groupby(range(unit.chunks), done.__contains__):
                if not is_done:
                    first, *others = numbers
                    missing.append(Piece(unit, range(first, first + len(others) + 1)))
        return missing

    def _receive(self, outcome: Outcome) -> None:
        for key, failure in outcome.failures.items():
            self.failures.setdefault(key, failure)
        if (result := outcome.result) is not None:
            stored = self._store.shelf.write(result) if isinstance(result, Packed) else result
            self._ledger.computed += _chunks_stored(stored)
            self._file_away(stored)

    def _file_away(self, stored: Stored) -> None:
        unit, sound = self._units[stored.spans[0].key], [stored]
        if sum(s.stop - s.start for s in stored.spans if s.key == unit.key) < unit.chunks:
            sound = self._pieces[unit.key] = self._bounded([*self._pieces[unit.key], stored], unit)
            if sum(map(_chunks_stored, sound)) < unit.chunks or not self._passes(unit, sound):
                return
            del self._pieces[unit.key]
        self.done[unit.dataset] += sound
        self.done[unit.dataset] = self._bounded(self.done[unit.dataset])

    def _passes(self, unit: Unit, pieces: list[Stored]) -> bool:
        try:
            self._work.check(unit, self._sum(pieces))
        except FileError as error:
            self.failures[unit.key] = Failure(str(error))
            return False
        return True

    def _bounded(self, stored: list[Stored], unit: Unit | None = None) -> list[Stored]:
        """Merge summaries whose samples hold far more jets than will be kept.

        Never all the pieces of a ``unit``: a summary of a whole one stands for a sound one.
        """
        limit = self._work.sample_limit
        if not limit or sum(each.sample_size for each in stored) <= 2 * limit:
            return stored
        if unit and sum(map(_chunks_stored, stored)) == unit.chunks:
            return stored
        spans = [span for each in stored for span in each.spans]
        merged = self._store.shelf.write(Packed.of(spans, self._sum(stored)))
        for each in stored:
            self._store.discard(each)
        return [merged]

    def _sum(self, stored: list[Stored]) -> Summary:
        return functools.reduce(lambda *both: self._work.add(both), map(self._store.read, stored))

    def _conclude(self, *, skip: bool) -> None:
        place = {key: number for number, key in enumerate(self._units)}
        for stored in self.done.values():
            stored.sort(key=lambda each: (place[each.spans[0].key], each.spans[0].start))
        self.done = {dataset: stored for dataset, stored in self.done.items() if stored}
        for key in sorted(self.failures, key=place.__getitem__):
            unit = self._units[key]
            self._ledger.fail(unit.dataset, unit.name, self.failures[key].reason)
        if self.failures and not (skip and self.done):
            raise FailedFilesError(
                f"{self._ledger.failure_message()}\nFinished work is kept for the next run."
                + (" To go on without these, add --skip-bad-files." if self.done else "")
            )

    def total(self, dataset: str) -> Summary:
        """Add up a dataset's sums and samples."""
        return self._sum(self.done[dataset])

    def keys(self) -> Iterator[str]:
        """Yield the keys of the stored work that a later run may reuse."""
        for stored in (*self.done.values(), *self._pieces.values()):
            yield from (each.key for each in stored)


def _chunks_stored(stored: Stored) -> int:
    return sum(span.stop - span.start for span in stored.spans)
