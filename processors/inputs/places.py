"""Where results lie: in a local folder, or in one on a server that fsspec can write to."""

import secrets
import shutil
import stat
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import IO, Any, NamedTuple, Self, TypeAlias

import fsspec

from anomaly.core.atomic import replacing
from anomaly.core.errors import InputError

from .addresses import Address, is_url, local_path, public


class Status(NamedTuple):
    """What is used of ``os.stat_result``."""

    st_mode: int
    st_size: int
    st_mtime_ns: int


@dataclass(frozen=True, order=True)
class RemotePath:
    """The part of :class:`pathlib.Path` that outputs need. It prints without its credentials."""

    location: str = field(repr=False)
    query: str = field(default="", repr=False)

    def __str__(self) -> str:
        return public(self.location)

    def __truediv__(self, name: str) -> Self:
        return type(self)(f"{self.location}/{name}", self.query)

    @property
    def url(self) -> str:
        """The address, with its credentials."""
        return self.location + self.query

    @property
    def name(self) -> str:
        """The last part."""
        return self.location.rpartition("/")[2]

    @property
    def suffix(self) -> str:
        """The ending of the name."""
        return Path(self.name).suffix

    @property
    def parent(self) -> Self:
        """The folder."""
        return type(self)(self.location.rpartition("/")[0], self.query)

    @contextmanager
    def _served(self) -> Iterator[tuple[Any, str]]:
        """Yield the filesystem and the path in it. Each protocol's errors become ``OSError``."""
        try:
            # Workers write here too, so a listing is out of date at once.
            yield fsspec.url_to_fs(self.url, use_listings_cache=False)
        except ImportError as error:
            remedy = "For root://, install anomaly-finder[xrootd]."
            raise InputError(f"{self}: {error}. {remedy}") from None
        except Exception as error:
            raise OSError(f"{self}: {Address(self.url).redacted(str(error)).strip()}") from None

    def exists(self) -> bool:
        """Tell whether there is a file or a folder."""
        with self._served() as (files, path):
            return bool(files.exists(path))

    def lstat(self) -> Status:
        """Return the kind, the size and, if the server tells it, the time."""
        with self._served() as (files, path):
            about = files.info(path)
        kind = stat.S_IFDIR if about["type"] == "directory" else stat.S_IFREG
        seconds = about.get("mtime")
        written = int(seconds * 1e9) if isinstance(seconds, int | float) else 0
        return Status(kind, about["size"], written)

    def is_dir(self) -> bool:
        """Tell whether there is a folder."""
        return self.exists() and stat.S_ISDIR(self.lstat().st_mode)

    def is_file(self) -> bool:
        """Tell whether there is a file."""
        return self.exists() and stat.S_ISREG(self.lstat().st_mode)

    def is_symlink(self) -> bool:
        """Return False: a server shows what a link leads to."""
        return False

    def iterdir(self) -> list[Self]:
        """List a folder."""
        with self._served() as (files, path):
            entries = files.ls(path, detail=True)
        return [self / entry["name"].rstrip("/").rpartition("/")[2] for entry in entries]

    def open(self, mode: str = "rb") -> IO[bytes]:
        """Open a file."""
        with self._served() as (files, path):
            return files.open(path, mode)

    def read_bytes(self) -> bytes:
        """Read a file."""
        with self.open() as stream:
            return stream.read()

    def mkdir(self, *, parents: bool = True, exist_ok: bool = True) -> None:
        """Make a folder, and those above it."""
        with self._served() as (files, path):
            files.makedirs(path, exist_ok=parents and exist_ok)

    def rmdir(self) -> None:
        """Remove an empty folder."""
        with self._served() as (files, path):
            files.rmdir(path)

    def unlink(self, *, missing_ok: bool = False) -> None:
        """Remove a file."""
        if not missing_ok or self.exists():
            with self._served() as (files, path):
                files.rm_file(path)

    def replace(self, target: Any) -> None:
        """Rename a file, on the server."""
        with target._served() as (_, new), self._served() as (files, old):
            files.mv(old, new)


Place: TypeAlias = Path | RemotePath


def place_of(given: str | Place) -> Place:
    """Take a user's path or URL."""
    if isinstance(given, RemotePath):
        return given
    if not is_url(str(given)):
        return local_path(given)
    location, mark, query = str(given).partition("?")
    return RemotePath(location.rstrip("/"), mark + query)


def write_whole(place: Place, data: bytes | memoryview) -> None:
    """Write a file so that it appears whole or not at all."""
    if isinstance(place, Path):
        with replacing(place) as local:
            local.write_bytes(data)
        return
    scratch = place.parent / f".{secrets.token_hex(6)}.partial"
    try:
        with scratch.open("wb") as stream:
            stream.write(bytes(data))
        scratch.replace(place)
    except OSError:
        with suppress(OSError):
            scratch.unlink()
        raise


def copy_file(source: Place, target: Place) -> None:
    """Copy a file to or from a server."""
    with source.open("rb") as old, target.open("wb") as new:
        shutil.copyfileobj(old, new)


@contextmanager
def local_copy(place: Place) -> Iterator[Path]:
    """Yield a small file's path, or that of a copy, for what reads only local files."""
    if isinstance(place, Path):
        yield place
        return
    with tempfile.TemporaryDirectory() as folder:
        try:
            copy_file(place, copy := Path(folder, place.name))
        except OSError as error:
            raise InputError(f"{error}. Check the address.") from None
        try:
            yield copy
        except InputError as error:
            raise InputError(str(error).replace(str(copy), str(place))) from None


def remove_tree(place: Place) -> None:
    """Remove a folder of ours, if it is there."""
    with suppress(OSError):
        for each in place.iterdir() if place.is_dir() and not place.is_symlink() else ():
            if each.is_dir() and not each.is_symlink():
                remove_tree(each)
            else:
                each.unlink()
        place.rmdir()
