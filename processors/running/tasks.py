"""How a task is run on a worker: again after a read error, and apart if it may be deadly."""

import os
import signal
import subprocess
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

import cloudpickle

from anomaly.core.errors import InputError

from ..errors import FileError, ReadError
from ..version import code_version

_DELAYS = (0.0, 0.5, 2.0)
# A batch system's way to evict a job, whose processes all get it.
_EVICTIONS = (-signal.SIGTERM, -signal.SIGHUP, -signal.SIGQUIT)


@dataclass(frozen=True)
class Failure:
    """Why a file gave no result."""

    reason: str


class Raised(NamedTuple):
    """A task's exception, as a value, so that it is never taken for one of dask's own."""

    error: BaseException


class Evicted(NamedTuple):
    """A task that was stopped from outside, and is to be run again."""


def attempt(function: Callable[..., Any], *arguments: Any) -> Any:
    """Call a function, again after a read error. A file's fault becomes a :class:`Failure`."""
    for delay in _DELAYS:
        time.sleep(delay)
        try:
            return function(*arguments)
        except ReadError as error:
            reason = str(error)
        except FileError as error:
            return Failure(str(error))
    return Failure(reason)


def run_task(
    function: Callable[[Any], Any], version: str, item: Any, *, apart: bool = False
) -> Any:
    """Run a task on a worker; if ``apart``, in a process of its own."""
    try:
        if version != code_version():
            raise InputError(
                f"A worker runs anomaly-finder {code_version()}, but this is {version}. "
                "Install the same version on the workers, and restart them."
            )
        return _in_own_process(function, version, item) if apart else function(item)
    except Exception as error:
        return Raised(error)


def _in_own_process(*arguments: Any) -> Any:
    """If that process dies and the worker lives, the task is to blame, and no eviction."""
    done = subprocess.run(
        [sys.executable, "-c", f"from {__name__} import serve; serve()"],
        input=cloudpickle.dumps(arguments),
        stdout=subprocess.PIPE,
        env=os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)},
        check=False,
    )
    if done.returncode in _EVICTIONS:
        return Evicted()
    if done.returncode or not done.stdout:
        return Failure(
            "it killed the process that read it, probably for lack of memory. Lower --chunk-size."
        )
    return cloudpickle.loads(done.stdout)


def serve() -> None:
    """Run the task on standard input, and write its result to standard output."""
    with os.fdopen(os.dup(1), "wb") as results:
        os.dup2(2, 1)  # Whatever the task prints.
        cloudpickle.dump(run_task(*cloudpickle.load(sys.stdin.buffer)), results)
