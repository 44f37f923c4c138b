"""Running the C++ FastJet programs in peers/, which time themselves."""

import subprocess
from pathlib import Path

import awkward as ak
import numpy as np
from timing import Cost

from anomaly.core.typing import Floats


def _run(program: Path, lists: ak.Array) -> bytes:
    offsets = np.r_[0, np.cumsum(ak.to_numpy(ak.num(lists)))]
    columns = [ak.to_numpy(ak.flatten(lists[k])).astype(float) for k in ("pt", "eta", "phi")]
    data = b"".join(each.tobytes() for each in [np.int64(len(lists)), offsets, *columns])
    return subprocess.run(program, input=data, capture_output=True, check=True).stdout


def variables_in_cpp(peers: Path, constituents: ak.Array) -> tuple[Cost, Floats]:
    """Return the best of three times for all the jets, and their variables."""
    runs = [np.frombuffer(_run(peers / "variables", constituents)) for _ in range(3)]
    return Cost(min(run[0] for run in runs)), runs[0][1:].reshape(-1, 8).copy()


def clustering_in_cpp(peers: Path, towers: ak.Array) -> tuple[Cost, Cost]:
    """Return the best of three times for an event, without areas and with them."""
    runs = [_run(peers / "clustering", towers).split() for _ in range(3)]
    plain, areas, _ = np.array(runs, float).min(axis=0)
    return Cost(plain), Cost(areas)
