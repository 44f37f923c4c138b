"""A finder as a tagger, for an analyst's own coffea processor."""

from pathlib import Path
from typing import Any

import awkward as ak
import numpy as np
from coffea.nanoevents.methods import vector

from anomaly.core.errors import InputError
from anomaly.finder.finder import Finder

from .inputs.branch_names import canonical
from .reading.chunk import Chunk
from .reading.user_events import checked_chunk

_MOMENTUM = ("pt", "eta", "phi", "mass")


def tag(
    events: ak.Array,
    finder: Finder | str | Path,
    *,
    layout: str | Path | None = None,
    extrapolate: bool = False,
) -> ak.Array:
    """Return the events' jets, with a finder's verdict on each.

    Where the file has jets with constituents, they are its own ``Jet`` collection: all of it, in
    its order, and with its behaviours. Otherwise they are those clustered here, hardest first.

    Args:
        events: NanoEvents in any layout.
        finder: A finder. Load one from a path only once, and not for each chunk.
        layout: A preset's name or a TOML mapping. By default, the branches decide.
        extrapolate: Judge events that the finder does not fit; no rate then holds.

    Returns:
        ``[event][jet]`` four-vectors with ``anomalous``, ``judged``, ``oddness``, ``kind`` and
        the p-value under each class as ``p_CLASS``. A jet that fails the finder's cuts, or is
        faulty, is not judged: it is not anomalous, its numbers are NaN and its kind is None.
    """
    if not isinstance(events, ak.Array):
        raise InputError("tag takes NanoEvents. For files, call score(finder, inputs).")
    finder = finder if isinstance(finder, Finder) else Finder.load(finder)
    chunk = checked_chunk(events, finder.recipe.jets, layout, any_kind=extrapolate)
    scores = finder.score(ak.flatten(chunk.by_event()), extrapolate=extrapolate)

    if chunk.layout.jets:
        counts = chunk.branches.counts(chunk.layout.jets.pt)
        jets, own = _own_jets(events, chunk), chunk.index >= 0
        # By each jet of the file, its place among the scores, or -1.
        places = np.full(counts.sum(), -1)
        places[(np.cumsum(counts) - counts)[chunk.event[own]] + chunk.index[own]] = own.nonzero()[0]
    else:
        counts, places = chunk.jet_counts(), np.arange(len(scores))
        jets = _four_vectors({k: ak.unflatten(getattr(chunk.stored, k), counts) for k in _MOMENTUM})

    numbers = ["oddness", *(f"p_{name}" for name in finder.recipe.classes)]
    unjudged = {"anomalous": False, "judged": False} | dict.fromkeys(numbers, np.nan)
    for name, absent in unjudged.items():
        column = np.append(scores[name].to_numpy(), absent)[places]
        jets = ak.with_field(jets, ak.unflatten(column, counts), name)
    kinds = scores.kind[ak.mask(places, places >= 0)]
    return ak.with_field(jets, ak.unflatten(kinds, counts), "kind")


def _four_vectors(fields: dict[str, Any]) -> ak.Array:
    return ak.zip(
        fields, depth_limit=2, with_name="PtEtaPhiMLorentzVector", behavior=vector.behavior
    )


def _own_jets(events: ak.Array, chunk: Chunk) -> ak.Array:
    """Return the file's collection as its schema has it, or else made from its flat branches."""
    given = chunk.layout.jets
    assert given
    collection = given.pt.rpartition("_")[0]
    if collection in events.fields and events[collection].layout.purelist_parameter("__record__"):
        return events[collection]
    names = {canonical(name): name for name in events.fields}
    fields = {
        name.removeprefix(f"{collection}_"): events[stored]
        for name, stored in names.items()
        if name.startswith(f"{collection}_") and events[stored].ndim == 2
    }
    if collection in events.fields:
        fields |= dict(zip(events[collection].fields, ak.unzip(events[collection]), strict=True))
    counts = chunk.branches.counts(given.pt)
    for field, branch in zip(_MOMENTUM, (given.pt, given.eta, given.phi, given.mass), strict=True):
        values = (
            chunk.branches.flat(branch)
            if branch and branch in chunk.branches
            else np.zeros(counts.sum())
        )
        fields[field] = ak.unflatten(values, counts)
    return _four_vectors(fields)
