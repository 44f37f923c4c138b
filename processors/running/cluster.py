"""Tasks on dask workers, which may come, go and die at any time."""

import functools
import itertools
import logging
import queue
import signal
import time
import uuid
from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError
from contextlib import ExitStack
from typing import Any, NamedTuple, Self

import cloudpickle

from anomaly.core.errors import InputError

from ..inputs.addresses import public
from ..version import code_version
from .options import Running
from .tasks import Evicted, Raised, run_task

_LOST_SCHEDULER = "The connection to the scheduler was lost. Run the command again to resume."
# For each worker: one running, and enough waiting that none idles while the client is busy.
_TASKS_A_WORKER = 3
_RECOUNT_SECONDS = 2.0
# Dask gives a task up once it has seen four workers die, so this is forty deaths.
_MOST_LOSSES = 10
# Tasks last seconds, and nobody sees a dashboard. With a few workers, dask's frequent polling
# would be most of the client's work.
_LOCAL_SETTINGS = {
    "distributed.admin.tick.interval": "1s",
    "distributed.admin.tick.cycle": "10s",
    "distributed.admin.system-monitor.interval": "30s",
    "distributed.scheduler.work-stealing-interval": "2s",
    "distributed.scheduler.active-memory-manager.start": False,
    "distributed.worker.memory.monitor-interval": "1s",
    "distributed.worker.profile.enabled": False,
    # Dask's own value returns all freed memory at once, and each chunk then faults it in again.
    "distributed.nanny.pre-spawn-environ.MALLOC_TRIM_THRESHOLD_": 128_000_000,
    "distributed.nanny.pre-spawn-environ.MALLOC_MMAP_THRESHOLD_": 32_000_000,
}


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
        while not self._next_done(done):
            pass
        if not probe.result():
            raise InputError("The workers lack anomaly-finder. Install this version on them.")

    def workers(self) -> int:
        """Return the number of worker threads, as counted a moment ago, or at least 1."""
        if time.monotonic() - self._counted > _RECOUNT_SECONDS:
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
        client = self._client
        done: queue.SimpleQueue[Any] = queue.SimpleQueue()
        # As a task's result it reaches each worker once, and survives the loss of any.
        code = cloudpickle.dumps(functools.partial(run_task, function, code_version()))
        shared = client.submit(cloudpickle.loads, code, key=f"load-{uuid.uuid4().hex}")
        pending: dict[Any, _Task] = {}

        def submit(tasks: list[_Task]) -> None:
            for task, future in zip(tasks, _submit(client, shared, tasks), strict=True):
                pending[future] = task
                future.add_done_callback(done.put)

        try:
            while True:
                room = _TASKS_A_WORKER * self.expected_workers - len(pending)
                # Several at a time, since a submission costs the client more than a task does.
                if room >= self.expected_workers / 2:
                    submit([_Task(item) for item in itertools.islice(items, room)])
                if not pending:
                    return
                if not (future := self._next_done(done)):
                    continue
                task, result = pending.pop(future), self._result(future)
                future.release()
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
        finally:
            if client.status == "running":
                client.cancel([*pending, shared])

    def _next_done(self, done: "queue.SimpleQueue[Any]") -> Any:
        """Return a finished future, or None after a second without one."""
        try:
            return done.get(timeout=1)
        except queue.Empty:
            self._check_alive()
            return None

    def _check_alive(self) -> None:
        if self._client.status != "running":
            raise InputError(_LOST_SCHEDULER)
        self.workers()
        timeout = self._running.worker_timeout
        if not self._workers and time.monotonic() - self._last_seen > timeout:
            raise InputError(
                f"No worker connected for {timeout:g} s. {self._advice()} "
                "To wait longer, raise --worker-timeout."
            )

    def _result(self, future: Any) -> Any:
        from distributed import KilledWorker

        while True:
            try:
                return future.result(timeout=10)
            except TimeoutError:
                # Its worker died with the result, and the task waits for another.
                self._check_alive()
            except KilledWorker:
                # Dask blames every task of a dead worker. Run apart, only a guilty one fails.
                return Evicted()
            except CancelledError:
                raise InputError(_LOST_SCHEDULER) from None


def _submit(client: Any, shared: Any, tasks: list[_Task]) -> Any:
    """Submit tasks as bytes, so that a scheduler without this package can pass them on."""
    if not tasks:
        return []
    return client.map(
        lambda run, item, apart: run(cloudpickle.loads(item), apart=apart),
        [shared] * len(tasks),
        [cloudpickle.dumps(task.item) for task in tasks],
        [task.losses > 0 for task in tasks],
        key=[f"anomaly-{uuid.uuid4().hex}" for _ in tasks],
    )


def default_workers() -> int:
    """Return the cores that this process may use, but not all of a large shared machine."""
    from dask.system import CPU_COUNT

    return min(CPU_COUNT, 16)


def local_cluster(workers: int) -> Any:
    """Start processes that listen on loopback only, with TLS against a login node's other users."""
    import dask
    import distributed

    with dask.config.set(_LOCAL_SETTINGS):
        return distributed.LocalCluster(
            n_workers=workers,
            threads_per_worker=1,
            host="127.0.0.1",
            dashboard_address="127.0.0.1:0",
            scheduler_kwargs={"dashboard": False},
            security=True,
            silence_logs=logging.CRITICAL,
        )
