"""Larger inputs, made by repeating the events of the sample in the package."""

import uuid
from pathlib import Path

import awkward as ak
import numpy as np
import uproot

from anomaly_processors import demo_fileset

DEMO = demo_fileset("train").parent
WHOLE_EVENTS = Path(__file__).parents[1] / "tests/data/whole_events.root"
_BASKET_VALUES = 250_000


def repeated(source: Path, target: Path, events: int, more_branches: int = 0) -> Path:
    """Write a file of ``events`` events, with as many ``more_branches`` of flags as NanoAOD has."""
    with uproot.open(source) as file:
        stored = {k: v for k, v in file["Events"].arrays(how=dict).items() if k[0] != "n"}
    widest = max(ak.count(each) / len(each) for each in stored.values())
    flags = {f"HLT_Path{number}": np.bool_ for number in range(more_branches)}
    with uproot.recreate(target, compression=uproot.ZSTD(3)) as file:
        types = {name: each.type.content for name, each in stored.items()}
        tree = file.mktree("Events", types | flags, counter_name=lambda n: "n" + n.split("_")[0])
        # No basket holds an event twice, which would compress better than real ones do.
        step = min(int(_BASKET_VALUES / widest), len(stored["event"]))
        for first in range(0, events, step):
            rows = np.arange(first, min(first + step, events)) % len(stored["event"])
            off = np.zeros(len(rows), bool)
            tree.extend(
                {name: each[rows] for name, each in stored.items()} | dict.fromkeys(flags, off)
            )
    return target


def distinct_copies(source: Path, folder: Path, count: int) -> Path:
    """Copy a file under new UUIDs, so that the copies count as other files."""
    with uproot.open(source) as file:
        old = file.file.uuid.bytes
    data = source.read_bytes()
    folder.mkdir()
    for number in range(count):
        (folder / f"{number}.root").write_bytes(data.replace(old, uuid.uuid4().bytes))
    return folder
