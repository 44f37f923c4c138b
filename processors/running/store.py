"""Finished work on disk, so that a command that is run again does only what is missing.

A piece of work is a JSON ``.summary`` that vouches for the files beside it: numpy's ``.npz`` of
its sums, parquet of its rows, and any output files.
"""

import fcntl
import functools
import hashlib
import io
import json
import os
import re
import secrets
import zlib
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple, Self

import awkward as ak
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from numpy.typing import NDArray
from pydantic import TypeAdapter

from anomaly.core.errors import InputError

from ..inputs.places import Place, write_whole
from ..stages.summary import Summary
from .checksums import Checksum

# The folder may be a link to a place that holds other files. Only these are ever deleted.
_OURS = re.compile(r"anomaly-([0-9a-f]{32})\.[\w.]+|\.[0-9a-f]{12}\.partial")
_SUMS, _ROWS = "npz", "parquet"
_ROW_GROUP = 50_000


def key_of(*parts: Any) -> str:
    """Hash all that a piece of work depends on, given as JSON data."""
    return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()[:32]


def write_rows(table: Any, where: Any) -> None:
    """Write a table of jets as parquet, with what lets readers skip to a dataset."""
    words = [field.name for field in table.schema if field.type == pa.string()]
    pq.write_table(table, where, _ROW_GROUP, use_dictionary=words, write_statistics=[*words, "pt"])


class Span(NamedTuple):
    """The chunks from ``start`` to ``stop`` of the file, or other unit, with this ``key``."""

    key: str
    start: int
    stop: int


@dataclass(frozen=True)
class Stored:
    """The summary of some spans, with the checksums of its files by their suffixes."""

    key: str
    spans: list[Span]
    sample_size: int
    files: dict[str, Checksum]


class Packed(NamedTuple):
    """A summary as the bytes of its files, and their CRC-32, which a worker has time for."""

    spans: list[Span]
    sample_size: int
    #: As arrays, which dask sends without copying them into its pickle and out again.
    files: dict[str, NDArray[np.uint8]]
    crcs: dict[str, int]

    @classmethod
    def of(cls, spans: list[Span], summary: Summary) -> Self:
        """Write a summary's files in memory."""
        arrays = {f"sums/{name}": value for name, value in summary.sums.items()}
        for name, column in summary.sample.items():
            if isinstance(column, ak.Array):
                form, length, buffers = ak.to_buffers(ak.to_packed(column))
                arrays[f"lists/{name}"] = np.array(json.dumps([form.to_dict(), length]))
                arrays |= {f"buffers/{name}/{key}": buffer for key, buffer in buffers.items()}
            else:
                arrays[f"sample/{name}"] = column
        sparse = any(np.size(value) > 100_000 for value in summary.sums.values())
        (np.savez_compressed if sparse else np.savez)(stream := io.BytesIO(), **arrays)
        files = {_SUMS: stream.getvalue()}
        if summary.rows:
            write_rows(pa.concat_tables(summary.rows), stream := io.BytesIO())
            files[_ROWS] = stream.getvalue()
        files |= {f"{number}.file": data for number, data in enumerate(summary.files)}
        crcs = {suffix: zlib.crc32(data) for suffix, data in files.items()}
        contents = {suffix: np.frombuffer(data, np.uint8) for suffix, data in files.items()}
        return cls(spans, summary.sample_size, contents, crcs)


@dataclass(frozen=True)
class Shelf:
    """The store's folder, as workers see it: only where its ``token`` lies is it the same."""

    folder: Place
    token: str

    def path(self, key: str, suffix: str) -> Place:
        """Return where one of a piece of work's files is kept."""
        return self.folder / f"anomaly-{key}.{suffix}"

    def is_reachable(self) -> bool:
        """Tell whether this process sees the folder in which the command will look."""
        return _exists(self.path(self.token, "run"))

    def write(self, packed: Packed) -> Stored:
        """Store a summary. Its ``.summary`` comes last, and so vouches for the rest."""
        # A task that dask runs twice must not change files that the first run vouched for.
        key, checksums = secrets.token_hex(16), {}
        for suffix, data in packed.files.items():
            write_whole(path := self.path(key, suffix), data.data)
            checksums[suffix] = Checksum(len(data), packed.crcs[suffix], path.lstat().st_mtime_ns)
        stored = Stored(key, packed.spans, packed.sample_size, checksums)
        write_whole(self.path(key, "summary"), _stored_json().dump_json(stored))
        return stored


