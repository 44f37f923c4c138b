"""NanoEvents that a user has opened, under any schema."""

import secrets
from collections.abc import Collection, Mapping
from contextlib import ExitStack
from typing import Any

import awkward as ak

from .addresses import Address
from .branch_names import canonical
from .event_file import EventFile


class LoadedEvents(EventFile):
    """Events as if they were a file of their own. ``source`` is their true file, if known."""

    format, tree = "events", "Events"

    def __init__(self, events: ak.Array) -> None:
        self.metadata: Mapping[str, Any] = getattr(events, "metadata", None) or {}
        self.source = _source(events, self.metadata)
        super().__init__(self.source or Address("The events"), ExitStack())
        self._events, self.entries = events, len(events)
        records = events.layout
        while not records.is_record:
            records = records.content
        self.title = str(records.parameters.get("__doc__") or "")
        self._paths: dict[str, tuple[str, ...]] = {}
        for field, content in zip(records.fields, records.contents, strict=True):
            self._paths[canonical(field)] = (field,)
            for inner in content.fields:
                self._paths.setdefault(canonical(f"{field}_{inner}"), (field, inner))
        self.branches = {name: ".".join(path) for name, path in self._paths.items()}

    def fingerprint(self) -> str:
        """Return nothing that another file shares."""
        return secrets.token_hex()

    def size_of(self, names: Collection[str]) -> int:
        """Return 0: these events are never cut into chunks."""
        return 0

    def arrays(self, names: Collection[str], start: int, stop: int) -> dict[str, ak.Array]:
        """Read a range of entries of some branches, by their canonical names."""
        with self.reading():
            whole = {name: ak.materialize(self._events[self._paths[name]]) for name in names}
        if stop - start == self.entries:
            return whole
        return {name: array[start:stop] for name, array in whole.items()}

    def nano_events(self, start: int, stop: int, metadata: dict[str, Any]) -> ak.Array:
        """Return the events as they were given."""
        return self._events


def _source(events: ak.Array, metadata: Mapping[str, Any]) -> Address | None:
    if "filename" in metadata:
        return Address(str(metadata["filename"]), metadata.get("treename"))
    # Outside a Runner, only the factory that made the events knows their file.
    for each in events.attrs.values():
        file = getattr(each, "file_handle", None)
        if isinstance(path := getattr(file, "file_path", None), str):
            return Address(path)
    return None
