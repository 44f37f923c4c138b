"""The stage that rewrites a chunk's jets in the native layout."""

from collections.abc import Mapping
from typing import Any

from ..layouts.stamp import Ancestor
from ..reading.chunk import Chunk
from ..reading.native_writer import native_file
from .base import Datasets, Stage
from .summary import Summary
from .totals import Total, count


class Skimming(Stage):
    """Keeps every selected event, with or without jets, so that event rates stay right."""

    needs_truth = True

    def settings(self) -> dict[str, Any]:
        """Return what a summary depends on."""
        return {"jets": self.needs.jets and self.needs.jets.model_dump()}

    def prepare(self, datasets: Datasets) -> Datasets:
        """Make sure that each piece will carry its own part of the sum of weights."""
        return {name: each.self_contained() for name, each in super().prepare(datasets).items()}

    def summarise(self, chunk: Chunk) -> Summary:
        """Return a ROOT file's bytes."""
        survey, start = chunk.file.survey, chunk.first_entry
        parent = Ancestor(survey.fingerprint, start, start + chunk.events)
        data = native_file(
            chunk,
            chunk.ids(),
            chunk.tracks,
            chunk.truth(),
            source={"layout": chunk.layout.name},
            ancestors=(*survey.ancestors, parent),
        )
        return Summary(count(chunk), files=(data,))

    def finish(self, totals: Mapping[str, Total]) -> dict[str, Any]:
        """Return the ``datasets``."""
        return {"datasets": {name: total.record() for name, total in totals.items()}}
