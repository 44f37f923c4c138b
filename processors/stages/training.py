"""The processor that gathers control samples and fits a finder."""

import hashlib
from collections.abc import Mapping
from dataclasses import replace
from typing import Any, Unpack

import numpy as np

from anomaly.controls.split import Sample
from anomaly.core.errors import InputError
from anomaly.finder.finder import Finder
from anomaly.finder.training import train
from anomaly.recipes.model import DEFAULT_RECIPE, Recipe

from ..inputs.metadata import Metadata
from ..reading.chunk import Chunk, ReadingOptions
from .base import JetProcessor, count
from .control_jets import class_scales, control_jets, is_standard
from .summary import Summary


class TrainingProcessor(JetProcessor):
    """Keeps at most ``recipe.training.max_jets`` jets of each standard class, and fits on them.

    The output's ``finder`` is the :class:`anomaly.Finder`. Datasets of other classes,
    such as signals, are never learnt from.

    Args:
        recipe: A recipe, or the name of a built-in one.
        reading: See :class:`ReadingOptions`.
    """

    needs_truth = joins_classes = True

    def __init__(
        self, recipe: Recipe | str = DEFAULT_RECIPE, **reading: Unpack[ReadingOptions]
    ) -> None:
        self.recipe = Recipe.load(recipe) if isinstance(recipe, str) else recipe
        super().__init__(self.recipe.training_definition, self.recipe.variable_names, **reading)

    def settings(self) -> dict[str, Any]:
        """Return what a summary depends on: not the BDTs, vetoes or rates."""
        keys = {"classes", "optional_classes", "jets", "variables", "training"}
        return self.recipe.model_dump(include=keys) | {
            "names": self.recipe.variable_names,
            "particles": bool(self.recipe.oddness),
        }

    def summarise(self, chunk: Chunk) -> Summary:
        """Measure a chunk's control jets."""
        columns, measurement = control_jets(chunk, self.recipe, training=True)
        return Summary(count(chunk, measurement), columns)

    def sample(self, dataset: str, summary: Summary) -> Sample:
        """Return a summary's jets, each marked with its dataset."""
        marks = np.full(len(summary.rows["lot"]), _mark(dataset))
        return Sample.draw(summary.rows | {"dataset": marks}, self.recipe.training.max_jets)

    def present(self, chunk: Chunk, summary: Summary, file: str) -> dict[str, Any]:
        """Return the chunk's part of its class's sample."""
        name = chunk.metadata.class_of(chunk.dataset)
        if not is_standard(name, self.recipe):
            return {"samples": {}, "kinds": set()}
        sample = self.sample(chunk.dataset, summary)
        return {"samples": {name: sample}, "kinds": {chunk.definition.constituents}}

    def postprocess(self, accumulator: dict[str, Any]) -> dict[str, Any]:
        """Fit the finder."""
        output = super().postprocess(accumulator)
        output["finder"] = self.fit(
            output["samples"], output["kinds"], output["metadata"], output["datasets"]
        )
        return output

    def fit(
        self,
        samples: Mapping[str, Sample],
        kinds: set[Any],
        metadata: Mapping[str, Metadata],
        counts: Mapping[str, Mapping[str, Any]],
    ) -> Finder:
        """Weight each class's datasets by their cross sections, and train."""
        require_one_kind(kinds)
        weighted = {}
        for name, scales in class_scales(metadata, counts, self.recipe).items():
            columns = samples[name].columns
            factors = np.ones(len(samples[name]))
            for dataset, scale in scales.items():
                factors[columns["dataset"] == _mark(dataset)] = scale
            weighted[name] = replace(
                samples[name], columns=columns | {"weight": columns["weight"] * factors}
            )
        recipe = self.recipe.changed({"jets": {"constituents": next(iter(kinds), None)}})
        return train(recipe, weighted)


def require_one_kind(kinds: set[Any]) -> None:
    """Refuse control samples that mix towers with particle flow."""
    if len(kinds) > 1:
        raise InputError(
            "The control samples mix jets of towers with jets of particle flow. Use files of one "
            "kind, or set jets.constituents in a config if the files hold both."
        )


def _mark(dataset: str) -> np.int64:
    return np.frombuffer(hashlib.sha256(dataset.encode()).digest(), np.int64)[0]
