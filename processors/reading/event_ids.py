"""Run, block and event numbers, by which collisions are told apart."""

from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray

from anomaly.core.typing import Columns

from ..layouts.branches import Branches
from ..layouts.schema import Layout

_TYPES = {"run": np.uint32, "luminosityBlock": np.uint32, "event": np.uint64}
#: A luminosity block, as :func:`block_numbers` gives it, and its least and greatest event number.
SPAN = np.dtype([("block", "<u8"), ("first", "<u8"), ("last", "<u8")])
ID = np.dtype([("block", "<u8"), ("event", "<u8")])


def read_ids(branches: Branches, layout: Layout) -> Columns:
    """Return each event's run, luminosityBlock and event: 0 where the file has none."""
    return {
        name: branches.scalar(getattr(layout.event, name), 0).astype(kind)
        for name, kind in _TYPES.items()
    }


def block_numbers(runs: NDArray[np.integer], blocks: NDArray[np.integer]) -> NDArray[np.uint64]:
    """Return one number for each run and luminosity block, which sorts as the pair does."""
    return runs.astype(np.uint64) << np.uint64(32) | blocks.astype(np.uint64)


def collision_ids(pieces: Iterable[Branches], layout: Layout) -> NDArray[np.void]:
    """Return the :data:`ID` of each event that has a run number, in order."""
    found = [np.empty(0, ID)]
    for branches in pieces:
        ids = read_ids(branches, layout)
        own = np.empty(branches.events, ID)
        own["block"] = block_numbers(ids["run"], ids["luminosityBlock"])
        own["event"] = ids["event"]
        found.append(own[ids["run"] > 0])
    return in_order(np.concatenate(found))


def in_order(ids: NDArray[np.void]) -> NDArray[np.void]:
    """Sort by block, then by event."""
    return ids[np.lexsort((ids["event"], ids["block"]))]


def repeated(ids: NDArray[np.void]) -> NDArray[np.intp]:
    """Return the places of the sorted IDs that equal the next one."""
    block, event = ids["block"], ids["event"]
    return np.flatnonzero((block[1:] == block[:-1]) & (event[1:] == event[:-1]))


def spans_of(ids: NDArray[np.void]) -> NDArray[np.void]:
    """Return the :data:`SPAN` of each block of some sorted IDs."""
    blocks, starts, counts = np.unique(ids["block"], return_index=True, return_counts=True)
    spans = np.empty(len(blocks), SPAN)
    spans["block"] = blocks
    spans["first"], spans["last"] = ids["event"][starts], ids["event"][starts + counts - 1]
    return spans


def described(one: np.void) -> str:
    """Word an ID."""
    run, block = divmod(int(one["block"]), 2**32)
    return f"run {run}, block {block}, event {one['event']}"
