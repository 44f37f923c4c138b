"""The stage that gathers control samples and fits a finder."""

import functools
import operator
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from typing import Any, Unpack

import numpy as np

from anomaly.controls.split import Sample
from anomaly.core.errors import InputError
from anomaly.finder.training import train
from anomaly.methods.extended.padded_jets import padded
from anomaly.recipes.model import Recipe
from anomaly.variables import computable

from ..reading.chunk import Chunk
from ..reading.reader import ReadingOptions
from ..reading.survey import EVERY_INPUT
from .base import Datasets, Stage
from .control_jets import class_scales, common_jets, control_jets
from .summary import Summary, added
from .totals import Total


class Training(Stage):
    """Keeps at most ``training.max_jets`` jets of each standard class, and fits on them.

    ``classes`` are those of the input, from which the recipe takes its optional ones.
    """

    needs_truth = pools_classes = True

    def __init__(
        self, recipe: Recipe | str, classes: Collection[str], **reading: Unpack[ReadingOptions]
    ) -> None:
        self._unsettled = Recipe.load(recipe) if isinstance(recipe, str) else recipe
        self.recipe = self._unsettled.settled([*classes, *self._unsettled.rates], EVERY_INPUT)
        self.sample_limit: int = self.recipe.training.max_jets
        super().__init__(self.recipe.jets, self.recipe.variable_names, **reading)

    def settings(self) -> dict[str, Any]:
        """Return what a summary depends on: not the BDTs or the rates."""
        return self.recipe.model_dump(include={"classes", "jets", "variables", "training"}) | {
            "names": self.recipe.variable_names,
            "particles": self.recipe.method.learns_from_particles,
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
        if recipe.method.learns_from_particles:
            columns |= {"pt": jets.pt, "eta": jets.eta, **padded(jets)}
        return Summary(counts, Sample.draw(columns, self.sample_limit).columns)

    def add(self, summaries: Sequence[Summary]) -> Summary:
        """Add up the counts, and keep the sample bounded."""
        sample = functools.reduce(operator.add, map(self._sample, summaries))
        return replace(added(summaries), sample=sample.columns)

    def _sample(self, summary: Summary, scale: float = 1.0) -> Sample:
        columns = summary.sample | {"weight": summary.sample["weight"] * np.float64(scale)}
        return Sample(columns, int(summary.sums["jets"]), self.sample_limit)

    def finish(self, totals: Mapping[str, Total]) -> dict[str, Any]:
        """Weight each class's datasets by their cross sections, and train the ``finder``."""
        datasets = self._standard({name: total.dataset for name, total in totals.items()})
        offers = (each.offers for dataset in datasets.values() for each in dataset.contents)
        classes = [dataset.jet_class for dataset in datasets.values()]
        recipe = self._unsettled.settled(classes, EVERY_INPUT.intersection(*offers))
        recipe = recipe.model_copy(update={"jets": common_jets(recipe.jets, datasets)})
        samples = {
            name: functools.reduce(
                operator.add, (self._sample(totals[key].summary, s) for key, s in scales.items())
            )
            for name, scales in class_scales(totals, recipe).items()
        }
        records = {name: total.record() for name, total in totals.items()}
        return {"datasets": records, "finder": train(recipe, samples)}
