"""The anomalous jets, streamed into a parquet file."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, Self

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from anomaly.arrays import Columns

ANOMALIES = "anomalies.parquet"
_ROW_GROUP = 100_000


class AnomalyWriter:
    """Gathers chunks' rows into row groups, so that memory stays flat."""

    def __init__(self, path: Path, segments: Sequence[str]) -> None:
        self._path, self._segments = path, pa.array(segments)
        self._waiting: list[Any] = []
        self._rows, self._started = 0, False
        self._writer: Any = None

    def __enter__(self) -> Self:
        return self

    def add(self, dataset: str, file: str, rows: Columns) -> None:
        """Append one chunk's rows."""
        count = len(rows["entry"])
        names = {"dataset": dataset, "file": file}
        columns = {k: pa.array([v]).take(np.zeros(count, np.int8)) for k, v in names.items()}
        table = pa.table(columns | rows | {"segment": self._segments.take(rows["segment"])})
        if not self._writer:
            words = ["dataset", "file", "segment"]
            self._writer = pq.ParquetWriter(self._path, table.schema, use_dictionary=words)
        # The first table even if empty, since awkward cannot read a file with no row group.
        if count or not self._started:
            self._started = True
            self._waiting.append(table)
            self._rows += count
        if self._rows >= _ROW_GROUP or len(self._waiting) >= 1000:
            self._flush()

    def _flush(self) -> None:
        if self._waiting:
            self._writer.write_table(pa.concat_tables(self._waiting))
        self._waiting, self._rows = [], 0

    def __exit__(self, *_: object) -> None:
        if self._writer:
            with self._writer:
                self._flush()
