"""The plan of a run: which files there are, and the chunks that cover each exactly once."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise
from typing import Any, NamedTuple

from anomaly.core.errors import InputError
from anomaly.jets.arrays import JetDefinition

from ..inputs.headers import open_table
from ..layouts.detect import candidate_layouts, choose_layout
from ..layouts.schema import Layout

_CHUNK_BYTES = 64_000_000
_CHUNK_EVENTS = 100_000


class Listed(NamedTuple):
    """A file as a dataset lists it."""

    dataset: str
    path: str
    tree: str | None


@dataclass(frozen=True)
class Surveyed:
    """A file that can be read. ``branches`` are the stored names of those that are needed."""

    dataset: str
    path: str
    tree: str
    format: str
    entries: int
    size: int
    uuid: str
    identity: str
    layout: str
    definition: JetDefinition
    has_weights: bool
    branches: frozenset[str]

    def ranges(self, chunk_size: int | None) -> Iterator[tuple[int, int]]:
        """Cut the entries into equal chunks; an empty file has one, which is empty."""
        chunks = (
            self.entries / chunk_size
            if chunk_size
            else max(self.size / _CHUNK_BYTES, self.entries / _CHUNK_EVENTS)
        )
        count = max(1, min(math.ceil(chunks), self.entries))
        return pairwise(self.entries * index // count for index in range(count + 1))


def survey(
    listed: Listed,
    wanted: JetDefinition | None,
    layout: Layout | None,
    *,
    truth: bool,
    track_extras: bool,
) -> Surveyed:
    """Open a file, and check that it can give the wanted jets."""
    mentioned = set().union(*(each.mentioned() for each in candidate_layouts(layout)))
    with open_table(listed.path, listed.tree, mentioned) as table:
        layout, definition = choose_layout(table.branches, table.title, wanted, layout)
        used = layout.used(table.branches, truth=truth, track_extras=track_extras)
        branches = [table.branches[name] for name in used]
        return Surveyed(
            *(listed.dataset, listed.path, table.tree, table.format, table.entries),
            size=table.size_of(branches),
            uuid=table.uuid,
            identity=table.identity,
            layout=layout.name,
            definition=definition,
            has_weights=layout.event.weight in table.branches,
            branches=frozenset(branches),
        )


def drop_copies(
    files: list[Surveyed], sample_of: dict[str, Any]
) -> tuple[list[Surveyed], list[dict[str, str]]]:
    """Keep one of each file within the datasets that make one sample; list the others."""
    originals: dict[tuple[Any, str], Surveyed] = {}
    copies = []
    for file in files:
        original = originals.setdefault((sample_of[file.dataset], file.uuid), file)
        if original.identity != file.identity:
            raise InputError(
                f"{file.path} and {original.path} began as one file, but now differ, so they may "
                "share events. List only one of them."
            )
        if original is not file:
            reason = f"it is the same file as {original.path}, which is counted once"
            copies.append({"dataset": file.dataset, "file": file.path, "reason": reason})
    return list(originals.values()), copies
