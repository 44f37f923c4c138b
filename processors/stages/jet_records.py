"""Tables with a row for each jet."""

from typing import Any

import awkward as ak
import hist
import numpy as np
import pyarrow as pa
from coffea.processor import column_accumulator

from anomaly.core.typing import Columns, Indices
from anomaly.jets.awkward import DIRECTION, TRACK_EXTRAS
from anomaly.kernels.cones import in_cone
from anomaly.results.histograms import in_name_order

from ..reading.chunk import Chunk

_PARTICLES = {"constituents": (*DIRECTION, "hadFraction"), "tracks": (*DIRECTION, *TRACK_EXTRAS)}


def jet_rows(chunk: Chunk, which: Indices) -> Columns:
    """Return where some jets come from, and their momenta."""
    event, jets = chunk.event[which], chunk.jets
    by_jet = {"pt": jets.pt, "eta": jets.eta, "phi": jets.phi, "mass": jets.mass, "rho": jets.rho}
    return (
        {"entry": chunk.first_entry + event}
        | {name: column[event] for name, column in chunk.ids().items()}
        | {"weight": chunk.weight[event], "leading": chunk.leading[which]}
        | {name: column[which] for name, column in by_jet.items()}
    )


def particle_rows(chunk: Chunk, which: Indices, track_reach: float) -> Columns:
    """Return how many constituents and nearby tracks some jets have, and their flat columns."""
    jets = chunk.jets.select(which)
    tracks = jets.tracks.packed()
    near = tracks.packed(in_cone(*tracks.directions(), jets.eta, jets.phi, track_reach))
    rows: Columns = {}
    for name, lists in [("constituents", jets.constituents.packed()), ("tracks", near)]:
        rows[name] = lists.counts
        for field in _PARTICLES[name]:
            column = lists.columns.get(field, np.full(len(lists["pt"]), np.nan))
            rows[f"{name}.{field}"] = column.astype(np.float32)
    return rows


def _required(name: str, array: Any) -> Any:
    return pa.field(name, array.type, nullable=False)


def to_table(rows: Columns, segments: list[str], **labels: str) -> Any:
    """Return rows as an Arrow table, after columns that repeat the ``labels``."""
    first = np.zeros(len(rows["entry"]), np.int8)
    columns = {name: pa.array([label]).take(first) for name, label in labels.items()}
    columns |= {name: pa.array(column) for name, column in rows.items() if "." not in name}
    if "segment" in columns:
        columns["segment"] = pa.array(segments).take(rows["segment"])
    for name in _PARTICLES.keys() & columns.keys():
        arrays = {field: pa.array(rows[f"{name}.{field}"]) for field in _PARTICLES[name]}
        fields = [_required(*each) for each in arrays.items()]
        particles = pa.StructArray.from_arrays(list(arrays.values()), fields=fields)
        kind = pa.list_(_required("item", particles))
        columns[name] = pa.ListArray.from_arrays(np.r_[0, np.cumsum(rows[name])], particles, kind)
    return pa.table(columns, pa.schema(_required(*each) for each in columns.items()))


def accumulated(table: Any) -> column_accumulator:
    """Wrap a table so that coffea joins it to others, as awkward records."""
    return column_accumulator(ak.from_arrow(table))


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
