"""From control samples to a finder: the fit of the BDTs, and the calibration of the thresholds."""

import logging
from collections.abc import Collection, Mapping

import numpy as np

from ..controls.counts import CONDITIONS, check_size
from ..controls.split import Sample, is_held_out
from ..core.errors import InputError
from ..core.statistics import Moments, Sums, effective_count
from ..core.typing import Columns, Floats
from ..methods.base import Grid
from ..recipes.model import Recipe
from ..recipes.targets import promises_of
from ..variables import inputs_needed
from .file import QUANTILES, Contents, ControlSummary, Fit, PackedArray, pack
from .finder import Finder
from .self_test import blank_probes
from .summary import measured_on

log = logging.getLogger(__name__)

# The smallest number that half precision keeps.
_LEAST_P_VALUE = 6e-8


def require_classes(recipe: Recipe, present: Collection[str]) -> None:
    """Refuse input that lacks a standard class."""
    if missing := [name for name in recipe.classes if name not in present]:
        raise InputError(
            f"No control sample for the class {' or '.join(missing)}; the input has "
            f"{', '.join(present) or 'none'}. Add it as {missing[0]}=PATH, or set a dataset's "
            f'metadata.label to "{missing[0]}".'
        )


def fit_bdts(
    recipe: Recipe, samples: Mapping[str, Sample], *, threads: int, with_unsampled: bool = False
) -> Fit:
    """Fit a settled recipe's BDTs on the training half of each class's sample.

    ``with_unsampled`` says that the jets which a sample had no room for will calibrate too.
    """
    require_classes(recipe, samples)
    if recipe.missing:
        log.warning("The input lacks what %s need; they are not used.", ", ".join(recipe.missing))
    halves = {}
    for name in recipe.classes:
        sample = samples[name]
        held_out = is_held_out(sample.columns["lot"])
        # Before the fit, so that a refusal is quick.
        if not (with_unsampled and sample.is_capped):
            _check_size(recipe, name, sample, sample.columns["weight"][held_out])
        halves[name] = {key: column[~held_out] for key, column in sample.columns.items()}
        if not halves[name]["weight"].any():
            raise InputError(f"The {name} control sample has no jet to fit on. Add events.")
    return Fit(
        jets={name: len(half["lot"]) for name, half in halves.items()},
        last_lots={k: int(samples[k].columns["lot"][-1]) for k in halves if samples[k].is_capped},
        quantiles={name: _quantiles(half, recipe.variable_names) for name, half in halves.items()},
        bdts=recipe.method.fit(recipe, halves, threads),
    )


def _quantiles(columns: Columns, names: list[str]) -> dict[str, list[float]]:
    options = {"weights": np.abs(columns["weight"]), "method": "inverted_cdf"}
    return {
        name: [float(f"{x:.4g}") for x in np.quantile(columns[name], QUANTILES, **options)]  # type: ignore[call-overload]
        for name in names
    }


def located(grid: Grid, jets: Columns) -> Columns:
    """Reduce control jets, with their variables, to the few columns that calibration needs."""
    kept = ("lot", "weight", "leading", "crowded", *CONDITIONS)
    return {name: jets[name] for name in kept} | grid.coordinates(jets)


def train(recipe: Recipe, samples: Mapping[str, Sample], *, threads: int) -> Finder:
    """Fit the BDTs on one half of each sample, and set the thresholds on the other."""
    return calibrate_on_fitted(recipe, fit_bdts(recipe, samples, threads=threads), samples)


def calibrate_on_fitted(recipe: Recipe, fit: Fit, samples: Mapping[str, Sample]) -> Finder:
    """Set the thresholds on samples that still have their variables."""
    grid = recipe.method.grid(recipe, fit.bdts)
    reduced = {k: Sample(located(grid, v.columns), v.seen, v.limit) for k, v in samples.items()}
    return calibrate(recipe, fit, reduced)


def calibrate(recipe: Recipe, fit: Fit, samples: Mapping[str, Sample]) -> Finder:
    """Set the thresholds for BDTs that are already fitted, on :func:`located` jets."""
    require_classes(recipe, samples)
    recipe = recipe.settled(recipe.classes, inputs_needed(recipe.variable_names))
    grid = recipe.method.grid(recipe, fit.bdts)
    kept, descriptions = {}, {}
    for name in recipe.classes:
        jets = samples[name].columns
        held_out = is_held_out(jets["lot"], fit.last_lots.get(name))
        effective = _check_size(recipe, name, samples[name], jets["weight"][held_out])
        kept[name] = grid.keep(name, jets | {"held_out": held_out})
        occupancy = grid.occupancy(kept[name])
        descriptions[name] = ControlSummary(
            jets=len(held_out),
            held_out=int(held_out.sum()),
            effective_held_out=effective,
            conditions={key: Moments.of(jets[key]) for key in CONDITIONS},
            occupancy=None if occupancy is None else pack(occupancy, "<f4"),
        )
    table = grid.table(kept, recipe.total_rates)
    p_values = np.array([grid.p_values(name, kept[name]) for name in recipe.classes])
    draft = Contents(
        recipe=recipe,
        fit=fit,
        controls=measured_on(grid, kept, table, recipe.total_rates, descriptions),
        calibration={
            name: {key: PackedArray.of(array) for key, array in arrays.items()}
            for name, arrays in kept.items()
        },
        table=pack(table, grid.table_type),
        p_values=pack(np.maximum(p_values, _LEAST_P_VALUE), "<f2"),
        probes=blank_probes(),
    )
    return Finder.freeze(draft)


def _check_size(recipe: Recipe, name: str, sample: Sample, held_out_weights: Floats) -> float:
    """Refuse a sample that cannot show the class's smallest target; return its effective count."""
    targets = [promise.target for promise in promises_of(recipe) if promise.against == name]
    rate, confidence = min(targets, default=0.5), recipe.method.table.confidence
    sums = Sums(held_out_weights.sum(), np.square(held_out_weights).sum())
    check_size(name, rate, confidence, len(sample), sums, capped=sample.is_capped)
    return float(effective_count(sums))
