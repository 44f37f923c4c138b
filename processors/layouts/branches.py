"""Flat arrays by branch name, from NanoEvents under any schema."""

from collections.abc import Collection, Iterator
from typing import Any

import awkward as ak
import numpy as np
from numpy.typing import NDArray

from anomaly.core.typing import Indices

from ..errors import FileError, ReadError
from ..inputs.branch_names import canonical


class Branches(Collection[str]):
    """The branches of a chunk, by their canonical names. Each is read when first asked for."""

    def __init__(self, events: ak.Array) -> None:
        self._events = events
        self._paths: dict[str, tuple[str, ...]] = {}
        self._cache: dict[str, tuple[Indices | None, NDArray[Any]]] = {}
        records = events.layout
        while not records.is_record:
            records = records.content
        self.title = str(records.parameters.get("__doc__") or "")
        for field, content in zip(records.fields, records.contents, strict=True):
            self._paths[canonical(field)] = (field,)
            for inner in content.fields:
                self._paths.setdefault(canonical(f"{field}_{inner}"), (field, inner))

    def __contains__(self, name: object) -> bool:
        return name in self._paths

    def __iter__(self) -> Iterator[str]:
        return iter(self._paths)

    def __len__(self) -> int:
        return len(self._paths)

    @property
    def events(self) -> int:
        """The number of events."""
        return len(self._events)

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

    def _read(self, name: str) -> tuple[Indices | None, NDArray[Any]]:
        if name not in self._cache:
            try:
                array = ak.materialize(self._events[self._paths[name]])
            except Exception as error:  # Each decompressor and protocol has its own.
                raise ReadError.from_cause(error, name) from error
            counts = None
            if array.ndim > 1:
                counts = np.ma.filled(ak.to_numpy(ak.num(array)), 0).astype(np.int64, copy=False)
                array = ak.flatten(array)
            values = ak.to_numpy(array)
            if np.ma.is_masked(values):
                raise FileError(f"{name} has missing values. Fill or drop them.")
            if values.dtype.kind not in "biuf":
                raise FileError(f"{name} does not hold numbers. Check the layout.")
            self._cache[name] = counts, np.ma.getdata(values)
        return self._cache[name]
