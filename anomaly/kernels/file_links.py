"""Kernels that follow the indices stored in files, and check them."""

import numpy as np
from numpy.typing import NDArray

from ..core.typing import Floats, Indices, Mask
from .jit import inline, kernel

# Below this, a particle whose ancestry the file has dropped is taken for a hadron's decay.
_ORPHAN_MIN_PT = 25.0


@kernel
def group_by_jet(
    link_counts: Indices, link_jet: Indices, jet_counts: Indices, slots: Indices, wanted: int
) -> tuple[Indices, Indices, int]:
    """Sort links by jet, with a counting sort.

    ``slots`` gives each jet of the file its place among the ``wanted`` ones, or -1.
    Returns the links of each, how many they are, and the first event that links to a
    jet that it lacks, or -1.
    """
    sizes = np.zeros(wanted + 1, np.int64)
    link_slots = np.empty(len(link_jet), np.int32)
    first_link = first_jet = 0
    for event in range(len(link_counts)):
        for link in range(first_link, first_link + link_counts[event]):
            if link_jet[link] >= jet_counts[event]:
                return sizes, sizes, event
            slot = slots[first_jet + link_jet[link]] if link_jet[link] >= 0 else -1
            link_slots[link] = slot
            sizes[slot] += 1
        first_link += link_counts[event]
        first_jet += jet_counts[event]

    # Unwanted links, in slot -1, gather at the end.
    cursors = np.cumsum(sizes) - sizes
    order = np.empty(len(link_jet), np.int64)
    for link, slot in enumerate(link_slots):
        order[cursors[slot]] = link
        cursors[slot] += 1
    return order[: len(order) - sizes[-1]], sizes[:-1], -1


@kernel
def widened(values: NDArray[np.float32], places: Indices) -> Floats:
    """Return ``values[places]`` in double precision, with no array in between."""
    out = np.empty(len(places))
    for index in range(len(places)):
        out[index] = values[np.uint64(places[index])]
    return out


@inline
def _is_resonance(pdg_id: int) -> bool:
    """Tell heavy bosons, top quarks and new particles from partons, leptons and hadrons."""
    code = abs(pdg_id)
    return (
        code == 6
        or 23 <= code <= 80
        or (code >= 1_000_000 and (code < 9_000_000 or code % 1000 < 100))
    )


@kernel
def hard_particles(
    counts: Indices, pt: Floats, pdg_id: Indices, status: Indices, mother: Indices
) -> Mask:
    """Mark the last copy of each particle that left the hard process or a resonance."""
    hard, copied = np.zeros(len(pt), np.bool_), np.zeros(len(pt), np.bool_)
    first = 0
    for count in counts:
        for index in range(first, first + count):
            hard[index] = status[index] == 3 or 22 <= status[index] <= 29
            if not 0 <= mother[index] < index - first:
                hard[index] |= pt[index] > _ORPHAN_MIN_PT
                continue
            parent = first + mother[index]
            if pdg_id[parent] == pdg_id[index]:
                hard[index] |= hard[parent]
                copied[parent] = True
            else:
                hard[index] |= _is_resonance(pdg_id[parent])
        first += count
    return hard & ~copied
