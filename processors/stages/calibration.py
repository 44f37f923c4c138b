"""The processor that sets a finder's vetoes anew, on control samples of any size."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any, Unpack

from coffea.processor import accumulate

from anomaly.controls.counts import Control
from anomaly.finder.finder import Finder
from anomaly.finder.training import calibrate

from ..inputs.metadata import Metadata
from ..reading.chunk import Chunk, ReadingOptions
from .base import JetProcessor, count
from .control_jets import class_scales, control_jets
from .summary import Summary


class CalibrationProcessor(JetProcessor):
    """Histograms control jets over the table's cells, and sets the vetoes from that.

    The BDTs stay as they are, and jets split into the same halves as in training, so
    none that fitted a BDT sets a threshold. The output's ``finder`` is the new one.

    Args:
        finder: A finder, or the path of one.
        rates: Total rates by class, in addition to those that the finder has.
        reading: See :class:`ReadingOptions`.
    """

    needs_truth = joins_classes = True

    def __init__(
        self,
        finder: Finder | str | Path,
        rates: Mapping[str, float] | None = None,
        **reading: Unpack[ReadingOptions],
    ) -> None:
        self.finder = finder if isinstance(finder, Finder) else Finder.load(finder)
        self.recipe = self.finder.recipe.changed({"rates": dict(rates or {})})
        super().__init__(self.recipe.jets, self.recipe.variable_names, **reading)

    def settings(self) -> dict[str, Any]:
        """Return what a summary depends on."""
        return {"finder": self.finder.digest}

    def summarise(self, chunk: Chunk) -> Summary:
        """Histogram a chunk's control jets."""
        columns, measurement = control_jets(chunk, self.recipe, training=False)
        sums, name = count(chunk, measurement), chunk.metadata.class_of(chunk.dataset)
        if name in self.recipe.classes:
            sums |= self.finder.grid.count(name, columns).to_sums()
        return Summary(sums)

    def present(self, chunk: Chunk, summary: Summary, file: str) -> dict[str, Any]:
        """Return the sums under the dataset's name."""
        return {"sums": {chunk.dataset: summary.sums}}

    def postprocess(self, accumulator: dict[str, Any]) -> dict[str, Any]:
        """Set the vetoes."""
        output = super().postprocess(accumulator)
        output["finder"] = self.set_vetoes(output["sums"], output["metadata"])
        return output

    def set_vetoes(
        self, sums: Mapping[str, Mapping[str, Any]], metadata: Mapping[str, Metadata]
    ) -> Finder:
        """Weight each class's datasets by their cross sections, and calibrate."""
        controls = {}
        for name, scales in class_scales(metadata, sums, self.recipe).items():
            parts = (Control.from_sums(sums[key]).scaled(scale) for key, scale in scales.items())
            controls[name] = Control.from_sums(accumulate(part.to_sums() for part in parts))
        return calibrate(self.recipe, self.finder.contents.fit, controls)
