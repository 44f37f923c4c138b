"""Clocks and tables for the benchmarks."""

import itertools
import os
import subprocess
import sys
import time
from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple


class Cost(NamedTuple):
    """A command's wall time, and the peak memory of its largest process."""

    seconds: float
    megabytes: float


def one_core() -> None:
    """Confine this process, and all that it starts, to one core."""
    os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})


def best_of(repeats: int, function: Callable[[], object]) -> float:
    """Return the least wall time of a function, in seconds."""
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        function()
        times.append(time.perf_counter() - start)
    return min(times)


# A child's peak memory starts at its parent's, so a small process stands in between.
_MEASURE = (
    "import resource, subprocess, sys; subprocess.run(sys.argv[1:], stdout=-3, check=True);"
    "print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"
)


def command(*arguments: object) -> Cost:
    """Run ``anomaly`` with these arguments."""
    start = time.perf_counter()
    words = [sys.executable, "-m", "anomaly_processors", *map(str, arguments)]
    done = subprocess.run(
        [sys.executable, "-SIc", _MEASURE, *words], capture_output=True, text=True
    )
    if done.returncode:
        raise RuntimeError(done.stderr)
    return Cost(time.perf_counter() - start, int(done.stdout) / 1024)


def table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Print a Markdown table."""
    for row in itertools.chain([header, ["---"] * len(header)], rows):
        print("|", " | ".join(map(str, row)), "|", flush=True)
    print()
