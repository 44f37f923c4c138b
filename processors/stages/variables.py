"""The stage that only measures jets."""

from collections.abc import Mapping
from typing import Any, Unpack

import numpy as np

from anomaly.core.errors import InputError
from anomaly.recipes.model import Recipe
from anomaly.results.histograms import JetFiller, to_hists
from anomaly.variables import VARIABLES, inputs_needed, measure

from ..reading.chunk import Chunk
from ..reading.reader import ReadingOptions
from .base import Datasets, Stage
from .jet_records import accumulated, jet_columns, to_table
from .summary import Summary
from .totals import Total, count


class Variables(Stage):
    """Computes a recipe's variables for every jet that passes its cuts."""

    def __init__(
        self, recipe: Recipe | str, *, keep_jets: bool, **reading: Unpack[ReadingOptions]
    ) -> None:
        self.recipe = Recipe.load(recipe) if isinstance(recipe, str) else recipe
        self.keep_jets = keep_jets
        self._variables = [VARIABLES[name] for name in self.recipe.variable_names]
        super().__init__(self.recipe.jets, self.recipe.variable_names, **reading)

    def settings(self) -> dict[str, Any]:
        """Return what a summary depends on."""
        return self.recipe.model_dump(include={"jets", "variables"})

    def prepare(self, datasets: Datasets) -> Datasets:
        """Refuse files that lack what the variables need."""
        for dataset in datasets.values():
            for contents in dataset.contents:
                if lacking := inputs_needed(self.recipe.variable_names) - contents.offers:
                    raise InputError(
                        f"{dataset.file_with(contents).name}: it has no {min(lacking)}, which the "
                        "recipe's variables need. Use the recipe `paper`."
                    )
        return super().prepare(datasets)

    def summarise(self, chunk: Chunk) -> Summary:
        """Measure and histogram a chunk's jets."""
        recipe = self.recipe
        measurement = measure(chunk.jets, recipe.jets, recipe.variables, recipe.variable_names)
        sound = measurement.sound
        # Faulty jets go to the half of the filler that is thrown away.
        filler = JetFiller.of(chunk.leading, sound, chunk.weight[chunk.event])
        filled = filler.fill_all(self._variables, measurement.values)[:, :, 1]
        sums = count(chunk, measurement) | {"variables": filled}
        if not self.keep_jets:
            return Summary(sums)
        values = {name: column[sound] for name, column in measurement.values.items()}
        return Summary(sums, rows=(to_table(jet_columns(chunk, np.flatnonzero(sound)) | values),))

    def finish(self, totals: Mapping[str, Total]) -> dict[str, Any]:
        """Return a histogram for each variable, the ``datasets`` and the jets' ``variables``."""
        filled = {name: total.sums["variables"] for name, total in totals.items()}
        output: dict[str, Any] = {"datasets": {k: t.record() for k, t in totals.items()}}
        if self.keep_jets:
            output["variables"] = {k: accumulated(t.summary.rows) for k, t in totals.items()}
        return to_hists(filled, self._variables, []) | output
