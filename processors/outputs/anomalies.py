"""The anomalous jets: one parquet file or, if they are many, a folder of that name with several."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from ..inputs.places import Place
from ..running.checksums import Checksum
from ..running.store import write_rows
from .draft import Draft

ANOMALIES = "anomalies.parquet"
# Beyond this, the workers' files are published as they are: joining them would hold up the client.
_ONE_FILE_BYTES = 50_000_000
# A table of a few jets takes far more memory than they need, so such tables are joined early.
_FEW_JETS, _JOINED_AT_ONCE = 1000, 32


def publish_anomalies(draft: Draft, parts: Sequence[tuple[Place, Checksum]]) -> None:
    """Put the stored tables, which are in order, into the draft."""
    if len(parts) == 1:
        draft.link(ANOMALIES, *parts[0])
    elif sum(checksum.size for _, checksum in parts) > _ONE_FILE_BYTES:
        for number, part in enumerate(parts):
            draft.link(f"{ANOMALIES}/part-{number:07}.parquet", *part)
    else:
        write_rows(read_tables(path for path, _ in parts), draft.path / ANOMALIES)
        draft.send(ANOMALIES)
        pa.default_memory_pool().release_unused()


@contextmanager
def open_part(part: Place) -> Iterator[Any]:
    """Open a parquet file."""
    with part.open("rb") as stream:
        yield pq.ParquetFile(stream, pre_buffer=False)


def read_tables(parts: Iterable[Place]) -> Any:
    """Read parquet files into one Arrow table."""
    tables: list[Any] = []
    small: list[Any] = []
    with _plain_allocator():
        for part in parts:
            with open_part(part) as file:
                small.append(file.read(use_threads=False))
            if (is_large := len(small[-1]) > _FEW_JETS) or len(small) == _JOINED_AT_ONCE:
                tables += small if is_large else [pa.concat_tables(small).combine_chunks()]
                small = []
    return pa.concat_tables(tables + small)


@contextmanager
def _plain_allocator() -> Iterator[None]:
    """Arrow's usual allocator takes twice the memory for columns that grow as they are read."""
    usual = pa.default_memory_pool()
    pa.set_memory_pool(pa.system_memory_pool())
    try:
        yield
    finally:
        pa.set_memory_pool(usual)


def parquet_parts(path: Place) -> list[Place]:
    """Return the files of a result's anomalous jets, in order."""
    if not path.is_dir():
        return [path]
    names = (each.name for each in path.iterdir() if each.name.startswith("part-"))
    return [path / name for name in sorted(names)]