@functools.lru_cache(maxsize=8)
def _exists(token: Place) -> bool:
    """Ask once, since a server that a worker cannot reach takes a minute to fail."""
    with suppress(OSError, InputError):
        return token.exists()
    return False


@functools.cache
def _stored_json() -> TypeAdapter[Stored]:
    return TypeAdapter(Stored)


class Store(ExitStack):
    """A folder of stored work, which one command at a time may hold."""

    def __init__(self, folder: Place) -> None:
        super().__init__()
        self.folder = folder
        absolute = folder.absolute() if isinstance(folder, Path) else folder
        self.shelf = Shelf(absolute, secrets.token_hex(16))

    def __enter__(self) -> Self:
        self._made, missing = [], self.folder
        while not missing.exists() and missing.name:
            self._made.append(missing)
            missing = missing.parent
        self.folder.mkdir(parents=True, exist_ok=True)
        if isinstance(self.folder, Path):
            self._lock(self.folder)
        self.callback(self._remove_if_empty)
        token = self.shelf.path(self.shelf.token, "run")
        self.callback(token.unlink, missing_ok=True)
        write_whole(token, b"")
        return self

    def _lock(self, folder: Path) -> None:
        lock = os.open(folder, os.O_RDONLY)
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            os.close(lock)
            raise InputError(
                f"Another command is at work in {folder}. Wait for it, or write elsewhere."
            ) from None
        except OSError:
            pass  # Some network filesystems have no locks.
        self.callback(os.close, lock)

    def _remove_if_empty(self) -> None:
        with suppress(OSError):
            for folder in self._made or [self.folder]:
                folder.rmdir()

    def listed(self) -> Iterator[Stored]:
        """Yield the work that earlier runs stored; :meth:`is_whole` says if it still is there."""
        for path in sorted(each for each in self.folder.iterdir() if each.suffix == ".summary"):
            with suppress(OSError, ValueError):
                yield _stored_json().validate_json(path.read_bytes())

    def is_whole(self, stored: Stored) -> bool:
        """Tell whether a piece of work's files are undamaged."""
        return all(c.matches(self.shelf.path(stored.key, s)) for s, c in stored.files.items())

    def read(self, stored: Stored) -> Summary:
        """Return a summary's sums and sample. Its rows and files stay on disk."""
        parts: defaultdict[str, dict[str, Any]] = defaultdict(dict)
        data = self.shelf.path(stored.key, _SUMS).read_bytes()
        with np.load(io.BytesIO(data), allow_pickle=False) as arrays:
            for name, array in arrays.items():
                part, _, own_name = name.partition("/")
                parts[part][own_name] = array
        for name, layout in parts["lists"].items():
            buffer_key = f"{name}/{{form_key}}-{{attribute}}"
            parts["sample"][name] = ak.from_buffers(
                *json.loads(layout.item()), parts["buffers"], buffer_key
            )
        return Summary(parts["sums"], parts["sample"])

    def rows(self, stored: Stored) -> tuple[Place, Checksum]:
        """Return the parquet file of a summary's rows."""
        return self.shelf.path(stored.key, _ROWS), stored.files[_ROWS]

    def output_files(self, stored: Stored) -> list[tuple[Place, Checksum]]:
        """Return a summary's ``files``."""
        files = stored.files.items()
        return [(self.shelf.path(stored.key, s), c) for s, c in files if s not in (_SUMS, _ROWS)]

    def discard(self, stored: Stored) -> None:
        """Delete a piece of work."""
        for suffix in ("summary", *stored.files):
            self.shelf.path(stored.key, suffix).unlink(missing_ok=True)

    def keep_only(self, keys: Iterable[str]) -> None:
        """Delete our files, but for those of some ``keys``."""
        kept = {*keys, self.shelf.token}
        for path in self.folder.iterdir():
            if (ours := _OURS.fullmatch(path.name)) and ours[1] not in kept:
                path.unlink(missing_ok=True)
