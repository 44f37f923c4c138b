"""Many files on a local cluster: memory, speed-up, and what a task costs the client.

Usage: scaling.py [FILES]
"""

import os
import sys
import tempfile
import time
from pathlib import Path

import distributed
from samples import QCD, branches_of, distinct_copies, repeated
from timing import peak_megabytes, table

import anomaly_processors as processors
from anomaly_processors.running.cluster import local_cluster

EVENTS = 40_000


def run(folder: Path, workers: int, scratch: Path) -> list[object]:
    """Evaluate a folder on a fresh cluster, once that has loaded its kernels."""
    with local_cluster(workers) as cluster, distributed.Client(cluster) as client:
        running = processors.Running(client=client, progress=False)
        output = Path(tempfile.mkdtemp(dir=scratch))
        processors.evaluate("paper", f"qcd={folder}/?.root", output / "warm", running=running)
        start, client_start = time.perf_counter(), time.process_time()
        record = processors.evaluate(
            "paper", f"qcd={folder}", output / "out", running=running
        ).record
        seconds, client_seconds = time.perf_counter() - start, time.process_time() - client_start
        worker = max(client.run(peak_megabytes).values())
    chunks = record["chunks"]["computed"]
    stored = sum(each.stat().st_size for each in (output / "out/.chunks").iterdir()) / chunks
    return [
        *(f"{record['datasets']['qcd']['events']:,}", chunks, workers, f"{seconds:.1f}"),
        *(f"{worker:.0f}", f"{peak_megabytes():.0f}"),
        *(f"{1000 * client_seconds / chunks:.1f}", f"{stored / 1000:.0f}"),
    ]


if __name__ == "__main__":
    count = int(sys.argv[1]) if sys.argv[1:] else 1000
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        one = repeated(branches_of(QCD), scratch / "one.root", EVENTS)
        few, many = (distinct_copies(one, scratch / str(n), n) for n in (count // 10, count))
        rows = [run(few, 2, scratch), run(many, 2, scratch), run(many, 1, scratch)]
    header = ["Events", "Files", "Workers", "Seconds", "Worker, MB", "Client, MB"]
    print(f"{len(os.sched_getaffinity(0))} cores, shared by the client, scheduler and workers")
    table([*header, "Client and scheduler, ms a file", "Stored, kB a chunk"], rows)
