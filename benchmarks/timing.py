"""Clocks and tables for the benchmarks, which need Linux."""

import itertools
import os
import subprocess
import sys
import time
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

Row = list[object]


class Cost(NamedTuple):
    """A wall time, and the peak memory of the largest process, where that is known."""

    seconds: float
    megabytes: float | None = None

    def per(self, count: int) -> "Cost":
        """Share the time among some jets or events."""
        return self._replace(seconds=self.seconds / count)


def one_core() -> None:
    """Confine this process, and all that it starts, to one core."""
    os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})


def peak_megabytes() -> float:
    """Return this process's peak resident memory."""
    status = Path("/proc/self/status").read_text()
    return int(status.partition("VmHWM:")[2].split()[0]) / 1024


def _once(function: Callable[[], object]) -> Cost:
    Path("/proc/self/clear_refs").write_text("5")  # Forgets the earlier peak.
    start = time.perf_counter()
    function()
    return Cost(time.perf_counter() - start, peak_megabytes())


def in_turns(rounds: int, *functions: Callable[[], object]) -> list[Cost]:
    """Return each function's best run. They take turns, so a busy spell slows them alike."""
    runs = [[_once(function) for function in functions] for _ in range(rounds)]
    return [min(own) for own in zip(*runs, strict=True)]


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


def busy(worker: Any, began: Any, ended: Any) -> dict[str, str]:
    """Say what share of the time some workers spent in tasks, given arrays with one entry each."""
    workers = set(worker)
    # From when the last worker joins, until the first finds nothing left to do.
    start = max(began[worker == each].min() for each in workers)
    stop = min(ended[worker == each].max() for each in workers)
    within = (ended.clip(start, stop) - began.clip(start, stop)).sum() / len(workers)
    in_all = (ended - began).sum() / len(workers)
    return {
        "All at work, s": f"{stop - start:.0f}",
        "Busy then": f"{within / (stop - start):.0%}",
        "Busy from first task to last": f"{in_all / (ended.max() - began.min()):.0%}",
    }


def _duration(seconds: float) -> str:
    return f"{seconds:.3g} s" if seconds > 0.05 else f"{float(f'{seconds * 1e6:.3g}'):,g} us"


def row(work: str, ours: Cost, peer: str = "", theirs: Cost | None = None) -> Row:
    """Make a row of the table of speeds."""
    own: Row = [
        work,
        _duration(ours.seconds),
        f"{ours.megabytes:,.0f} MB" if ours.megabytes else "",
    ]
    if theirs is None:
        return [*own, "", ""]
    return [*own, f"{peer}: {_duration(theirs.seconds)}", f"{theirs.seconds / ours.seconds:.3g}"]


def table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Print a Markdown table."""
    for cells in itertools.chain([header, ["---"] * len(header)], rows):
        print("|", " | ".join(map(str, cells)), "|", flush=True)
    print()
