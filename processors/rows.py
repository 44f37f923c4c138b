"""Tables with a row for each jet."""

from typing import Any

import awkward as ak
import hist
import numpy as np
from coffea.processor import column_accumulator

from anomaly.arrays import Columns, Indices
from anomaly.histograms import in_name_order

from .reading import Chunk


def jet_rows(chunk: Chunk, which: Indices) -> Columns:
    """Return where some jets come from, and their momenta."""
    event, jets = chunk.event[which], chunk.jets
    by_event = {"entry": chunk.first_entry + np.arange(len(chunk.weight)), **chunk.ids()}
    by_jet = {"pt": jets.pt, "eta": jets.eta, "phi": jets.phi, "mass": jets.mass, "rho": jets.rho}
    return (
        {name: column[event] for name, column in by_event.items()}
        | {"weight": chunk.weight[event], "leading": chunk.leading[which]}
        | {name: column[which] for name, column in by_jet.items()}
    )


def accumulated(rows: dict[str, Any], file: str) -> column_accumulator:
    """Wrap rows so that coffea joins them."""
    files = ak.to_packed(ak.Array([file])[np.zeros(len(rows["entry"]), np.int64)])
    return column_accumulator(ak.zip({"file": files, **rows}, depth_limit=1))


def put_in_order(output: dict[str, Any], table: str) -> dict[str, Any]:
    """Make an output's histograms and rows independent of the order of its chunks."""
    for name, value in output.items():
        if isinstance(value, hist.Hist):
            output[name] = in_name_order(value)
    for dataset, column in output.get(table, {}).items():
        rows = column.value
        files = ak.to_numpy(rows.file) if len(rows) else np.zeros(0)
        order = np.lexsort((-ak.to_numpy(rows.pt), ak.to_numpy(rows.entry), files))
        output[table][dataset] = column_accumulator(ak.to_packed(rows[order]))
    return output
