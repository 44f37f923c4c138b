"""Sums that wait on disk, so that a thousand datasets are in memory only once: as histograms."""

from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import dataclass
from typing import IO, Any

import numpy as np

_LARGE_BYTES = 20_000


@dataclass(frozen=True)
class OnDemand(Mapping[str, Any]):
    """A mapping whose values are fetched each time that they are asked for."""

    names: Collection[str]
    fetch: Callable[[str], Any]

    def __getitem__(self, name: str) -> Any:
        return self.fetch(name)

    def __iter__(self) -> Iterator[str]:
        return iter(self.names)

    def __len__(self) -> int:
        return len(self.names)


def set_aside(sums: Mapping[str, Any], scratch: IO[bytes]) -> OnDemand:
    """Move the large arrays to the end of a ``scratch`` file."""
    small, offsets = {}, {}
    for name, value in sums.items():
        if np.asarray(value).nbytes < _LARGE_BYTES:
            small[name] = value
        else:
            offsets[name] = scratch.seek(0, 2)
            np.save(scratch, value)

    def fetch(name: str) -> Any:
        if name in small:
            return small[name]
        scratch.seek(offsets[name])
        return np.load(scratch)

    return OnDemand(list(sums), fetch)
