"""How a function, its items and their results travel through a dask scheduler.

The function holds a finder, of some megabytes. It lies on the scheduler, where each worker fetches
it once. Were it a dependency of the tasks, each would carry a list of all workers that have it, and
these would have to reach one another. All travels as bytes, for a scheduler without this package.
"""

import asyncio
import functools
import pkgutil
import queue
import threading
import uuid
from collections.abc import Callable, Sequence
from concurrent.futures import CancelledError, Future
from typing import Any, Self

import cloudpickle
import pyarrow as pa

from anomaly.core.errors import InputError

from ..version import code_version
from .tasks import Evicted, Raised, run_task

LOST_SCHEDULER = "The connection to the scheduler was lost. Run the command again to resume."
# Enough to hide the workers' distance. A result may be a whole batch's output.
_RESULTS_IN_HAND = 8


class Dispatch:
    """Calls of one function on dask workers. Each has a future, by which its result is known."""

    def __init__(self, client: Any, function: Callable[[Any], Any]) -> None:
        from distributed import Scheduler

        self._client, self._loop = client, client.loop.asyncio_loop
        # A scheduler in this process reaches the workers, so results need not pass through it.
        self._direct = isinstance(getattr(client.cluster, "scheduler", None), Scheduler) or None
        self._key = f"anomaly-{uuid.uuid4().hex}"
        self._code = _packed(functools.partial(run_task, function, code_version()))
        self._fetches: dict[Any, Future[None]] = {}
        self._free_hands = asyncio.Semaphore(_RESULTS_IN_HAND)
        self._results: queue.SimpleQueue[tuple[Any, Any]] = queue.SimpleQueue()

    def __enter__(self) -> Self:
        from distributed.protocol.serialize import to_serialize

        # So wrapped, it is not copied for each worker that asks.
        self._client.set_metadata(self._key, to_serialize(self._code))
        return self

    def __exit__(self, *_: object) -> None:
        if self._client.status == "running":
            for fetch in self._fetches.values():
                fetch.cancel()
            self._client.cancel(list(self._fetches))
            self._client.set_metadata(self._key, None)

    def submit(self, calls: Sequence[tuple[Any, bool]]) -> list[Any]:
        """Start calls, each an item and whether to run it apart, and return their futures."""
        if not calls:
            return []
        runner = f"{__name__}:run_call"
        futures = self._client.map(
            lambda key, call: pkgutil.resolve_name(runner)(key, call),
            [self._key] * len(calls),
            [cloudpickle.dumps(call) for call in calls],
            key=[f"anomaly-{uuid.uuid4().hex}" for _ in calls],
        )
        for each in futures:
            self._fetches[each] = asyncio.run_coroutine_threadsafe(self._fetch(each), self._loop)
        return list(futures)

    async def _fetch(self, future: Any) -> None:
        """Bring a result here. If its worker dies with it, only this waits for another."""
        from distributed import KilledWorker

        await future.exception()  # Waits, and leaves the result on its worker.
        await self._free_hands.acquire()
        try:
            result = await self._client.gather(future, direct=self._direct, asynchronous=True)
        except KilledWorker:
            # Dask blames every task of a dead worker. Run apart, only a guilty one fails.
            result = Evicted()
        except CancelledError:
            result = Raised(InputError(LOST_SCHEDULER))
        except Exception as error:
            result = Raised(error)
        self._results.put((future, result))

    def next_result(self, timeout: float) -> tuple[Any, Any]:
        """Return a call's future and its result, or raise ``queue.Empty``."""
        future, result = self._results.get(timeout=timeout)
        self._loop.call_soon_threadsafe(self._free_hands.release)
        del self._fetches[future]
        future.release()
        return future, result


def _packed(function: Callable[..., Any]) -> bytes:
    stream = pa.BufferOutputStream()
    with pa.CompressedOutputStream(stream, "zstd") as compressing:
        cloudpickle.dump(function, compressing)
    return bytes(stream.getvalue())


def _unpacked(code: bytes) -> Any:
    return cloudpickle.loads(pa.input_stream(pa.py_buffer(code), "zstd").read())


def _from_scheduler(key: str) -> Any:
    from distributed import get_worker
    from distributed.protocol.serialize import Serialize
    from distributed.utils import sync

    worker = get_worker()
    code = sync(worker.loop, worker.scheduler.get_metadata, keys=[key])
    # Between the threads of one process, it comes still wrapped.
    return _unpacked(bytes(code.data if isinstance(code, Serialize) else code))


class _Functions(threading.local):
    """A worker thread's latest functions. Several commands may share a cluster."""

    def __init__(self) -> None:
        self.get = functools.lru_cache(maxsize=4)(_from_scheduler)


_FUNCTIONS = _Functions()


def run_call(key: str, call: bytes) -> Any:
    """Run a call on a worker."""
    try:
        function = _FUNCTIONS.get(key)
    except OSError:
        return Evicted()
    item, apart = cloudpickle.loads(call)
    return function(item, apart=apart)
