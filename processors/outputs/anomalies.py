"""The anomalous jets in a parquet file, written and searched a row group at a time."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, Self

import awkward as ak
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

ANOMALIES = "anomalies.parquet"
_ROW_GROUP, _TABLES_IN_A_GROUP = 50_000, 100


class AnomalyWriter:
    """Gathers chunks' rows into row groups, so that memory stays flat."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._waiting: list[Any] = []
        self._writer: Any = None

    def __enter__(self) -> Self:
        return self

    def add(self, table: Any) -> None:
        """Append one chunk's rows."""
        # The first table even if empty, since awkward cannot read a file with no row group.
        if len(table) or not self._writer:
            self._waiting.append(table)
        if not self._writer:
            words = ["dataset", "file", "segment"]
            self._writer = pq.ParquetWriter(
                self._path, table.schema, use_dictionary=words, write_statistics=["dataset", "pt"]
            )
        if sum(map(len, self._waiting)) >= _ROW_GROUP or len(self._waiting) >= _TABLES_IN_A_GROUP:
            self._flush()

    def _flush(self) -> None:
        if self._waiting:
            self._writer.write_table(pa.concat_tables(self._waiting))
        self._waiting = []

    def __exit__(self, *_: object) -> None:
        if self._writer:
            with self._writer:
                self._flush()


def most_anomalous(path: Path, classes: Sequence[str], count: int) -> ak.Array:
    """Return the jets whose largest p-value is the smallest."""
    best: list[tuple[float, int, int]] = []
    with pq.ParquetFile(path) as file:
        for group in range(file.num_row_groups):
            p_values = file.read_row_group(group, [f"p_{name}" for name in classes])
            largest = np.max([column.to_numpy() for column in p_values.columns], axis=0)
            rows = np.argsort(largest, kind="stable")[:count]
            best = sorted([*best, *((largest[row], group, row) for row in rows)])[:count]
        found: dict[tuple, Any] = {}
        for group in {group for _, group, _ in best}:
            table = file.read_row_group(group)
            found |= {each: table.take([each[2]]) for each in best if each[1] == group}
    return ak.from_arrow(pa.concat_tables(found[each] for each in best)) if best else ak.Array([])
