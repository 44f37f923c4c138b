"""How many workers one client can keep busy, and what many files and datasets cost it.

Usage: scaling.py shared|unshared|files|datasets [COUNT]

The client and the scheduler share this process, so its CPU time is theirs.
"""

import contextlib
import io
import sys
import tempfile
import time
from pathlib import Path
from typing import Any, NamedTuple

import distributed
from samples import QCD, branches_of, distinct_copies, repeated
from timing import peak_megabytes, table

import anomaly_processors as processors
from anomaly_processors.outputs import terminal
from anomaly_processors.running.scheduler import local_cluster

USUAL, SMALL, DATASETS = 40_000, 10, 4
UNUSED = ("GenPart", "Delphes")
OPTIONAL = ("Track_charge", "Track_dxy", "Jet_mass", "fixedGrid", "run", "luminosity", "event")


class Run(NamedTuple):
    """A run's results, and the CPU seconds of the client and of all workers."""

    results: processors.Results
    client: float
    workers: float

    @property
    def events(self) -> int:
        """The events that were counted."""
        return sum(each.events for each in self.results.run.datasets.values())


def run(client: Any, inputs: Any, output: str | Path, finder: str = "extended") -> Run:
    """Evaluate some files."""

    def clocks() -> tuple[float, float]:
        return time.process_time(), sum(client.run(time.process_time).values())

    before = clocks()
    running = processors.Running(client=client, progress=False)
    results = processors.evaluate(finder, inputs, output, running=running)
    return Run(results, *(end - start for start, end in zip(before, clocks(), strict=True)))


def copies(scratch: Path, events: int, count: int, without: tuple[str, ...] = UNUSED) -> Path:
    """Return a folder of ``count`` files."""
    needed = {k: v for k, v in branches_of(QCD).items() if not k.startswith(without)}
    one = repeated(needed, scratch / "one.root", events)
    return distinct_copies(one, Path(tempfile.mkdtemp(dir=scratch), "files"), count)


def _ratio(client: Any, scratch: Path, count: int, output: Path) -> dict[str, str]:
    """Compare a run on all files with one on a tenth, to tell a file's cost from a run's."""
    # To spare the disk, several datasets list the same files.
    listed = sorted(copies(scratch, USUAL, count // DATASETS).iterdir())
    small, large = (
        run(client, {f"qcd{number}": own for number in range(DATASETS)}, output / str(len(own)))
        for own in (listed[: len(listed) // 10], listed)
    )
    assert large.events == count * USUAL
    extra = (large.client - small.client) / (count - count // 10)
    return {
        "Files of 40,000 events": f"{count:,}",
        "Written by": "workers" if all(client.run(output.exists).values()) else "client",
        "Workers, s": f"{large.workers:.0f}",
        "Client, s": f"{large.client:.2f}",
        "Ratio": f"{large.workers / large.client:.0f}",
        "An extra file, client, ms": f"{1000 * extra:.2f}",
        "An extra file, ratio": f"{large.workers / count / extra:.0f}",
    }


def shared(client: Any, scratch: Path, count: int) -> dict[str, str]:
    """Write to a folder that the workers see."""
    return _ratio(client, scratch, count, scratch / "out")


def unshared(client: Any, scratch: Path, count: int) -> dict[str, str]:
    """Write to a path that leads elsewhere in every other process."""
    with contextlib.chdir(scratch):
        return _ratio(client, scratch, count, Path("/proc/self/cwd/unshared"))


def files(client: Any, scratch: Path, count: int) -> dict[str, str]:
    """Run one dataset of many small files. They have few branches, which only spares workers."""
    folder = copies(scratch, SMALL, count, UNUSED + OPTIONAL)
    done = run(client, f"qcd={folder}", scratch / "out", "paper")
    assert done.events == count * SMALL
    return {
        "Files": f"{count:,}",
        "Workers, ms a file": f"{1000 * done.workers / count:.1f}",
        "Client, ms a file": f"{1000 * done.client / count:.2f}",
        "Client, MB": f"{peak_megabytes():.0f}",
    }


def datasets(client: Any, scratch: Path, count: int) -> dict[str, str]:
    """Run many datasets of one file."""
    done = run(client, str(copies(scratch, 100, count)), scratch / "out")
    assert len(done.results.run.datasets) == count
    with contextlib.redirect_stdout(io.StringIO()) as printed:
        terminal.show_results(done.results)
    return {
        "Datasets": f"{count:,}",
        "Client, s": f"{done.client:.0f}",
        "Client, MB": f"{peak_megabytes():.0f}",
        "Lines on the terminal": str(printed.getvalue().count("\n")),
    }


PARTS = {
    "shared": (shared, 4000),
    "unshared": (unshared, 4000),
    "files": (files, 100_000),
    "datasets": (datasets, 1000),
}

if __name__ == "__main__":
    part, usual_count = PARTS[sys.argv[1]]
    with (
        tempfile.TemporaryDirectory() as name,
        local_cluster(2) as cluster,
        distributed.Client(cluster) as dask_client,
    ):
        folder = Path(name)
        run(dask_client, f"qcd={copies(folder, SMALL, 8)}", folder / "warm")
        row = part(dask_client, folder, int(sys.argv[2]) if sys.argv[2:] else usual_count)
    table(list(row), [row.values()])
