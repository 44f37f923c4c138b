"""Every call and command on one core, each beside its peer in the same run.

Usage: speed.py PEERS_BIN [arrays|files|commands|online]...
"""

import contextlib
import importlib
import multiprocessing
import sys
import tempfile
import warnings
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

from timing import Row, one_core, table

PARTS = ("arrays", "files", "commands", "online")


def rows_of(part: str, peers: Path) -> list[Row]:
    """Run one part."""
    warnings.filterwarnings("ignore", "dcut and exclusive")
    # Coffea's progress bars would land in the table.
    with tempfile.TemporaryDirectory() as scratch, contextlib.redirect_stdout(sys.stderr):
        return list(importlib.import_module(f"speed_{part}").rows(peers, Path(scratch)))


if __name__ == "__main__":
    one_core()
    peers, *parts = sys.argv[1:]
    parts = parts or list(PARTS)
    # A process for each, so that none counts another's memory.
    with ProcessPoolExecutor(
        1, multiprocessing.get_context("spawn"), max_tasks_per_child=1
    ) as pool:
        found = pool.map(rows_of, parts, [Path(peers)] * len(parts))
        header = ["Work", "Time", "Peak memory", "Peer", "Peer / ours"]
        table(header, (each for rows in found for each in rows))
