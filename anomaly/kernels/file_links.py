"""Kernels that follow the indices stored in files, and check them.

Large arrays are allocated outside the kernels: numpy asks for huge pages, and numba does not.
"""

import numpy as np
from numpy.typing import NDArray

from ..core.typing import Floats, Indices, Mask
from .jit import inline, kernel

# Below this, a particle that cannot be traced to the hard process is taken for a soft one.
_UNTRACED_MIN_PT = 25.0
_BEAM_STATUS = 4


def group_by_jet(
    link_counts: Indices, link_jet: Indices, jet_counts: Indices, slots: Indices, wanted: int
) -> tuple[Indices, Indices, int]:
    """Sort links by jet, with a counting sort.

    ``slots`` gives each jet of the file its place among the ``wanted`` ones, or -1.
    Returns the links of each, how many they are, and the first event that links to a
    jet that it lacks, or -1.
    """
    sizes = np.zeros(wanted + 1, np.int64)
    link_slots, order = np.empty(len(link_jet), np.int32), np.empty(len(link_jet), np.int64)
    broken = _find_slots(link_counts, link_jet, jet_counts, slots, link_slots, sizes)
    if broken < 0:
        # Unwanted links, in slot -1, gather at the end.
        _place_links(link_slots, np.cumsum(sizes) - sizes, order)
    return order[: len(order) - sizes[-1]], sizes[:-1], broken


@kernel
def _find_slots(
    link_counts: Indices,
    link_jet: Indices,
    jet_counts: Indices,
    slots: Indices,
    link_slots: NDArray[np.int32],
    sizes: Indices,
) -> int:
    first_link = first_jet = 0
    for event in range(len(link_counts)):
        for link in range(first_link, first_link + link_counts[event]):
            if link_jet[link] >= jet_counts[event]:
                return event
            slot = slots[first_jet + link_jet[link]] if link_jet[link] >= 0 else -1
            link_slots[link] = slot
            sizes[slot] += 1
        first_link += link_counts[event]
        first_jet += jet_counts[event]
    return -1


@kernel
def _place_links(link_slots: NDArray[np.int32], cursors: Indices, order: Indices) -> None:
    for link, slot in enumerate(link_slots):
        order[cursors[slot]] = link
        cursors[slot] += 1


def widened(values: NDArray[np.float32], places: Indices) -> Floats:
    """Return ``values[places]`` in double precision, with no array in between."""
    _gather(values, places, out := np.empty(len(places)))
    return out


@kernel
def _gather(values: NDArray[np.float32], places: Indices, out: Floats) -> None:
    for index in range(len(places)):
        out[index] = values[np.uint64(places[index])]


@inline
def _is_resonance(pdg_id: int) -> bool:
    """Tell heavy bosons, top quarks and new particles from partons, leptons and hadrons."""
    code = abs(pdg_id)
    return (
        code == 6
        or 23 <= code <= 80
        or (code >= 1_000_000 and (code < 9_000_000 or code % 1000 < 100))
    )


@inline
def _is_parton(pdg_id: int) -> bool:
    return abs(pdg_id) <= 5 or pdg_id == 21


@inline
def _marks_hard_process(status: int) -> bool:
    return status == 3 or 22 <= status <= 29


@inline
def _is_hard(
    index: int, pt: Floats, pdg_id: Indices, status: Indices, mother: Indices, marked: bool
) -> bool:
    """Follow a particle of one event up through its copies, to what made it."""
    for _ in range(len(pt)):  # Bounded, since a damaged record may hold a loop.
        parent = mother[index]
        if _marks_hard_process(status[index]):
            return True
        if parent == index or not 0 <= parent < len(pt):
            return bool(pt[index] > _UNTRACED_MIN_PT)
        if pdg_id[parent] != pdg_id[index]:
            break
        index = parent
    if _is_resonance(pdg_id[parent]):
        return True
    # Herwig marks no hard process. There, take what partons or the beams made, if it is hard.
    from_partons = _is_parton(pdg_id[parent]) or status[parent] == _BEAM_STATUS
    elementary = abs(pdg_id[index]) <= 22
    return bool(not marked and from_partons and elementary and pt[index] > _UNTRACED_MIN_PT)


@kernel
def hard_particles(
    counts: Indices, pt: Floats, pdg_id: Indices, status: Indices, mother: Indices
) -> Mask:
    """Mark the last copy of each particle that left the hard process or a resonance."""
    hard, first = np.ones(len(pt), np.bool_), 0
    for count in counts:
        event = slice(first, first + count)
        own, codes, statuses, mothers = hard[event], pdg_id[event], status[event], mother[event]
        momenta, marked = pt[event], False
        for index, parent in enumerate(mothers):
            marked |= _marks_hard_process(statuses[index])
            if parent != index and 0 <= parent < count and codes[parent] == codes[index]:
                own[parent] = False
        for index in range(count):
            own[index] = own[index] and _is_hard(index, momenta, codes, statuses, mothers, marked)
        first += count
    return hard
