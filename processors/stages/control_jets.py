"""Control samples from chunks: which jets belong to a class, and how datasets are weighted."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from anomaly.controls.split import draw_lots
from anomaly.core.errors import InputError
from anomaly.core.typing import Columns, Mask
from anomaly.jets.arrays import floats
from anomaly.kernels.cones import count_in_cone
from anomaly.methods.extended.padded_jets import padded
from anomaly.recipes.model import Recipe
from anomaly.variables import Measurement, measure

from ..inputs.metadata import Metadata
from ..reading.chunk import Chunk
from .base import picobarns_per_weight


def is_standard(name: str, recipe: Recipe) -> bool:
    """Tell whether a class is one that the recipe learns from, when it is given."""
    return name in recipe.classes or name in recipe.optional_classes


def control_jets(chunk: Chunk, recipe: Recipe, *, training: bool) -> tuple[Columns, Measurement]:
    """Return the lot, weight, conditions and variables of the jets that stand for their class.

    For ``training``, missing variables are left out, and oddness gets the particles too.
    """
    name = chunk.metadata.class_of(chunk.dataset)
    chosen = np.full(len(chunk.jets), is_standard(name, recipe))
    if recipe.training.jets == "leading":
        chosen &= chunk.leading
    if name in recipe.training.truth:
        chosen &= _matched(chunk, recipe.training.truth[name], recipe.training.truth_radius)
    jets = chunk.jets.select(chosen)
    names = recipe.variable_names
    measurement = measure(jets, chunk.definition, recipe.variables, names, skip_missing=training)
    columns: Columns = {
        "lot": draw_lots(jets, recipe.training.seed),
        "weight": chunk.weight[chunk.event[chosen]],
        "leading": chunk.leading[chosen],
        "seeded": chunk.seeded[chosen],
        "rho": jets.rho,
        "n_constituents": jets.constituents.counts,
        **measurement.values,
    }
    if training and recipe.oddness:
        with np.errstate(invalid="ignore", over="ignore"):
            columns |= {"pt": jets.pt, "eta": jets.eta, **padded(jets)}
    return {key: column[measurement.sound] for key, column in columns.items()}, measurement


def _matched(chunk: Chunk, pdg_id: int, radius: float) -> Mask:
    """Mark jets with a hard particle of the class near them, or all if the file has no truth."""
    truth = chunk.truth()
    if truth is None:
        return np.ones(len(chunk.jets), bool)
    starts, counts, pt, eta, phi = truth.select(chunk.event).directions()
    of_class = floats(np.where(np.abs(truth["pdgId"]) == abs(pdg_id), pt, 0))
    jets = chunk.jets
    return count_in_cone(starts, counts, of_class, eta, phi, jets.eta, jets.phi, 0.0, radius) > 0


def class_scales(
    metadata: Mapping[str, Metadata], counts: Mapping[str, Mapping[str, Any]], recipe: Recipe
) -> dict[str, dict[str, float]]:
    """For each standard class, return the factor on the weights of each of its datasets."""
    classes: dict[str, dict[str, float | None]] = {}
    for dataset in sorted(counts):
        if is_standard(name := metadata[dataset].class_of(dataset), recipe):
            scale = picobarns_per_weight(dataset, metadata[dataset], counts[dataset])
            classes.setdefault(name, {})[dataset] = scale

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
