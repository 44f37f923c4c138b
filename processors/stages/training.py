"""The stage that gathers control samples and fits a finder."""

from collections.abc import Collection, Mapping
from typing import Any, Unpack

import numpy as np

from anomaly.controls.split import Sample
from anomaly.core.errors import InputError
from anomaly.finder.self_test import blank_probes, probe_jets
from anomaly.finder.training import train
from anomaly.recipes.model import Recipe
from anomaly.variables import computable, require_finite

from ..reading.chunk import Chunk
from ..reading.reader import ReadingOptions
from ..reading.survey import EVERY_INPUT
from .base import Datasets
from .control_jets import ControlStage, common_jets, control_jets
from .summary import Summary
from .totals import Total

# In a user's Runner, nothing says how many cores the client may use.
_THREADS = 2


class Training(ControlStage):
    """Keeps at most ``training.sample_size`` jets of each standard class, and fits on them.

    ``classes`` are those of the input, from which the recipe takes its optional ones.
    """

    def __init__(
        self, recipe: Recipe | str, classes: Collection[str], **reading: Unpack[ReadingOptions]
    ) -> None:
        self._unsettled = Recipe.load(recipe) if isinstance(recipe, str) else recipe
        self.recipe = self._unsettled.settled([*classes, *self._unsettled.rates], EVERY_INPUT)
        self.sample_limit = self.recipe.training.sample_size
        require_finite(self.recipe.variable_names, probe_jets(blank_probes()))
        super().__init__(self.recipe.jets, self.recipe.variable_names, **reading)

    def settings(self) -> dict[str, Any]:
        """Return what a summary depends on: not the BDTs or the rates."""
        return self.recipe.model_dump(include={"classes", "jets", "variables", "training"}) | {
            "names": self.recipe.variable_names,
            "method": type(self.recipe.method).__name__,
        }

    def prepare(self, datasets: Datasets) -> Datasets:
        """Refuse control samples of different kinds, or of a class that was not announced."""
        for dataset in datasets.values():
            optional = self._unsettled.optional_classes.get(dataset.jet_class)
            if optional and optional.track_seeds and not self.recipe.jets.track_seeds:
                raise InputError(
                    f"A sample of the class {dataset.jet_class} changes what is read from every "
                    "file, so it must be known at the start. Pass TrainingProcessor(fileset=...)."
                )
        common_jets(self.recipe.jets, self._standard(datasets))
        return datasets

    def _standard(self, datasets: Datasets) -> Datasets:
        classes = {*self.recipe.classes, *self._unsettled.optional_classes}
        return {name: each for name, each in datasets.items() if each.jet_class in classes}

    def summarise(self, chunk: Chunk) -> Summary:
        """Measure a chunk's control jets, with the variables that its file allows."""
        contents = chunk.file.survey.contents
        names = computable(self.recipe.variable_names, contents.offers if contents else EVERY_INPUT)
        recipe = self._unsettled.settled([*self.recipe.classes, chunk.jet_class], EVERY_INPUT)
        jets, columns, counts = control_jets(chunk, recipe, names)
        # The BDTs read single precision.
        columns |= {
            k: columns[k].astype(np.float32) for k in set(names) - {*recipe.required_variables}
        }
        columns |= recipe.method.particle_columns(jets, recipe)
        return Summary(counts, Sample.draw(columns, self.sample_limit).columns)

    def gathered(self, totals: Mapping[str, Total]) -> tuple[Recipe, dict[str, Sample]]:
        """Return the recipe as the files settle it, and the sample of each class."""
        datasets = self._standard({name: total.dataset for name, total in totals.items()})
        offers = (each.offers for dataset in datasets.values() for each in dataset.contents)
        classes = [dataset.jet_class for dataset in datasets.values()]
        recipe = self._unsettled.settled(classes, EVERY_INPUT.intersection(*offers))
        recipe = recipe.model_copy(update={"jets": common_jets(recipe.jets, datasets)})
        return recipe, self.class_samples(totals, recipe)

    def finish(self, totals: Mapping[str, Total]) -> dict[str, Any]:
        """Train the ``finder`` on the samples alone."""
        records = {name: total.record() for name, total in totals.items()}
        return {"datasets": records, "finder": train(*self.gathered(totals), threads=_THREADS)}
