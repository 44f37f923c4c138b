"""Writing the native layout."""

import io
from collections.abc import Mapping
from typing import Any

import awkward as ak
import numpy as np
import uproot

from anomaly.core.typing import Columns
from anomaly.jets.arrays import Ragged
from anomaly.jets.clustering import FoundJets
from anomaly.jets.track_seeded import loose_deposits

from ..layouts.particles import read_deposits, read_leptons
from ..layouts.stamp import Ancestor, Stamp
from .chunk import Chunk

_INTEGERS = {"charge": np.int8, "jetIdx": np.int16, "pdgId": np.int32}


class _OpenBuffer(io.BytesIO):
    def close(self) -> None:
        """Stay readable after uproot has finished."""


def native_file(
    chunk: Chunk,
    ids: Columns,
    tracks: Ragged,
    truth: Ragged | None,
    source: dict[str, Any],
    ancestors: tuple[Ancestor, ...] = (),
) -> bytes:
    """Return a ROOT file of a chunk's kept events, with or without jets."""
    event, branches = chunk.layout.event, chunk.branches
    by_event = dict(ids)
    if event.weight in branches:
        by_event["genWeight"] = chunk.weight
    if not np.isnan(chunk.rho).all():
        by_event["fixedGridRhoFastjetAll"] = chunk.rho.astype(np.float32)
    for name, stored in [("MET_pt", event.met_pt), ("MET_phi", event.met_phi)]:
        if stored in branches:
            by_event[name] = branches.scalar(stored, 0.0).astype(np.float32)

    collections = _jets(chunk, tracks) | {"Track": tracks} | read_leptons(branches, chunk.layout)
    if truth is not None:
        collections["GenPart"] = truth
    # Objects that tracks seed are made anew whenever the file is read.
    definition = chunk.definition.model_copy(update={"track_seeds": False})
    return _write(
        Stamp(jets=definition, source=source, ancestors=ancestors),
        {name: column[chunk.kept] for name, column in by_event.items()},
        {name: lists.select(chunk.kept) for name, lists in collections.items()},
        {"genEventSumw": chunk.generated_sumw, "genEventCount": round(chunk.generated_events)},
    )


def _jets(chunk: Chunk, tracks: Ragged) -> dict[str, Ragged]:
    jets, event = chunk.stored.select(~chunk.seeded), chunk.event[~chunk.seeded]
    events = chunk.events
    kinematics = {"pt": jets.pt, "eta": jets.eta, "phi": jets.phi, "mass": jets.mass}
    by_event = Ragged.from_counts(np.bincount(event, minlength=events), **kinematics)
    parts = jets.constituents.packed()
    rank = np.arange(len(jets)) - by_event.starts[event]
    linked = Ragged.from_counts(
        np.bincount(event, parts.counts, events),
        **parts.columns,
        jetIdx=np.repeat(rank, parts.counts),
    )
    found = FoundJets(event, jets.pt, jets.eta, jets.phi, jets.mass, parts)
    deposits = read_deposits(chunk.branches, chunk.layout)
    loose = loose_deposits(found, deposits, tracks, chunk.definition)
    loose.columns["jetIdx"] = np.full(len(loose["pt"]), -1.0)
    return {"Jet": by_event, "Constituent": Ragged.join([linked, loose], list(linked.columns))}


def _write(
    stamp: Stamp, by_event: Columns, collections: Mapping[str, Ragged], runs: Mapping[str, float]
) -> bytes:
    branches: dict[str, Any] = dict(by_event)
    for name, lists in collections.items():
        columns = {
            key: column.astype(_INTEGERS.get(key, np.float32))
            for key, column in lists.packed().columns.items()
        }
        branches[name] = ak.unflatten(ak.zip(columns), lists.counts)
    types = {k: v.type.content if isinstance(v, ak.Array) else v.dtype for k, v in branches.items()}

    buffer = _OpenBuffer()
    with uproot.recreate(buffer, compression=uproot.ZSTD(1)) as file:
        tree = file.mktree("Events", types, title=stamp.title())
        if len(by_event["event"]):
            tree.extend(branches)
        # As in NanoAOD, this keeps the sum of weights from before any cut.
        generated = {name: np.array([value]) for name, value in runs.items()}
        file.mktree("Runs", {name: each.dtype for name, each in generated.items()}).extend(
            generated
        )
    return buffer.getvalue()
