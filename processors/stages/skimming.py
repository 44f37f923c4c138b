"""The processor that rewrites a chunk's jets in the native layout."""

from typing import Any

from ..reading.chunk import Chunk
from ..reading.native_writer import native_file
from .base import JetProcessor, count
from .summary import Summary


class SkimProcessor(JetProcessor):
    """Keeps every selected event, with or without jets, so that event rates stay right."""

    needs_truth = True

    def settings(self) -> dict[str, Any]:
        """Return what a summary depends on."""
        return {"jets": self.definition and self.definition.model_dump()}

    def summarise(self, chunk: Chunk) -> Summary:
        """Return a ROOT file's bytes."""
        source = {"layout": chunk.layout.name}
        data = native_file(chunk, chunk.ids(), chunk.tracks, chunk.truth(), source)
        return Summary(count(chunk, None), file=data)

    def present(self, chunk: Chunk, summary: Summary, file: str) -> dict[str, Any]:
        """Return the file's bytes, in a list under the dataset's name."""
        return {"files": {chunk.dataset: [summary.file]}}
