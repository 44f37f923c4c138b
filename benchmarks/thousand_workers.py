"""How busy one client keeps 1,000 dask workers, on 10^10 events in 250 datasets.

Usage: thousand_workers.py [WORKERS] [FILES]

The client, the scheduler and the workers' traffic are real. Two cores cannot do the workers'
computing, so each waits for as long as a real file takes, and hands back that file's result.
"""

import asyncio
import functools
import gc
import logging
import multiprocessing
import os
import sys
import tempfile
import threading
import time
from pathlib import Path
from typing import Any

import dask
import distributed
import numpy as np
from samples import QCD, branches_of, repeated
from timing import busy, peak_megabytes, table

import anomaly_processors as processors
from anomaly_processors.inputs.addresses import Address
from anomaly_processors.inputs.metadata import Metadata
from anomaly_processors.reading.user_events import read_file
from anomaly_processors.running import batches, dispatch, pool, surveys
from anomaly_processors.running.scheduler import SETTINGS, local_cluster
from anomaly_processors.running.store import Packed, Span
from anomaly_processors.stages.evaluation import Evaluation
from anomaly_processors.stages.summary import Summary

EVENTS, FILES_A_DATASET, WORKERS_A_PROCESS = 40_000, 1000, 500
# As `scaling.py shared` measures them.
SECONDS_TO_OPEN, SECONDS_TO_PROCESS = 0.009, 0.2


class StandIn:
    """Takes the place of a worker's reading. Every file gives what the ``real`` one does."""

    def __init__(self, real: Path, log: Path) -> None:
        self._log, stage = log, Evaluation("extended")
        item = Address(str(real)), Metadata(), None
        self._revision, self._survey = surveys._survey_unless_known(stage.needs, None, item)
        self._summary = stage.summarise(read_file(Address(str(real)), stage.reader, stage.needs))
        self._packed = functools.cache(self._pack)

    def survey(self, _: Any, group: list[tuple[int, Any]]) -> list[tuple[int, Any]]:
        """Stand in for the opening of some files."""
        time.sleep(SECONDS_TO_OPEN * len(group))
        return [
            (index, (self._revision, self._survey._replace(fingerprint=address.url)))
            for index, (address, *_) in group
        ]

    def run_batch(self, _: Any, shelf: Any, batch: batches.Batch) -> batches.Outcome:
        """Stand in for the processing of some files."""
        began, files = time.time(), len(batch)
        time.sleep(seconds := SECONDS_TO_PROCESS * files)
        with self._log.open("a") as log:
            print(threading.get_native_id(), began, began + seconds, file=log)
        spans = [Span(piece.unit.key, 0, 1) for piece in batch]
        stored = shelf.write(self._packed(files)._replace(spans=spans))
        cost = batches.Cost(files, seconds, files * self._summary.output_bytes)
        return batches.Outcome(stored, {}, cost)

    def _pack(self, files: int) -> Packed:
        """Return the summary of so many files. Few anomalous jets are kept, to spare the disk."""
        sums = {name: files * each for name, each in self._summary.sums.items()}
        return Packed.of([], Summary(sums, rows=(self._summary.rows[0].slice(0, 10),)))


def host_workers(address: str, security: Any, count: int, real: Path, log: Path) -> None:
    """Run many workers in this process, on the core that the client does not use."""
    os.sched_setaffinity(0, {0})
    logging.disable()
    gc.disable()
    stand_in = StandIn(real, log)
    pool._attempt_each, batches.run_batch = stand_in.survey, stand_in.run_batch
    # Each worker fetches the finder, but one unpacked copy serves them all.
    dispatch._unpacked = functools.cache(dispatch._unpacked)
    options = {
        "nthreads": 1,
        "memory_limit": 0,
        "host": "127.0.0.1",
        "dashboard_address": "127.0.0.1:0",
    }

    async def serve() -> None:
        workers = []
        for _ in range(count):
            worker = await distributed.Worker(address, security=security, **options)
            # The scheduler hears nothing of these, and a thousand of each would fill the core.
            for name in worker.periodic_callbacks.keys() - {"heartbeat", "keep-alive"}:
                worker.periodic_callbacks[name].stop()
            workers.append(worker)
        await asyncio.gather(*(worker.finished() for worker in workers))

    with dask.config.set(SETTINGS):
        asyncio.run(serve())


def measure(scratch: Path, workers: int, files: int) -> dict[str, str]:
    """Evaluate so many files, and return a row of the table."""
    real, log = repeated(branches_of(QCD), scratch / "real.root", EVENTS), scratch / "waits"
    fileset = {
        f"qcd{number}": [f"{scratch}/{number}/{each}.root" for each in range(FILES_A_DATASET)]
        for number in range(files // FILES_A_DATASET)
    }
    with local_cluster(0) as cluster, distributed.Client(cluster) as client:
        for first in range(0, workers, WORKERS_A_PROCESS):
            count = min(WORKERS_A_PROCESS, workers - first)
            arguments = cluster.scheduler_address, cluster.security, count, real, log
            spawning = multiprocessing.get_context("spawn")
            spawning.Process(target=host_workers, args=arguments, daemon=True).start()
        client.wait_for_workers(workers)
        running = processors.Running(client=client, progress=False)
        start, cpu = time.time(), time.process_time()
        results = processors.evaluate("extended", fileset, scratch / "out", running=running)
        stop, cpu, megabytes = time.time(), time.process_time() - cpu, peak_megabytes()
    assert sum(each.events for each in results.run.datasets.values()) == files * EVENTS
    worker, began, ended = np.loadtxt(log, unpack=True)
    return {
        "Workers": f"{len(set(worker)):,}",
        "Files": f"{files:,}",
        "Batches": f"{len(began):,}",
        "Opening, s": f"{began.min() - start:.0f}",
        "Processing, s": f"{ended.max() - began.min():.0f}",
        **busy(worker, began, ended),
        "Publishing, s": f"{stop - ended.max():.0f}",
        "Client's CPU, s": f"{cpu:.0f}",
        "Client, MB": f"{megabytes:,.0f}",
    }


if __name__ == "__main__":
    os.sched_setaffinity(0, {1})
    given = list(map(int, sys.argv[1:]))
    with tempfile.TemporaryDirectory() as name:
        row = measure(Path(name), *given, *(1000, 250_000)[len(given) :])
    table(list(row), [row.values()])
