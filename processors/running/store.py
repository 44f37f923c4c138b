"""Finished chunks on disk, so that a command that is run again does only what is missing."""

import fcntl
import hashlib
import json
import os
import shutil
import zlib
from collections.abc import Collection
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Any, Self

from anomaly.core.atomic import replacing
from anomaly.core.errors import InputError

from ..stages.summary import Summary


def key_of(*parts: Any) -> str:
    """Hash all that a piece of work depends on, given as JSON data."""
    return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()[:32]


class Store(ExitStack):
    """A folder of summaries by key, which one command at a time may hold."""

    def __init__(self, folder: Path) -> None:
        super().__init__()
        self.folder = folder

    def __enter__(self) -> Self:
        self._made = [each for each in (self.folder, *self.folder.parents) if not each.exists()]
        self.folder.mkdir(parents=True, exist_ok=True)
        lock = os.open(self.folder, os.O_RDONLY)
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            os.close(lock)
            raise InputError(
                f"Another command is at work in {self.folder}. Wait for it, or write elsewhere."
            ) from None
        except OSError:
            pass  # Some network filesystems have no locks.
        self.callback(os.close, lock)
        self.callback(self._remove_if_empty)
        return self

    def _remove_if_empty(self) -> None:
        with suppress(OSError):
            for folder in self._made:
                folder.rmdir()

    def file(self, key: str) -> Path:
        """Return where a summary's ``file`` is kept."""
        return self.folder / f"{key}.file"

    def write(self, key: str, summary: bytes, file: bytes) -> None:
        """Store a packed summary, after its file, so that it vouches for both."""
        for path, data in [(self.file(key), file), (self.folder / f"{key}.summary", summary)]:
            if data:
                with replacing(path) as scratch:
                    scratch.write_bytes(data)

    def read(self, key: str) -> Summary:
        """Return a summary, without its file."""
        return Summary.from_bytes((self.folder / f"{key}.summary").read_bytes())

    def has(self, key: str) -> bool:
        """Tell whether a chunk is there and undamaged."""
        try:
            stated = self.read(key).sums["file_crc"]
            file = self.file(key).read_bytes() if stated else b""
        except (OSError, ValueError, KeyError, EOFError, zlib.error):
            return False
        return bool(stated == Summary({}, file=file).file_crc)

    def keep_only(self, keys: Collection[str]) -> None:
        """Delete what no longer belongs to the run."""
        for path in self.folder.iterdir():
            if path.stem not in keys:
                shutil.rmtree(path) if path.is_dir() else path.unlink()

    def delete(self) -> None:
        """Delete the store, when it is left."""
        self.keep_only(())
        self._made = self._made or [self.folder]
