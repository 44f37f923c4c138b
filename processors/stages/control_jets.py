"""Control samples from chunks: which jets belong to a class, and how datasets are weighted."""

import functools
import operator
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from anomaly.controls.split import Sample, draw_lots
from anomaly.core.errors import InputError
from anomaly.core.typing import Columns, Mask
from anomaly.jets.arrays import JetDefinition, Jets, Ragged
from anomaly.jets.geometry import count_near
from anomaly.recipes.model import Recipe
from anomaly.variables import measure

from ..reading.chunk import Chunk
from .base import Datasets, Stage
from .summary import Summary, added
from .totals import Total, count

# A jet with another one within this Delta R has a close neighbour.
_NEIGHBOUR_DISTANCE = 2.0


class ControlStage(Stage):
    """A stage that keeps a bounded sample of each class's control jets."""

    needs_truth = pools_classes = True
    sample_limit: int
    recipe: Recipe

    def add(self, summaries: Sequence[Summary]) -> Summary:
        """Add up the counts, and keep the sample bounded."""
        sample = functools.reduce(operator.add, map(self._sample, summaries))
        return replace(added(summaries), sample=sample.columns)

    def class_samples(self, totals: Mapping[str, Total], recipe: Recipe) -> dict[str, Sample]:
        """Join the datasets of each class, weighted by their cross sections."""
        return {
            name: functools.reduce(
                operator.add, (self._sample(totals[key].summary, s) for key, s in scales.items())
            )
            for name, scales in class_scales(totals, recipe).items()
        }

    def _sample(self, summary: Summary, scale: float = 1.0) -> Sample:
        columns = summary.sample | {"weight": summary.sample["weight"] * np.float64(scale)}
        return Sample(columns, int(summary.sums["jets"]), self.sample_limit)


def control_jets(
    chunk: Chunk, recipe: Recipe, variables: Collection[str]
) -> tuple[Jets, Columns, dict[str, Any]]:
    """Return the sound jets that stand for their class, their columns, and the chunk's counts.

    The columns are the ``variables``, the conditions, and each jet's lot and weight, and
    whether it is ``leading`` or ``crowded``.
    """
    name, training = chunk.jet_class, recipe.training
    chosen = np.full(len(chunk.jets), name in recipe.classes)
    if training.jets == "leading":
        chosen &= chunk.leading
    if name in training.truth:
        chosen &= _matched(chunk, training.truth[name], training.truth_radius)
    jets = chunk.jets.select(chosen)
    measurement = measure(jets, chunk.definition, recipe.variables, variables)
    columns: Columns = {
        "lot": draw_lots(jets, training.seed),
        "weight": chunk.weight[chunk.event[chosen]],
        "leading": chunk.leading[chosen],
        "crowded": _crowded(chunk)[chosen],
        "rho": jets.rho,
        "n_constituents": jets.constituents.counts,
        **measurement.values,
    }
    sound = measurement.sound
    columns = {key: column[sound] for key, column in columns.items()}
    return jets.select(sound), columns, count(chunk, measurement, of=chosen)


def _crowded(chunk: Chunk) -> Mask:
    jets = chunk.stored
    by_event = Ragged.from_counts(chunk.jet_counts(), pt=jets.pt, eta=jets.eta, phi=jets.phi)
    return count_near(by_event.select(chunk.event), jets.eta, jets.phi, _NEIGHBOUR_DISTANCE) > 1


def _matched(chunk: Chunk, pdg_id: int, radius: float) -> Mask:
    """Mark jets with a hard particle of the class near them, or all if the file has no truth."""
    truth = chunk.truth()
    if truth is None:
        return np.ones(len(chunk.jets), bool)
    return chunk.count_near_jets(truth, np.abs(truth["pdgId"]) == abs(pdg_id), radius) > 0


def common_jets(wanted: JetDefinition, datasets: Datasets) -> JetDefinition:
    """Fill in the kind of constituents and the detector, which all control samples must share."""
    for dataset in datasets.values():
        for contents in dataset.contents:
            if fault := wanted.conflict(contents.jets):
                raise InputError(
                    f"{dataset.file_with(contents).name} differs from the recipe or from the other "
                    f"control samples: {fault}. Use files of one kind, and set [jets] in a config "
                    "to match them."
                )
            detector = wanted.detector.filled_from(contents.jets.detector)
            known = {"constituents": contents.jets.constituents, "detector": detector}
            wanted = wanted.model_copy(update=known)
    return wanted


def class_scales(totals: Mapping[str, Total], recipe: Recipe) -> dict[str, dict[str, float]]:
    """For each standard class, return the factor on the weights of each of its datasets."""
    classes: dict[str, dict[str, float | None]] = {}
    for dataset, total in sorted(totals.items()):
        if (name := total.dataset.jet_class) in recipe.classes:
            classes.setdefault(name, {})[dataset] = total.picobarns_per_weight()

    relative = {}
    for name, scales in classes.items():
        bare = [dataset for dataset, scale in scales.items() if scale is None]
        if 0 < len(bare) < len(scales):
            raise InputError(
                f"Of the {name} datasets, {bare[0]!r} has no metadata.xsec but others have, so "
                "they cannot be weighted against each other. Give it for all or for none."
            )
        known = {dataset: 1.0 if scale is None else scale for dataset, scale in scales.items()}
        largest = max(known.values()) or 1.0
        relative[name] = {dataset: scale / largest for dataset, scale in known.items()}
    return relative
