"""Events for a selection, at the cost of the branches that it names.

NanoEvents take half a second to set up for NanoAOD's 1,500 branches. Most selections only take
a few by name, so they are first given this stand-in, and the real events if they ask for more.
"""

from typing import Any, NoReturn

import awkward as ak

from ..inputs.event_file import EventFile


class NeedsNanoEvents(BaseException):
    """The stand-in was asked for more than it has. No ``except Exception`` may swallow this."""


class BranchesByName:
    """Gives what NanoEvents under ``BaseSchema`` give for a plain branch's name."""

    def __init__(self, file: EventFile, start: int, stop: int, metadata: dict[str, Any]) -> None:
        self._file, self._range, self.metadata = file, (start, stop), metadata
        self._read: dict[str, ak.Array] = {}

    def __len__(self) -> int:
        return self._range[1] - self._range[0]

    def __getitem__(self, name: Any) -> ak.Array:
        if not isinstance(name, str) or self._file.branches.get(name) != name:
            raise NeedsNanoEvents
        if name not in self._read:
            self._read |= self._file.arrays([name], *self._range)
        return self._read[name]

    __getattr__ = __getitem__

    def __iter__(self) -> NoReturn:
        raise NeedsNanoEvents
