"""The stage that sets the thresholds for fitted BDTs, on control samples of any size."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple, Unpack

from anomaly.controls.split import Sample
from anomaly.core.errors import InputError
from anomaly.finder.file import Fit, digest_of
from anomaly.finder.finder import Finder
from anomaly.finder.guard import Conditions
from anomaly.finder.training import calibrate, located
from anomaly.jets.arrays import Detector
from anomaly.recipes.model import Recipe

from ..reading.chunk import Chunk
from ..reading.reader import ReadingOptions
from .base import Datasets
from .control_jets import ControlStage, common_jets, control_jets
from .summary import Summary
from .totals import Total

# Of a class, at about 80 bytes each. They can show a rate of one in a million.
_MAX_JETS = 5_000_000


class Fitted(NamedTuple):
    """BDTs that have no thresholds yet, and their settled recipe."""

    recipe: Recipe
    fit: Fit


class Calibration(ControlStage):
    """Keeps the control jets' places in the table, and sets the thresholds from those.

    The new finder has the detector and the pile-up of these control samples.
    """

    def __init__(
        self,
        finder: Finder | Fitted | str | Path,
        rates: Mapping[str, float] | None = None,
        **reading: Unpack[ReadingOptions],
    ) -> None:
        if isinstance(finder, Fitted):
            recipe, self._fit = finder
            self.sample_limit = recipe.training.max_jets
        else:
            finder = finder if isinstance(finder, Finder) else Finder.load(finder)
            recipe, self._fit = finder.recipe, finder.contents.fit
            self.sample_limit = max(recipe.training.max_jets, _MAX_JETS)
        self.recipe = recipe.changed({"rates": dict(rates or {})})
        super().__init__(self.recipe.jets, self.recipe.variable_names, **reading)
        self._grid = recipe.method.grid(recipe, self._fit.bdts)
        self._digest = digest_of([each.model_dump(mode="json") for each in (recipe, self._fit)])
        self._any_detector = self.recipe.jets.model_copy(update={"detector": Detector()})

    def settings(self) -> dict[str, Any]:
        """Return what a summary depends on: not the new rates."""
        return {"finder": self._digest, "max_jets": self.sample_limit}

    def prepare(self, datasets: Datasets) -> Datasets:
        """Refuse control samples that the finder's BDTs cannot be applied to."""
        common_jets(self._any_detector, self._standard(datasets))
        conditions = Conditions.of(self.recipe, ())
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
        """Locate a chunk's control jets."""
        _, columns, counts = control_jets(chunk, self.recipe, self.recipe.variable_names)
        return Summary(counts, Sample.draw(located(self._grid, columns), self.sample_limit).columns)

    def finish(self, totals: Mapping[str, Total]) -> dict[str, Any]:
        """Calibrate the ``finder``."""
        datasets = self._standard({name: total.dataset for name, total in totals.items()})
        jets, recipe = common_jets(self._any_detector, datasets), self.recipe
        # Files that do not show their detector are taken to be of the finder's.
        if jets.detector != Detector():
            recipe = recipe.model_copy(update={"jets": jets})
        return {
            "datasets": {name: total.record() for name, total in totals.items()},
            "finder": calibrate(recipe, self._fit, self.class_samples(totals, recipe)),
        }
