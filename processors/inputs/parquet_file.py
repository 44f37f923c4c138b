"""Parquet files, a range of rows at a time. Coffea would read whole columns for each range."""

from collections.abc import Collection
from contextlib import ExitStack
from typing import Any

import awkward as ak
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from .addresses import Address
from .branch_names import canonical
from .event_file import EventFile

_BATCH_ROWS = 10_000


class _Rows(pq.ParquetFile):
    """A file whose columns hold only the rows from ``start`` to ``stop``."""

    def __init__(self, stream: Any, metadata: Any, start: int, stop: int) -> None:
        super().__init__(stream, metadata=metadata, pre_buffer=False, buffer_size=1 << 20)
        sizes = [metadata.row_group(group).num_rows for group in range(self.num_row_groups)]
        ends = np.cumsum(sizes, dtype=int)
        self._groups = np.flatnonzero((ends > start) & (ends - sizes < stop)).tolist()
        before = int(ends.max(initial=0, where=ends <= start))
        self._start, self._stop = start - before, stop - before

    def read(self, columns: list[str], **_: Any) -> Any:
        # In batches, since one row group may hold the whole file.
        wanted, position = [], 0
        for batch in self.iter_batches(_BATCH_ROWS, self._groups, columns, use_threads=False):
            if position + len(batch) > self._start:
                wanted.append(batch[max(self._start - position, 0) : self._stop - position])
            position += len(batch)
            if position >= self._stop:
                break
        if not wanted:
            return self.schema_arrow.empty_table().select(columns)
        return pa.Table.from_batches(wanted).combine_chunks()


class ParquetFile(EventFile):
    """A parquet file, with a column for each branch, or for each collection of records."""

    format, tree = "parquet", "Events"

    def __init__(self, address: Address, resources: ExitStack) -> None:
        super().__init__(address, resources)
        with self.reading():
            self._stream = self.stream()
            file = pq.ParquetFile(self._stream)
            self._metadata, self.entries = file.metadata, file.metadata.num_rows
            self._paths = {
                canonical("_".join(path)): path
                for column in file.schema_arrow
                for path in _leaves(column.type, (column.name,))
            }
            self.branches = {name: ".".join(path) for name, path in self._paths.items()}

    def size_of(self, names: Collection[str]) -> int:
        """Return the size of all columns, which bounds that of some."""
        groups = range(self._metadata.num_row_groups)
        return sum(self._metadata.row_group(group).total_byte_size for group in groups)

    def arrays(self, names: Collection[str], start: int, stop: int) -> dict[str, ak.Array]:
        """Read a range of entries of some branches, by their canonical names."""
        columns = list({self._paths[name][0]: None for name in names})
        with self.reading():
            table = _Rows(self._stream, self._metadata, start, stop).read(columns)
            records = ak.from_arrow(table.replace_schema_metadata(None))
            return {name: records[self._paths[name]] for name in names}

    def nano_events(self, start: int, stop: int, metadata: dict[str, Any]) -> ak.Array:
        """Return a range of entries as coffea's NanoEvents, under ``BaseSchema``."""
        from coffea.nanoevents import BaseSchema, NanoEventsFactory

        with self.reading():
            return NanoEventsFactory.from_parquet(
                _Rows(self._stream, self._metadata, start, stop),
                schemaclass=BaseSchema,
                mode="virtual",
                entry_stop=stop - start,
                metadata=metadata,
            ).events()


def _leaves(kind: Any, path: tuple[str, ...]) -> list[tuple[str, ...]]:
    """Return the path to each field of a column's records, through any lists."""
    kind = getattr(kind, "storage_type", kind)
    if pa.types.is_struct(kind):
        return [leaf for field in kind for leaf in _leaves(field.type, (*path, field.name))]
    return _leaves(kind.value_type, path) if hasattr(kind, "value_field") else [path]
