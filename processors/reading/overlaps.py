"""Files that share events: copies, a file and its skim, and collisions that were stored twice."""

import functools
import itertools
import tempfile
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from anomaly.core.errors import InputError

from ..inputs.opening import open_events
from ..layouts.detect import mentioned_branches, preset
from ..layouts.schema import Layout
from ..layouts.stamp import Ancestor
from .event_ids import SPAN, collision_ids, described, in_order, repeated
from .survey import pieces
from .surveyed import File

#: Applies a function to items, here or on workers, and yields each index and result in any order.
Map: TypeAlias = Callable[[Callable[[Any], Any], Sequence[Any]], Iterable[tuple[int, Any]]]

_TAGGED_ID = np.dtype([("block", "<u8"), ("event", "<u8"), ("file", "<u4")])
_IDS_IN_MEMORY = 4_000_000


def map_here(function: Callable[[Any], Any], items: Sequence[Any]) -> Iterator[tuple[int, Any]]:
    """Be a :data:`Map` in this process."""
    return enumerate(map(function, items))


def find_copies(files: Sequence[File], mapping: Map) -> dict[int, File]:
    """Return, by its index, the first file that each later copy repeats."""
    alike = defaultdict(list)
    for index, file in enumerate(files):
        alike[file.survey.fingerprint].append(index)
    shared = [index for indices in alike.values() if len(indices) > 1 for index in indices]
    # Without a UUID, only all of their bytes can show that two files are one.
    doubtful = [index for index in shared if not files[index].survey.has_uuid]
    digests = {doubtful[at]: each for at, each in mapping(_digest, [files[i] for i in doubtful])}

    originals: dict[tuple[str, str | None], int] = {}
    copies = {}
    for index in shared:
        file = files[index]
        first = originals.setdefault((file.survey.fingerprint, digests.get(index)), index)
        if first == index:
            continue
        original = copies[index] = files[first]
        if (original.survey.entries, original.survey.size) != (
            file.survey.entries,
            file.survey.size,
        ):
            raise InputError(
                f"{file.name} and {original.name} began as one file, but now differ, so they may "
                "share events. List only one of them."
            )
    return copies


def _digest(file: File) -> str:
    with open_events(file.address) as opened:
        return opened.digest()


def refuse_shared_ancestry(files: Sequence[File]) -> None:
    """Refuse a file beside its skim, and two skims of the same entries."""
    families = defaultdict(list)
    for file in files:
        survey = file.survey
        line = (*survey.ancestors, Ancestor(survey.fingerprint, 0, survey.entries))
        if survey.entries:
            families[line[0].fingerprint].append((line, file))
    for family in families.values():
        if any(len(line) > 1 for line, _ in family):
            _refuse_within(sorted(family, key=lambda member: member[0][0]))


def _refuse_within(family: list[tuple[tuple[Ancestor, ...], File]]) -> None:
    for place, (line, file) in enumerate(family):
        for other_line, other in itertools.islice(family, place + 1, None):
            if other_line[0].start >= line[0].stop:
                break
            common = (
                (a, b)
                for a, b in zip(line, other_line, strict=False)
                if a.fingerprint == b.fingerprint
            )
            if all(a.start < b.stop and b.start < a.stop for a, b in common):
                raise InputError(
                    f"{file.name} and {other.name} hold the same events twice: one is a skim of "
                    "the other, or both are of one file. List only one, or name them apart."
                )


def refuse_shared_collisions(files: Sequence[File], layout: Layout | None, mapping: Map) -> None:
    """Refuse files of collision data that hold one event.

    Only blocks that two files share, with event numbers that interleave, are read again. Their
    numbers wait on disk, in parts that are compared one at a time.
    """
    suspects = _suspect_blocks(files)
    if not suspects:
        return
    parts = sum(file.survey.entries for file, _ in suspects) // _IDS_IN_MEMORY + 1
    with tempfile.TemporaryDirectory(prefix="anomaly-") as scratch:
        for index, ids in mapping(functools.partial(_ids_in, given=layout), suspects):
            tagged = np.empty(len(ids), _TAGGED_ID)
            tagged["block"], tagged["event"], tagged["file"] = ids["block"], ids["event"], index
            # Scrambled, since triggers and prescales leave patterns in event numbers.
            part_of = (ids["event"] * np.uint64(0x9E3779B97F4A7C15) >> np.uint64(32)) % parts
            order = np.argsort(part_of)
            numbers, starts = np.unique(part_of[order], return_index=True)
            for part, own in zip(numbers, np.split(tagged[order], starts[1:]), strict=False):
                with Path(scratch, str(part)).open("ab") as stream:
                    own.tofile(stream)
        for path in sorted(Path(scratch).iterdir()):
            ids = in_order(np.fromfile(path, _TAGGED_ID))
            for place in repeated(ids)[:1]:
                first, second = (suspects[at][0].name for at in sorted(ids["file"][place:][:2]))
                raise InputError(
                    f"{first} and {second} hold the same events twice, such as "
                    f"{described(ids[place])}. Is one merged from the other? List only one; "
                    "if they are simulation, set metadata.isMC."
                )


def _suspect_blocks(files: Sequence[File]) -> list[tuple[File, NDArray[np.uint64]]]:
    """Return the files with blocks whose spans meet another file's, with those blocks."""
    own = [np.frombuffer(file.survey.blocks, SPAN) for file in files if file.survey.blocks]
    if len(own) < 2:
        return []
    spans = np.concatenate(own)
    spans = spans[np.lexsort((spans["first"], spans["block"]))]
    before, after = spans[:-1], spans[1:]
    meeting = (before["block"] == after["block"]) & (after["first"] <= before["last"])
    blocks = np.unique(after["block"][meeting])
    if not len(blocks):
        return []
    found = []
    for file, each in zip((file for file in files if file.survey.blocks), own, strict=True):
        nearest = blocks[blocks.searchsorted(each["block"]).clip(max=len(blocks) - 1)]
        found.append((file, nearest[nearest == each["block"]]))
    return [(file, shared) for file, shared in found if len(shared)]


def _ids_in(suspect: tuple[File, NDArray[np.uint64]], given: Layout | None) -> NDArray[np.void]:
    file, blocks = suspect
    assert file.survey.contents
    with open_events(file.address, mentioned_branches(given)) as opened:
        ids = collision_ids(pieces(opened), given or preset(file.survey.contents.layout))
    return ids[np.isin(ids["block"], blocks)]
