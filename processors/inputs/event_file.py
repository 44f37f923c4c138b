"""What every format of event files provides."""

import hashlib
import os
from abc import ABC, abstractmethod
from collections.abc import Collection, Iterator
from contextlib import ExitStack, contextmanager
from typing import Any, NamedTuple

import awkward as ak
import fsspec

from anomaly.core.errors import InputError

from ..errors import ReadError
from .addresses import Address

_SAMPLED_BYTES = 1 << 16


class Generated(NamedTuple):
    """A ``Runs`` tree's sum of weights and number of events, from before any skim."""

    sumw: float | None = None
    events: int | None = None


class EventFile(ABC):
    """An open file's events. ``branches`` maps canonical names to the stored ones."""

    format: str
    tree: str
    title: str = ""
    entries: int
    branches: dict[str, str]
    #: What the file's copies share, if its writer drew one.
    uuid: str | None = None

    def __init__(self, address: Address, resources: ExitStack) -> None:
        self.address = address
        self._resources = resources

    @contextmanager
    def reading(self, what: str = "it") -> Iterator[None]:
        """Turn whatever a format or a protocol raises into a :class:`ReadError`."""
        try:
            yield
        except (InputError, MemoryError):
            raise
        except Exception as error:
            cause = self.address.redacted(f"{type(error).__name__}: {error}")
            # A traceback would show the cause's own text.
            raise ReadError.about(what, cause) from (None if self.address.secrets() else error)

    def stream(self) -> Any:
        """Open the file's bytes, until the file is closed."""
        if self.address.is_remote:
            return self._resources.enter_context(fsspec.open(self.address.url, "rb", expand=False))
        return self._resources.enter_context(open(self.address.url, "rb"))  # noqa: PTH123

    def fingerprint(self) -> str:
        """Return what all copies of these events share.

        Without a UUID it rests on both ends of the file, so others may share it too.
        """
        if self.uuid:
            return f"{self.uuid}/{self.tree}"
        with self.reading():
            stream = self.stream()
            digest = hashlib.sha256(stream.read(_SAMPLED_BYTES))
            size = stream.seek(0, os.SEEK_END)
            stream.seek(max(size - _SAMPLED_BYTES, 0))
            digest.update(stream.read())
        return f"{digest.hexdigest()[:32]}-{size}/{self.tree}"

    def digest(self) -> str:
        """Hash the whole file."""
        with self.reading():
            return hashlib.file_digest(self.stream(), "sha256").hexdigest()

    def generated(self) -> Generated:
        """Return what the file says of the events before any skim."""
        return Generated()

    @abstractmethod
    def size_of(self, names: Collection[str]) -> int:
        """Return about how many bytes some branches take in memory."""

    @abstractmethod
    def arrays(self, names: Collection[str], start: int, stop: int) -> dict[str, ak.Array]:
        """Read a range of entries of some branches, by their canonical names."""

    @abstractmethod
    def nano_events(self, start: int, stop: int, metadata: dict[str, Any]) -> ak.Array:
        """Return a range of entries as coffea's NanoEvents, under ``BaseSchema``."""
