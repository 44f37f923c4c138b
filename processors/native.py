"""Writing the native layout."""

import io
from collections.abc import Mapping
from typing import Any

import awkward as ak
import numpy as np
import uproot

from anomaly.arrays import Columns
from anomaly.jets import Ragged

from .layouts.choice import Stamp

_INTEGERS = {"charge": np.int8, "jetIdx": np.int16, "pdgId": np.int32}


class _OpenBuffer(io.BytesIO):
    def close(self) -> None:
        """Stay readable after uproot has finished."""


def native_file(
    stamp: Stamp,
    by_event: Columns,
    collections: Mapping[str, Ragged],
    generated_weight: float | None,
) -> bytes:
    """Return a ROOT file. As in NanoAOD, ``Runs`` keeps the sum of weights before any cut."""
    branches: dict[str, Any] = dict(by_event)
    for name, lists in collections.items():
        columns = {
            key: column.astype(_INTEGERS.get(key, np.float32))
            for key, column in lists.packed().columns.items()
        }
        branches[name] = ak.unflatten(ak.zip(columns), lists.counts)
    types = {k: v.type.content if isinstance(v, ak.Array) else v.dtype for k, v in branches.items()}

    buffer = _OpenBuffer()
    with uproot.recreate(buffer, compression=uproot.ZSTD(1)) as file:
        tree = file.mktree("Events", types, title=stamp.title())
        if len(by_event["event"]):
            tree.extend(branches)
        if generated_weight is not None:
            runs = file.mktree("Runs", {"genEventSumw": np.float64})
            runs.extend({"genEventSumw": np.array([generated_weight])})
    return buffer.getvalue()
