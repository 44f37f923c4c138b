"""The processor that rewrites a chunk's jets in the native layout."""

from typing import Any

import numpy as np

from anomaly.jets import Ragged

from .base import JetProcessor, count
from .layouts.choice import Stamp
from .layouts.collections import read_tracks, read_truth
from .native import native_file
from .reading import Chunk
from .summary import Summary


class SkimProcessor(JetProcessor):
    """Keeps every selected event, with or without jets, so that event rates stay right."""

    needs_truth = True
    track_extras = True

    def settings(self) -> dict[str, Any]:
        """Return what a summary depends on."""
        return {"jets": self.definition and self.definition.model_dump()}

    def summarise(self, chunk: Chunk) -> Summary:
        """Return a ROOT file's bytes."""
        by_event = chunk.ids()
        has_weights = chunk.layout.event.weight in chunk.branches
        if has_weights:
            by_event["genWeight"] = chunk.weight
        if not np.isnan(chunk.rho).all():
            by_event["fixedGridRhoFastjetAll"] = chunk.rho.astype(np.float32)

        collections = _jet_collections(chunk)
        collections["Track"] = read_tracks(chunk.branches, chunk.layout, extras=True)
        if (truth := read_truth(chunk.branches, chunk.layout)) is not None:
            collections["GenPart"] = truth
        data = native_file(
            Stamp(jets=chunk.definition, source={"layout": chunk.layout.name}),
            {name: column[chunk.kept] for name, column in by_event.items()},
            {name: lists.select(chunk.kept) for name, lists in collections.items()},
            chunk.generated_weight,
        )
        return Summary(count(chunk, None), file=data)

    def present(self, chunk: Chunk, summary: Summary, file: str) -> dict[str, Any]:
        """Return the file's bytes, in a list under the dataset's name."""
        return {"files": {chunk.dataset: [summary.file]}}


def _jet_collections(chunk: Chunk) -> dict[str, Ragged]:
    jets, events = chunk.jets, len(chunk.weight)
    kinematics = {"pt": jets.pt, "eta": jets.eta, "phi": jets.phi, "mass": jets.mass}
    by_event = Ragged.from_counts(np.bincount(chunk.event, minlength=events), **kinematics)
    parts = jets.constituents.packed()
    rank = np.arange(len(jets)) - by_event.starts[chunk.event]
    linked = parts.columns | {"jetIdx": np.repeat(rank, parts.counts)}
    sizes = np.bincount(chunk.event, parts.counts, events)
    return {"Jet": by_event, "Constituent": Ragged.from_counts(sizes, **linked)}
