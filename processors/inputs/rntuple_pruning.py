"""Opening an RNTuple at the cost of the fields that are read.

Uproot builds Python objects for every page of every column when it opens an RNTuple. Each column's
list of pages is a frame that begins with its length, so the unread ones can be stepped over.
"""

import functools
import struct
from collections.abc import Sequence
from typing import Any

from uproot.models import RNTuple
from uproot.source.cursor import Cursor

from .branch_names import canonical

# A list frame begins with its length in bytes, negated, and its number of items.
_LIST_FRAME = struct.Struct("<qI")


class Model_ROOT_3a3a_RNTuple(RNTuple.Model_ROOT_3a3a_RNTuple):  # noqa: N801
    """The model of an RNTuple under a :class:`.ttree_pruning.Pruning`."""

    @functools.cached_property
    def page_list_envelopes(self) -> list[Any]:
        """The lists of pages, of which each is parsed when it is asked for."""
        reader = RNTuple.PageLink()
        reader.nested_page_locations = RNTuple.ListFrameReader(_Columns)
        links = (group.page_list_link for group in self.footer.cluster_group_records)
        envelopes = (self.read_locator(link.locator, link.env_uncomp_size) for link in links)
        return [reader.read(chunk, cursor, {}) for chunk, cursor in envelopes]

    @functools.cached_property
    def fields(self) -> list[Any]:
        """The top-level fields, or those that are wanted or hold one that is."""
        pruning, fields = self.file.custom_classes, super().fields
        if not pruning.hides_fields or self.name != pruning.tree:
            return list(fields)
        paths = (field.path for field in self.all_fields if field.path)
        shown = {path.partition(".")[0] for path in paths if canonical(path) in pruning.wanted}
        return [field for field in fields if field.name in shown]


class _Columns(Sequence[Any]):
    """One cluster's lists of pages, by column."""

    def __init__(self, chunk: Any, start: int, count: int) -> None:
        self._chunk, self._start, self._count = chunk, start, count
        self._parsed: dict[int, Any] = {}

    @classmethod
    def read(cls, chunk: Any, cursor: Any, context: Any) -> "_Columns":
        """Step over a cluster's frame, as one of uproot's readers."""
        start = cursor.index
        negated_length, count = cursor.fields(chunk, _LIST_FRAME, context)
        cursor.move_to(start - negated_length)
        return cls(chunk, start + _LIST_FRAME.size, count)

    @functools.cached_property
    def _starts(self) -> list[int]:
        data, starts = self._chunk.raw_data, [self._start]
        for _ in range(self._count - 1):
            negated_length, _ = _LIST_FRAME.unpack_from(data, starts[-1] - self._chunk.start)
            starts.append(starts[-1] - negated_length)
        return starts[: self._count]

    def __len__(self) -> int:
        return self._count

    def __getitem__(self, column: Any) -> Any:
        if column not in self._parsed:
            cursor = Cursor(self._starts[column])
            self._parsed[column] = RNTuple.ColumnPageListFrameReader().read(self._chunk, cursor, {})
        return self._parsed[column]
