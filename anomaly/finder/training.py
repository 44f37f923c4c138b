"""From control samples to a finder."""

import logging
from collections.abc import Collection, Mapping

import numpy as np

from ..controls.counts import Control, check_size
from ..controls.split import Sample, is_held_out
from ..core.errors import InputError
from ..core.statistics import Sums
from ..core.typing import Columns, Mask
from ..recipes.model import Recipe
from ..recipes.targets import promises_of
from ..variables import inputs_needed
from .file import QUANTILES, Fit
from .finder import Finder

log = logging.getLogger(__name__)


def require_classes(recipe: Recipe, present: Collection[str]) -> None:
    """Refuse input that lacks a standard class."""
    if missing := [name for name in recipe.classes if name not in present]:
        raise InputError(
            f"No control sample for the class {' or '.join(missing)}; the input has "
            f"{', '.join(present) or 'none'}. Add it as {missing[0]}=PATH, or set a dataset's "
            f'metadata.label to "{missing[0]}".'
        )


def train(recipe: Recipe, samples: Mapping[str, Sample]) -> Finder:
    """Fit the BDTs on one half of each class's jets, and set the vetoes on the other."""
    require_classes(recipe, samples)
    measured = set.intersection(*(set(sample.columns) for sample in samples.values()))
    recipe = recipe.settled(samples, inputs_needed(measured & set(recipe.variable_names)))
    if recipe.missing:
        log.warning("The input lacks what %s need; they are not used.", ", ".join(recipe.missing))
    whole, halves = {}, {}
    for name in recipe.classes:
        sample = samples[name]
        seeded = sample.columns.get("seeded", np.zeros(len(sample), bool))
        columns = whole[name] = _rows(sample.columns, ~seeded | recipe.jets.track_seeds)
        held_out = is_held_out(columns["lot"])
        weights = columns["weight"][held_out]
        # Before the fit, so that a refusal is quick.
        sums = Sums(weights.sum(), np.square(weights).sum())
        _check_size(recipe, name, len(held_out), sums, capped=sample.seen > len(sample))
        halves[name] = _rows(columns, ~held_out)
        if not halves[name]["weight"].any():
            raise InputError(f"The {name} control sample has no jet to fit on. Add events.")

    fit = Fit(
        jets={name: len(half["lot"]) for name, half in halves.items()},
        quantiles={name: _quantiles(half, recipe.variable_names) for name, half in halves.items()},
        bdts=recipe.method.fit(recipe, halves),
    )
    grid = recipe.method.grid(recipe, fit.bdts)
    return calibrate(recipe, fit, {name: grid.count(name, each) for name, each in whole.items()})


def _rows(columns: Columns, which: Mask) -> Columns:
    return columns if which.all() else {name: column[which] for name, column in columns.items()}


def _quantiles(columns: Columns, names: list[str]) -> dict[str, list[float]]:
    options = {"weights": np.abs(columns["weight"]), "method": "inverted_cdf"}
    return {
        name: [float(f"{x:.4g}") for x in np.quantile(columns[name], QUANTILES, **options)]  # type: ignore[call-overload]
        for name in names
    }


def calibrate(recipe: Recipe, fit: Fit, controls: Mapping[str, Control]) -> Finder:
    """Set the vetoes for BDTs that are already fitted."""
    require_classes(recipe, controls)
    for name in recipe.classes:
        _check_size(recipe, name, controls[name].jets, controls[name].held_out.sums())
    return Finder.freeze(recipe, fit, {name: controls[name] for name in recipe.classes})


def _check_size(
    recipe: Recipe, name: str, jets: int, held_out: Sums, *, capped: bool = False
) -> None:
    targets = [promise.target for promise in promises_of(recipe) if promise.against == name]
    rate, confidence = min(targets, default=0.5), recipe.method.table.confidence
    check_size(name, rate, confidence, jets, held_out, capped=capped)
