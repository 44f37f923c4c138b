"""Arrow tables with a row for each jet."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import awkward as ak
import numpy as np
import pyarrow as pa

from anomaly.core.typing import Indices
from anomaly.jets.arrays import Ragged
from anomaly.jets.fields import CONSTITUENT_FIELDS, TRACK_FIELDS
from anomaly.jets.geometry import near
from anomaly.results.jet_rows import jet_rows

from ..reading.chunk import Chunk


def jet_columns(chunk: Chunk, which: Indices) -> dict[str, Any]:
    """Return where some jets come from, and their momenta."""
    event, jets, same = chunk.event[which], chunk.stored, np.zeros(len(which), np.int8)
    return {
        "dataset": words([chunk.dataset], same),
        "file": words([chunk.file.name], same),
        "entry": chunk.first_entry + event,
        **{name: column[event] for name, column in chunk.ids().items()},
        "index": chunk.index[which],
        "weight": chunk.weight[event],
        "leading": chunk.leading[which],
        **{name: getattr(jets, name)[which] for name in ("pt", "eta", "phi", "mass", "rho")},
    }


def words(names: Iterable[str], indices: Any) -> Any:
    """Return a column of the names that some indices stand for."""
    return pa.array(list(names), pa.string()).take(indices)


def particle_columns(chunk: Chunk, which: Indices, track_reach: float) -> dict[str, Any]:
    """Return some jets' constituents and nearby tracks, as lists of records."""
    jets = chunk.jets.select(which)
    return {
        "constituents": _lists(jets.constituents.packed(), CONSTITUENT_FIELDS),
        "tracks": _lists(near(jets.tracks, jets.eta, jets.phi, track_reach), TRACK_FIELDS),
    }


def _lists(packed: Ragged, names: Sequence[str]) -> Any:
    unknown = np.full(len(packed["pt"]), np.nan)
    arrays = [pa.array(packed.columns.get(name, unknown).astype(np.float32)) for name in names]
    records = pa.StructArray.from_arrays(arrays, fields=list(map(_required, names, arrays)))
    offsets = np.append(packed.starts, len(records))
    return pa.ListArray.from_arrays(offsets, records, pa.list_(_required("item", records)))


def _required(name: str, array: Any) -> Any:
    return pa.field(name, array.type, nullable=False)


def to_table(columns: Mapping[str, Any]) -> Any:
    """Make a table in which no column is optional."""
    arrays = [each if isinstance(each, pa.Array) else pa.array(each) for each in columns.values()]
    return pa.table(arrays, schema=pa.schema(map(_required, columns, arrays)))


def accumulated(tables: Sequence[Any]) -> Any:
    """Join tables into coffea's column of awkward records, in an order that chunks do not set."""
    from coffea.processor import column_accumulator

    order = [("file", "ascending"), ("entry", "ascending"), ("pt", "descending")]
    return column_accumulator(jet_rows(ak.from_arrow(pa.concat_tables(tables).sort_by(order))))
