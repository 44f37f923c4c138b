"""The anomalous jets: one parquet file or, if they are many, a folder of that name with several."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import awkward as ak
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from ..running.checksums import Checksum
from ..running.store import write_rows
from .draft import Draft

ANOMALIES = "anomalies.parquet"
# Beyond this, the workers' files are published as they are: joining them would hold up the client.
_ONE_FILE_BYTES = 50_000_000


def publish_anomalies(draft: Draft, parts: Sequence[tuple[Path, Checksum]]) -> None:
    """Put the stored tables, which are in order, into the draft."""
    if len(parts) == 1:
        draft.link(ANOMALIES, *parts[0])
    elif sum(checksum.size for _, checksum in parts) > _ONE_FILE_BYTES:
        for number, part in enumerate(parts):
            draft.link(f"{ANOMALIES}/part-{number:07}.parquet", *part)
    else:
        write_rows(read_tables(path for path, _ in parts), draft.path / ANOMALIES)


def read_tables(paths: Iterable[Path]) -> Any:
    """Read parquet files into one Arrow table."""
    return pa.concat_tables(map(_read, paths))


def _read(path: Path) -> Any:
    with path.open("rb") as stream:
        return pq.ParquetFile(stream).read(use_threads=False)


def parquet_parts(path: Path) -> list[Path]:
    """Return the files of a result's anomalous jets, in order."""
    return sorted(path.glob("part-*.parquet")) if path.is_dir() else [path]


def read_anomalies(path: Path) -> ak.Array:
    """Read a record for each anomalous jet."""
    return ak.from_arrow(read_tables(parquet_parts(path)).combine_chunks())


def most_anomalous(path: Path, classes: Sequence[str], count: int) -> ak.Array:
    """Return the jets whose largest p-value is the smallest."""
    best: list[tuple[float, Path, int]] = []
    for part in parquet_parts(path):
        p_values = pq.ParquetFile(part).read([f"p_{name}" for name in classes])
        largest = np.max([column.to_numpy() for column in p_values.columns], axis=0)
        rows = np.argsort(largest, kind="stable")[:count]
        best = sorted([*best, *((largest[row], part, row) for row in rows)])[:count]
    tables = {part: _read(part) for part in {part for _, part, _ in best}}
    found = [tables[part].take([row]) for _, part, row in best]
    return ak.from_arrow(pa.concat_tables(found)) if found else ak.Array([])
