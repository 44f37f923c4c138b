"""Running tasks, here or on dask, with each result handed over as it comes."""

import functools
import itertools
import logging
import queue
import signal
import time
import uuid
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError
from contextlib import ExitStack
from dataclasses import dataclass
from typing import Any, Self

import cloudpickle
from rich.console import Console
from rich.progress import MofNCompleteColumn, Progress

from anomaly.core.errors import InputError

from ..errors import FileError, ReadError
from ..version import code_version
from .options import Running

_DELAYS = (0.0, 0.5, 2.0)
# Enough for adaptive scaling to see the demand, and few enough for a scheduler's memory.
_TASKS_IN_FLIGHT = 5000
_LOST_SCHEDULER = "The connection to the scheduler was lost. Run the command again to resume."


@dataclass(frozen=True)
class Failure:
    """Why a task gave no result."""

    reason: str


def attempt(function: Callable[[Any], Any], item: Any, version: str) -> Any:
    """Run a task, again after a read error. A file's fault becomes a :class:`Failure`."""
    if version != code_version():
        raise InputError(
            f"A worker runs anomaly-finder {code_version()}, but this is {version}. "
            "Install the same version on the workers, and restart them."
        )
    for delay in _DELAYS:
        time.sleep(delay)
        try:
            return function(item)
        except ReadError as error:
            reason = str(error)
        except FileError as error:
            return Failure(str(error))
    return Failure(reason)


