"""Opening a TTree with only some of its branches.

Uproot builds Python objects for every branch of a tree that it opens. For the 1,500 of
NanoAOD, that takes as long as judging 100,000 events. ROOT stores each branch with its
length, so this model of the tree's list of branches steps over the unwanted ones.
"""

import bisect
import struct
from collections.abc import Collection
from contextlib import suppress
from typing import Any

import uproot
from uproot.const import kByteCountMask, kClassMask, kIsReferenced, kMapOffset, kNewClassTag
from uproot.deserialization import read_object_any
from uproot.models import TObjArray, TObject
from uproot.source.cursor import Cursor

from .branch_names import canonical
from .rntuple_pruning import Model_ROOT_3a3a_RNTuple

_SIZE_AND_LOWER_BOUND = struct.Struct(">ii")
_LENGTH_AND_CLASS = struct.Struct(">II")
# What precedes a branch's name: the headers of TBranch and TNamed, and a TObject with its bits.
_BEFORE_NAME = struct.Struct(">12x6xI")


def pruned_tree(directory: Any, name: str, wanted: Collection[str]) -> tuple[Any, set[str]]:
    """Open a tree with the ``wanted`` branches, and return it with the names of those skipped.

    Only plain branches, as in NanoAOD, are skipped. This leans on uproot's models, so on any
    surprise the whole tree is opened instead.
    """
    file, usual = directory.file, directory.file.custom_classes
    file.custom_classes = pruning = Pruning(name, wanted)
    with suppress(Exception):
        tree = directory[name]
        return tree, pruning.skipped and pruning.skipped.difference(tree.keys())
    file.custom_classes = usual
    file.object_cache.clear()
    return directory[name], set()


class Pruning(dict):
    """Uproot's ``custom_classes``, under which one tree has only the ``wanted`` branches.

    An RNTuple's other fields cost little until they are listed, as coffea does. So it keeps them,
    unless this ``hides_fields``.
    """

    def __init__(self, tree: str, wanted: Collection[str], hides_fields: bool = False) -> None:
        models = {"TObjArray": Model_TObjArray, "ROOT::RNTuple": Model_ROOT_3a3a_RNTuple}
        super().__init__(uproot.classes | models)
        self.tree = tree.rpartition("/")[2].partition(";")[0]
        self.wanted, self.hides_fields = wanted, hides_fields
        self.skipped: set[str] = set()

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.tree, self.wanted, self.hides_fields)


class _Branches(dict):
    """Reads a tree's list of branches, and is uproot's table of what it has read, by position.

    A branch that was skipped is read once another refers into it: to the counter of its
    list, or to the first mention of a class.
    """

    def __init__(self, chunk: Any, cursor: Any, where: tuple[Any, ...]) -> None:
        super().__init__(cursor.refs)
        self.found: list[Any] = []
        self._chunk, self._origin, self._where = chunk, cursor.origin, where
        self._plain = where[1].class_named("TBranch")
        self._unread: list[range] = []

    def __contains__(self, position: Any) -> bool:
        place = bisect.bisect(self._unread, position, key=lambda entry: entry.start) - 1
        if place >= 0 and position in self._unread[place]:
            self._read(self._unread.pop(place).start)
        return super().__contains__(position)

    def _cursor(self, position: int) -> Any:
        return Cursor(self._origin + position, self._origin, self)

    def _read(self, position: int) -> int:
        cursor = self._cursor(position)
        self.found.append(read_object_any(self._chunk, cursor, *self._where))
        return int(cursor.displacement())

    def read_or_skip(self, position: int, pruning: Pruning) -> int:
        """Deal with the entry at ``position``, and return where the next begins."""
        cursor, (context, file, *_) = self._cursor(position), self._where
        length, tag = cursor.fields(self._chunk, _LENGTH_AND_CLASS, context)
        if tag == kNewClassTag:
            tag = position + 4 + kMapOffset
            self[tag] = file.class_named(cursor.classname(self._chunk, context))
        if self.get(tag & ~int(kClassMask)) is not self._plain:
            return self._read(position)
        if cursor.field(self._chunk, _BEFORE_NAME, context) & int(kIsReferenced):
            return self._read(position)
        name = cursor.string(self._chunk, context)
        if canonical(name) in pruning.wanted:
            return self._read(position)
        pruning.skipped.add(name)
        self._unread.append(range(position, position + 4 + (length & ~int(kByteCountMask))))
        return self._unread[-1].stop


class Model_TObjArray(TObjArray.Model_TObjArray):  # noqa: N801
    """Uproot takes a model's ROOT class from its name."""

    def read_members(self, chunk: Any, cursor: Any, context: Any, file: Any) -> None:
        """Read a pruned tree's branches, or any other array as usual."""
        pruning, tree = file.custom_classes, self.parent
        if not (
            isinstance(tree, uproot.TTree)
            and not tree.has_member("fBranches")
            and tree.member("fName") == pruning.tree
        ):
            super().read_members(chunk, cursor, context, file)
            return
        where = context, file, self.file, tree
        self._bases.append(TObject.Model_TObject.read(chunk, cursor, *where))
        name = cursor.string(chunk, context)
        size, lower_bound = cursor.fields(chunk, _SIZE_AND_LOWER_BOUND, context)
        branches, position = _Branches(chunk, cursor, where), cursor.displacement()
        for _ in range(size):
            position = branches.read_or_skip(position, pruning)
        self._data = branches.found
        self.members.update(fName=name, fSize=len(self._data), fLowerBound=lower_bound)
        cursor.refs.update(branches)
        cursor.move_to(cursor.origin + position)
