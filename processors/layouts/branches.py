"""A range of events as flat arrays by branch name, from a file or from NanoEvents."""

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from typing import Any, Self

import awkward as ak
import numpy as np
from numpy.typing import NDArray

from anomaly.core.typing import Indices

from ..errors import FileError, ReadError
from ..inputs.addresses import public
from ..inputs.branch_names import canonical
from ..inputs.event_file import EventFile

Loader = Callable[[list[str]], Mapping[str, ak.Array]]


class Branches(Collection[str]):
    """The branches of some ``events``, by canonical name. Each is read when first asked for."""

    def __init__(self, names: Collection[str], events: int, load: Loader) -> None:
        self.events = events
        self._names, self._load = names, load
        self._cache: dict[str, tuple[Indices | None, NDArray[Any]]] = {}

    @classmethod
    def of_file(cls, file: EventFile, start: int, stop: int) -> Self:
        """Take a range of an open file's entries."""
        stop = min(stop, file.entries)
        return cls(file.branches, stop - start, lambda names: file.arrays(names, start, stop))

    @classmethod
    def of_events(cls, events: ak.Array) -> Self:
        """Take NanoEvents under any schema."""
        paths: dict[str, tuple[str, ...]] = {}
        records = events.layout
        while not records.is_record:
            records = records.content
        for field, content in zip(records.fields, records.contents, strict=True):
            paths[canonical(field)] = (field,)
            for inner in content.fields:
                paths.setdefault(canonical(f"{field}_{inner}"), (field, inner))

        def load(names: list[str]) -> dict[str, ak.Array]:
            try:
                return {name: ak.materialize(events[paths[name]]) for name in names}
            except Exception as error:  # Each decompressor and protocol has its own.
                raise ReadError.about(", ".join(names), public(repr(error))) from None

        return cls(paths, len(events), load)

    @classmethod
    def empty(cls, lists: Collection[str]) -> Self:
        """Make no events, with some branches of ``lists``."""
        nothing = ak.unflatten(np.empty(0, np.float32), np.empty(0, np.int64))
        return cls(lists, 0, lambda names: dict.fromkeys(names, nothing))

    def __contains__(self, name: object) -> bool:
        return name in self._names

    def __iter__(self) -> Iterator[str]:
        return iter(self._names)

    def __len__(self) -> int:
        return len(self._names)

    def has(self, *names: str) -> bool:
        """Tell whether the chunk has all these branches."""
        return all(name in self for name in names)

    def first_present(self, names: list[str]) -> str | None:
        """Return the first of some alternatives that the chunk has."""
        return next((name for name in names if name in self), None)

    def counts(self, name: str) -> Indices:
        """Return the length of each event's list."""
        counts = self._read(name)[0]
        if counts is None:
            raise FileError(f"{name} holds one number an event, not a list. Check the layout.")
        return counts

    def flat(self, name: str, like: str | None = None) -> NDArray[Any]:
        """Return all events' values, joined; they must line up with the branch ``like``."""
        if like and not np.array_equal(self.counts(name), self.counts(like)):
            raise FileError(f"{name} and {like} differ in length. Check the layout.")
        return self._read(name)[1]

    def scalar(self, name: str | None, default: float) -> NDArray[Any]:
        """Return one value an event: the first of a list, and ``default`` if there is none."""
        if name not in self or name is None:
            return np.full(self.events, default)
        counts, values = self._read(name)
        if counts is None:
            return values
        first = np.full(self.events, default, np.result_type(values, default))
        first[counts > 0] = values[(np.cumsum(counts) - counts)[counts > 0]]
        return first

    def preload(self, names: Iterable[str]) -> None:
        """Read several branches at once, which a server answers in one go."""
        missing = sorted(name for name in names if name in self and name not in self._cache)
        for name, array in self._load(missing).items():
            self._cache[name] = _flattened(name, array)

    def _read(self, name: str) -> tuple[Indices | None, NDArray[Any]]:
        if name not in self._cache:
            self.preload([name])
        return self._cache[name]


def _flattened(name: str, array: ak.Array) -> tuple[Indices | None, NDArray[Any]]:
    """Return the length of each event's list, if it has one, and all the values."""
    counts, layout = None, array.layout
    if isinstance(layout, ak.contents.ListOffsetArray) and layout.content.is_numpy:
        # The usual case, without awkward's cost for each call.
        offsets = layout.offsets.data
        counts, values = np.diff(offsets), layout.content.data[offsets[0] : offsets[-1]]
    elif array.ndim > 1:
        counts, values = np.ma.filled(ak.to_numpy(ak.num(array)), 0), ak.to_numpy(ak.flatten(array))
    else:
        values = ak.to_numpy(array)
    if np.ma.is_masked(values):
        raise FileError(f"{name} has missing values. Fill or drop them.")
    if values.dtype.kind not in "biuf":
        raise FileError(f"{name} does not hold numbers. Check the layout.")
    return None if counts is None else counts.astype(np.int64, copy=False), np.ma.getdata(values)
