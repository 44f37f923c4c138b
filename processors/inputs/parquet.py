"""A range of a parquet file's events. Coffea reads whole columns, whatever the range."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import awkward as ak
import fsspec
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from coffea.nanoevents import BaseSchema, NanoEventsFactory

_BATCH_ROWS = 10_000


class _Range(pq.ParquetFile):
    """A file whose columns hold only the rows from ``start`` to ``stop``."""

    def __init__(self, stream: Any, start: int, stop: int) -> None:
        super().__init__(stream, pre_buffer=False, buffer_size=1 << 20)
        sizes = [self.metadata.row_group(group).num_rows for group in range(self.num_row_groups)]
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


@contextmanager
def parquet_events(
    path: str, start: int, stop: int, metadata: dict[str, Any]
) -> Iterator[ak.Array]:
    """Yield NanoEvents that read each column when it is first used."""
    with fsspec.open(path, "rb", expand=False) as stream:
        yield NanoEventsFactory.from_parquet(
            _Range(stream, start, stop),
            schemaclass=BaseSchema,
            mode="virtual",
            entry_stop=stop - start,
            metadata=metadata | {"filename": path, "entrystart": start, "entrystop": stop},
        ).events()
