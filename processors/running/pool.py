"""The machines of one command: this process, or dask workers."""

import functools
import itertools
import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from typing import Any, Self

from rich.console import Console
from rich.progress import MofNCompleteColumn, Progress

from .cluster import Cluster
from .options import Running
from .tasks import Failure, attempt

# Opening so many files takes a worker some seconds.
_GROUP = 200
_FEW_ITEMS = 32


class Pool(ExitStack):
    """Runs tasks, and hands over each result as it comes. A cluster starts when first needed."""

    def __init__(self, running: Running, local_workers: int) -> None:
        super().__init__()
        self.running = running
        self._local_workers = local_workers
        self._cluster: Cluster | None = None

    def __enter__(self) -> Self:
        return self

    def workers(self) -> int:
        """Return how many tasks can run at once, as far as is known."""
        return self._cluster.workers() if self._cluster else self._local_workers

    def expected_workers(self) -> int:
        """Return how many workers to provide tasks for."""
        return self._cluster.expected_workers if self._cluster else self._local_workers

    @contextmanager
    def progress(self, what: str, total: int) -> Iterator[Callable[[int], None]]:
        """Show a progress bar, and yield the function that advances it."""
        columns = *Progress.get_default_columns(), MofNCompleteColumn()
        shown = self.running.progress and total > 0
        with Progress(
            *columns, console=Console(stderr=True), disable=not shown, redirect_stdout=False
        ) as bar:
            yield functools.partial(bar.advance, bar.add_task(what, total=total))

    def map(
        self, function: Callable[[Any], Any], items: Iterable[Any], *, warm_up: bool = False
    ) -> Iterator[tuple[Any, Any]]:
        """Yield each item with its result, in any order. Items are drawn as workers need them.

        The result is a :class:`Failure` if the item kills the process that works on it. To
        ``warm_up`` is to run one task here, which compiles the kernels for all local workers.
        """
        items = iter(items)
        if self.running.is_local:
            here = None if self._local_workers == 1 else int(warm_up)
            yield from ((item, function(item)) for item in itertools.islice(items, here))
        for first in items:
            yield from self._connected().map(function, itertools.chain([first], items))

    def map_lists(
        self, function: Callable[[list], Any], lists: Iterable[list], *, warm_up: bool = False
    ) -> Iterator[tuple[list, Any]]:
        """As :meth:`map`; but the members of a list that kills its process are tried one by one."""
        suspects = []
        for members, result in self.map(function, lists, warm_up=warm_up):
            if isinstance(result, Failure) and len(members) > 1:
                suspects += [[member] for member in members]
            else:
                yield members, result
        yield from self.map(function, suspects)

    def _connected(self) -> Cluster:
        if self._cluster is None:
            self._cluster = self.enter_context(Cluster(self.running, self._local_workers))
        return self._cluster

    def map_small(
        self, function: Callable[[Any], Any], items: Sequence[Any], what: str
    ) -> Iterator[tuple[int, Any]]:
        """Yield each index with its result or :class:`Failure`, for items too quick for a task."""
        task = functools.partial(_attempt_each, function)
        numbered = list(enumerate(items))
        with self.progress(what, len(items)) as advance:
            # A few are not worth starting a local cluster for.
            if self.running.is_local and (len(items) < _FEW_ITEMS or self._local_workers == 1):
                for index, item in numbered:
                    yield index, attempt(function, item)
                    advance(1)
                return
            workers = self._connected().expected_workers if items else 1
            size = min(math.ceil(len(items) / (2 * workers)), _GROUP) or 1
            groups = [numbered[first : first + size] for first in range(0, len(items), size)]
            for group, results in self.map_lists(task, groups):
                yield from [(group[0][0], results)] if isinstance(results, Failure) else results
                advance(len(group))


def _attempt_each(
    function: Callable[[Any], Any], group: list[tuple[int, Any]]
) -> list[tuple[int, Any]]:
    return [(index, attempt(function, item)) for index, item in group]
