"""What the stages that apply a finder share."""

from pathlib import Path
from typing import Any, Unpack

from anomaly.core.typing import Indices
from anomaly.finder.finder import Decisions, Finder

from ..reading.chunk import Chunk
from ..reading.reader import ReadingOptions
from .admission import Admission
from .base import Datasets, Stage
from .jet_records import jet_columns, words


class FinderStage(Stage):
    """A stage that applies a finder, to datasets that it fits unless told to ``extrapolate``.

    Its summaries must hold :func:`.admission.pileup_sums`, and its :meth:`finish` must ask
    ``admission.outside`` about each dataset.
    """

    def __init__(
        self,
        finder: Finder | str | Path,
        *,
        extrapolate: bool = False,
        **reading: Unpack[ReadingOptions],
    ) -> None:
        self.finder = finder if isinstance(finder, Finder) else Finder.load(finder)
        recipe = self.finder.recipe
        super().__init__(recipe.jets, recipe.variable_names, **reading)
        self.admission = Admission(self.finder.conditions, self.reader.layout, extrapolate)

    def settings(self) -> dict[str, Any]:
        """Return what a summary depends on."""
        return {"finder": self.finder.digest}

    def prepare(self, datasets: Datasets) -> Datasets:
        """Refuse datasets of another kind or detector than the finder's."""
        for dataset in datasets.values():
            self.admission.before_reading(dataset)
        return datasets

    def columns(self, chunk: Chunk, decisions: Decisions, which: Indices) -> dict[str, Any]:
        """Return where some jets come from, and all that the finder makes of them."""
        finder = self.finder
        findings = finder.findings(decisions, which)
        segment = words(finder.recipe.segment_names, decisions.location.segment[which])
        named = {"segment": segment, **findings, "kind": words(finder.kinds, findings["kind"])}
        return jet_columns(chunk, which) | named
