"""The processor that only measures jets."""

from typing import Any, Unpack

import numpy as np

from anomaly.recipes.model import Recipe
from anomaly.results.histograms import JetFiller, bins_of, to_hist, variable_axes
from anomaly.variables import VARIABLES, measure

from ..reading.chunk import Chunk, ReadingOptions
from .base import JetProcessor, count
from .jet_records import accumulated, jet_rows, put_in_order, to_table
from .summary import Summary


class VariablesProcessor(JetProcessor):
    """Computes every variable of every jet that passes the cuts.

    The output has a weighted histogram under each variable's name, with the axes
    ``dataset``, ``selection`` and the variable. ``output["variables"][dataset].value``
    has a record for each jet.

    Args:
        recipe: Gives the jet definition, the variables and their settings.
        keep_jets: Whether to keep the records, which grow with the input.
        reading: See :class:`ReadingOptions`.
    """

    def __init__(
        self,
        recipe: Recipe | str = "paper",
        *,
        keep_jets: bool = True,
        **reading: Unpack[ReadingOptions],
    ) -> None:
        self.recipe = Recipe.load(recipe) if isinstance(recipe, str) else recipe
        self.keep_jets = keep_jets
        super().__init__(self.recipe.jets, self.recipe.variable_names, **reading)

    def settings(self) -> dict[str, Any]:
        """Return what a summary depends on."""
        return self.recipe.model_dump(include={"jets", "variables"})

    def summarise(self, chunk: Chunk) -> Summary:
        """Measure and histogram a chunk's jets."""
        recipe = self.recipe
        measurement = measure(chunk.jets, recipe.jets, recipe.variables, recipe.variable_names)
        sound = measurement.sound
        # Faulty jets go to the half of the filler that is thrown away.
        filler = JetFiller.of(chunk.leading, sound, chunk.weight[chunk.event])
        sums = count(chunk, measurement)
        for name, values in measurement.values.items():
            variable = VARIABLES[name]
            sums[name] = filler.fill(bins_of(variable, values), variable.bins + 2)[..., 1, :]
        rows = {name: values[sound] for name, values in measurement.values.items()}
        return Summary(
            sums, jet_rows(chunk, np.flatnonzero(sound)) | rows if self.keep_jets else {}
        )

    def present(self, chunk: Chunk, summary: Summary, file: str) -> dict[str, Any]:
        """Give the histograms their axes."""
        output: dict[str, Any] = {
            name: to_hist({chunk.dataset: sums}, variable_axes(VARIABLES[name]))
            for name, sums in summary.sums.items()
            if name in VARIABLES
        }
        if self.keep_jets:
            output["variables"] = {
                chunk.dataset: accumulated(to_table(summary.rows, [], file=file))
            }
        return output

    def postprocess(self, accumulator: dict[str, Any]) -> dict[str, Any]:
        """Put datasets and jets in order."""
        return put_in_order(super().postprocess(accumulator), "variables")
