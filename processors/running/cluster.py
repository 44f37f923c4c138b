"""Tasks on dask workers, which may come, go and die at any time."""

import itertools
import queue
import signal
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from typing import Any, NamedTuple, Self

from anomaly.core.errors import InputError

from ..inputs.addresses import public
from .dispatch import LOST_SCHEDULER, Dispatch
from .options import Running
from .scheduler import SETTINGS, local_cluster
from .tasks import Evicted, Raised

# For each worker: one running, and enough waiting that none idles while the client is busy.
_TASKS_A_WORKER = 3
_SUBMITTED_AT_ONCE = 32
_POLL_SECONDS = 5.0
# Dask gives a task up once it has seen four workers die, so this is forty deaths.
_MOST_LOSSES = 10


class _Task(NamedTuple):
    item: Any
    losses: int = 0


class Cluster(ExitStack):
    """A dask client, with the cluster behind it if that was started for this command."""

    def __init__(self, running: Running, local_workers: int) -> None:
        super().__init__()
        self._running, self._local_workers = running, local_workers
        self._advice: Callable[[], str] = lambda: "Check that the cluster has workers running."
        self._most_jobs, self._workers, self._counted = 0, 0, 0.0
        self._last_seen = time.monotonic()
        self._poll_seconds = min(_POLL_SECONDS, running.worker_timeout)

    def __enter__(self) -> Self:
        try:
            self._client = self._running.client or self._connect()
            self._last_seen = time.monotonic()
            self._check_workers()
        except BaseException:
            self.close()
            raise
        return self

    def _connect(self) -> Any:
        import dask
        import distributed

        running = self._running
        if running.condor:
            # Importing dask-jobqueue makes Ctrl-C exit with status 0, as if all were well.
            on_interrupt = signal.getsignal(signal.SIGINT)
            from .condor import CondorPool

            if signal.getsignal(signal.SIGINT) is not on_interrupt:
                signal.signal(signal.SIGINT, on_interrupt)
            condor = self.enter_context(CondorPool(running.site, running.workers))
            target, self._advice, self._most_jobs = condor.cluster, condor.advice, condor.most_jobs
        else:
            target = running.scheduler or self.enter_context(local_cluster(self._local_workers))
        try:
            with dask.config.set(SETTINGS):
                return self.enter_context(distributed.Client(target, set_as_default=False))
        except (OSError, ValueError) as error:
            raise InputError(
                public(
                    f"Cannot reach the scheduler {running.scheduler}: {error}. Check its address."
                )
            ) from None

    def _check_workers(self) -> None:
        """Wait for a worker, with a task that needs nothing of this package."""
        done: queue.SimpleQueue[Any] = queue.SimpleQueue()
        probe = self._client.submit(
            lambda: __import__("importlib.util").util.find_spec("anomaly_processors") is not None,
            pure=False,
        )
        probe.add_done_callback(done.put)
        self._patiently(done.get)
        if not probe.result():
            raise InputError("The workers lack anomaly-finder. Install this version on them.")

    def workers(self) -> int:
        """Return the number of worker threads, as counted a moment ago, or at least 1."""
        if not self._workers or time.monotonic() - self._counted > self._poll_seconds:
            self._workers, self._counted = sum(self._client.nthreads().values()), time.monotonic()
            if self._workers:
                self._last_seen = self._counted
        return max(self._workers, 1)

    @property
    def expected_workers(self) -> int:
        """The workers to provide tasks for. A pool that adapts grows only if tasks are waiting."""
        return max(self.workers(), self._most_jobs)

    def map(
        self, function: Callable[[Any], Any], items: Iterator[Any]
    ) -> Iterator[tuple[Any, Any]]:
        """Yield each item with its result, in any order."""
        pending: dict[Any, _Task] = {}

        def submit(tasks: list[_Task]) -> None:
            calls = [(task.item, task.losses > 0) for task in tasks]
            pending.update(zip(dispatch.submit(calls), tasks, strict=True))

        with Dispatch(self._client, function) as dispatch:
            finished = 0
            while True:
                workers = self.expected_workers
                # The queue fills only as results come, since these show how large items may be.
                room = min(workers + finished, _TASKS_A_WORKER * workers) - len(pending)
                # Several at a time, since a submission costs the client more than a task does.
                if room >= min(workers / 2, _SUBMITTED_AT_ONCE) or len(pending) < workers:
                    submit([_Task(item) for item in itertools.islice(items, room)])
                if not pending:
                    return
                future, result = self._patiently(dispatch.next_result)
                task, finished = pending.pop(future), finished + 1
                if isinstance(result, Raised):
                    raise result.error
                if not isinstance(result, Evicted):
                    yield task.item, result
                elif task.losses < _MOST_LOSSES:
                    submit([task._replace(losses=task.losses + 1)])
                else:
                    raise InputError(
                        "Workers keep dying on one task, so they may be stopped for their memory. "
                        "Give them more, or lower --chunk-size; finished work is kept."
                    )

    def _patiently(self, take: Callable[..., Any]) -> Any:
        """Take from a queue, for as long as the cluster lives."""
        while True:
            try:
                return take(timeout=self._poll_seconds)
            except queue.Empty:
                self._check_alive()

    def _check_alive(self) -> None:
        if self._client.status != "running":
            raise InputError(LOST_SCHEDULER)
        self.workers()
        timeout = self._running.worker_timeout
        if not self._workers and time.monotonic() - self._last_seen > timeout:
            raise InputError(
                f"No worker connected for {timeout:g} s. {self._advice()} "
                "To wait longer, raise --worker-timeout."
            )
