"""The stage that sets a finder's thresholds anew, on control samples of any size."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any, Unpack

from anomaly.controls.counts import Control
from anomaly.core.errors import InputError
from anomaly.finder.finder import Finder
from anomaly.finder.guard import Conditions
from anomaly.finder.training import calibrate
from anomaly.jets.arrays import Detector

from ..reading.chunk import Chunk
from ..reading.reader import ReadingOptions
from .base import Datasets, Stage
from .control_jets import class_scales, common_jets, control_jets
from .summary import Summary, added
from .totals import Total


class Calibration(Stage):
    """Histograms control jets over the table's cells, and sets the thresholds from that.

    The new finder has the detector and the pile-up of these control samples.
    """

    needs_truth = pools_classes = True

    def __init__(
        self,
        finder: Finder | str | Path,
        rates: Mapping[str, float] | None = None,
        **reading: Unpack[ReadingOptions],
    ) -> None:
        self.finder = finder if isinstance(finder, Finder) else Finder.load(finder)
        self.recipe = self.finder.recipe.changed({"rates": dict(rates or {})})
        super().__init__(self.recipe.jets, self.recipe.variable_names, **reading)
        self._any_detector = self.recipe.jets.model_copy(update={"detector": Detector()})

    def settings(self) -> dict[str, Any]:
        """Return what a summary depends on."""
        return {"finder": self.finder.digest}

    def prepare(self, datasets: Datasets) -> Datasets:
        """Refuse control samples that the finder's BDTs cannot be applied to."""
        common_jets(self._any_detector, self._standard(datasets))
        conditions = Conditions.of(self.recipe, self.finder.controls.values())
        for dataset in datasets.values():
            for contents in dataset.contents:
                if fault := conditions.missing(contents.offers):
                    raise InputError(
                        f"{dataset.file_with(contents).name}: {fault}. Train a finder on it."
                    )
        return datasets

    def _standard(self, datasets: Datasets) -> Datasets:
        return {name: d for name, d in datasets.items() if d.jet_class in self.recipe.classes}

    def summarise(self, chunk: Chunk) -> Summary:
        """Histogram a chunk's control jets."""
        _, columns, sums = control_jets(chunk, self.recipe, self.recipe.variable_names)
        if chunk.jet_class in self.recipe.classes:
            sums |= self.finder.grid.count(chunk.jet_class, columns).to_sums()
        return Summary(sums)

    def finish(self, totals: Mapping[str, Total]) -> dict[str, Any]:
        """Weight each class's datasets by their cross sections, and calibrate the ``finder``."""
        controls = {}
        for name, scales in class_scales(totals, self.recipe).items():
            parts = (Control.from_sums(totals[key].sums).scaled(s) for key, s in scales.items())
            controls[name] = Control.from_sums(added([Summary(p.to_sums()) for p in parts]).sums)
        datasets = self._standard({name: total.dataset for name, total in totals.items()})
        jets = common_jets(self._any_detector, datasets)
        # Files that do not show their detector are taken to be of the finder's.
        recipe = (
            self.recipe
            if jets.detector == Detector()
            else self.recipe.model_copy(update={"jets": jets})
        )
        return {
            "datasets": {name: total.record() for name, total in totals.items()},
            "finder": calibrate(recipe, self.finder.contents.fit, controls),
        }
