"""Opening a file of events, and telling whether it has changed."""

import os
from collections.abc import Collection, Iterator
from contextlib import ExitStack, contextmanager, suppress

import fsspec

from ..errors import FileError
from .addresses import Address
from .event_file import EventFile
from .parquet_file import ParquetFile
from .root_file import RootFile

PARQUET_SUFFIXES = (".parquet", ".parq", ".pq")
EVENT_SUFFIXES = (".root", *PARQUET_SUFFIXES)
_GENERATOR_SUFFIXES = (".lhe", ".hepmc", ".hepmc2", ".hepmc3", ".cmnd")
_HDF5_SUFFIXES = (".h5", ".hdf5", ".hdf")
# Each protocol has its own word for when, or as what, a file was last written.
_WRITTEN_KEYS = ("mtime", "ETag", "etag", "LastModified", "Last-Modified", "updated", "created")


@contextmanager
def open_events(address: Address, expected: Collection[str] = ()) -> Iterator[EventFile]:
    """Open a file. The branches that are ``expected`` to be read cost the least."""
    if not address.is_remote and not os.path.exists(address.url):  # noqa: PTH110
        if os.path.islink(address.url):  # noqa: PTH114
            raise FileError("it is a link that leads to no file. Restore its target, or remove it.")
        raise FileError("no such file. Check the path; in a fileset, it starts at the fileset.")
    name = address.name.lower()
    if name.removesuffix(".gz").removesuffix(".zst").endswith(_GENERATOR_SUFFIXES):
        raise FileError(
            "it is a generator's file, with no detector. Give it to `anomaly simulate`."
        )
    if name.endswith(_HDF5_SUFFIXES):
        raise FileError(
            "HDF5 is not read. Write its jets in the native layout, as ROOT or parquet."
        )
    with ExitStack() as resources:
        if name.endswith(PARQUET_SUFFIXES):
            yield ParquetFile(address, resources)
        else:
            yield RootFile(address, resources, expected)


def revision(address: Address) -> str | None:
    """Return text that changes whenever the file is written, or None if its host does not say."""
    with suppress(Exception):  # Opening the file will give the reason.
        if not address.is_remote:
            status = os.stat(address.url)  # noqa: PTH116
            # Tools can set the first time back, but not the second.
            return f"{status.st_size}/{status.st_mtime_ns}/{status.st_ctime_ns}"
        filesystem, path = fsspec.url_to_fs(address.url)
        about = filesystem.info(path)
        if written := [str(about[key]) for key in _WRITTEN_KEYS if about.get(key)]:
            return "/".join([str(about["size"]), *written])
    return None