class Pool(ExitStack):
    """The machines of one command. A cluster starts when it is first needed."""

    def __init__(self, running: Running, local_workers: int) -> None:
        super().__init__()
        self.running = running
        self._local_workers = local_workers
        self._client: Any = None
        self._advice: Callable[[], str] = lambda: "Check that the cluster has workers running."

    def __enter__(self) -> Self:
        return self

    def map(
        self,
        function: Callable[[Any], Any],
        items: Sequence[Any],
        what: str,
        *,
        light: bool = False,
        warm_up: bool = True,
    ) -> Iterator[tuple[int, Any]]:
        """Yield each item's index and result, in any order.

        ``light`` work is not worth starting a local cluster for. To ``warm_up`` is to run
        one task here first, which compiles the kernels once for all local workers.
        """
        here = 0
        if self.running.is_local:
            here = len(items) if light or self._local_workers == 1 else min(warm_up, len(items))
        results = itertools.chain(
            ((index, attempt(function, items[index], code_version())) for index in range(here)),
            self._on_dask(function, items, first=here),
        )
        columns = *Progress.get_default_columns(), MofNCompleteColumn()
        shown = self.running.progress and len(items) > 0
        bar = Progress(
            *columns, console=Console(stderr=True), disable=not shown, redirect_stdout=False
        )
        with bar:
            yield from bar.track(results, total=len(items), description=what)

    def _on_dask(
        self, function: Callable[[Any], Any], items: Sequence[Any], first: int
    ) -> Iterator[tuple[int, Any]]:
        if first == len(items):
            return
        client = self._client = self._client or self._connect()
        done: queue.SimpleQueue[Any] = queue.SimpleQueue()
        self._check_workers(client, done)
        # As a task's result it reaches each worker once, and survives the loss of any.
        prefix = f"anomaly-{uuid.uuid4().hex}"
        task = functools.partial(attempt, function, version=code_version())
        shared = client.submit(cloudpickle.loads, cloudpickle.dumps(task), key=f"{prefix}-code")
        pending: dict[Any, int] = {}
        waiting = iter(range(first, len(items)))
        try:
            while True:
                if len(pending) <= _TASKS_IN_FLIGHT * 0.9:
                    batch = list(itertools.islice(waiting, _TASKS_IN_FLIGHT - len(pending)))
                    futures = _submit(client, shared, {f"{prefix}-{i}": items[i] for i in batch})
                    for index, future in zip(batch, futures, strict=True):
                        pending[future] = index
                        future.add_done_callback(done.put)
                if not pending:
                    return
                future = self._next_done(client, done)
                yield pending.pop(future), self._result(client, future)
                future.release()
        finally:
            if client.status == "running":
                client.cancel([*pending, shared])

    def _check_workers(self, client: Any, done: "queue.SimpleQueue[Any]") -> None:
        """Wait for a worker, with a task that needs nothing of this package."""
        probe = client.submit(
            lambda: __import__("importlib.util").util.find_spec("anomaly_processors") is not None,
            pure=False,
        )
        probe.add_done_callback(done.put)
        if not self._next_done(client, done).result():
            raise InputError("The workers lack anomaly-finder. Install this version on them.")

    def _next_done(self, client: Any, done: "queue.SimpleQueue[Any]") -> Any:
        last_seen = time.monotonic()
        while True:
            try:
                return done.get(timeout=1)
            except queue.Empty:
                if client.status != "running":
                    raise InputError(_LOST_SCHEDULER) from None
                if client.nthreads():
                    last_seen = time.monotonic()
                elif time.monotonic() - last_seen > self.running.worker_timeout:
                    raise self._no_workers() from None

    def _result(self, client: Any, future: Any) -> Any:
        from distributed import KilledWorker

        while True:
            try:
                return future.result(timeout=self.running.worker_timeout)
            except TimeoutError:
                # Its worker died with the result, and the task waits for another.
                if not client.nthreads():
                    raise self._no_workers() from None
            except KilledWorker:
                return Failure(
                    "it killed each worker that tried it, probably for lack of memory. "
                    "Lower --chunk-size."
                )
            except CancelledError:
                raise InputError(_LOST_SCHEDULER) from None

    def _no_workers(self) -> InputError:
        return InputError(
            f"No worker connected for {self.running.worker_timeout:g} s. "
            f"{self._advice()} To wait longer, raise --worker-timeout."
        )

    def _connect(self) -> Any:
        import distributed

        running = self.running
        if running.client:
            return running.client
        if running.condor:
            # Importing dask-jobqueue makes Ctrl-C exit with status 0, as if all were well.
            on_interrupt = signal.getsignal(signal.SIGINT)
            from .condor import CondorPool

            if signal.getsignal(signal.SIGINT) is not on_interrupt:
                signal.signal(signal.SIGINT, on_interrupt)
            condor = self.enter_context(CondorPool(running.site, running.workers))
            target, self._advice = condor.cluster, condor.advice
        else:
            target = running.scheduler or self.enter_context(local_cluster(self._local_workers))
        try:
            return self.enter_context(distributed.Client(target, set_as_default=False))
        except (OSError, ValueError) as error:
            raise InputError(
                f"Cannot reach the scheduler {running.scheduler}: {error}. Check its address."
            ) from None


def _submit(client: Any, task: Any, items: dict[str, Any]) -> Any:
    """Submit tasks as bytes, so that a scheduler without this package can pass them on."""
    packed = [cloudpickle.dumps(item) for item in items.values()]
    return items and client.map(
        lambda run, item: run(cloudpickle.loads(item)), [task] * len(items), packed, key=[*items]
    )


def default_workers() -> int:
    """Return the cores that this process may use, but not all of a large shared machine."""
    from dask.system import CPU_COUNT

    return min(CPU_COUNT, 16)


def local_cluster(workers: int) -> Any:
    """Start processes that listen on loopback only, with TLS against a login node's other users."""
    import dask
    import distributed

    # With no dashboard, nobody would see the profiles.
    with dask.config.set({"distributed.worker.profile.enabled": False}):
        return distributed.LocalCluster(
            n_workers=workers,
            threads_per_worker=1,
            host="127.0.0.1",
            dashboard_address="127.0.0.1:0",
            scheduler_kwargs={"dashboard": False},
            security=True,
            silence_logs=logging.CRITICAL,
        )
