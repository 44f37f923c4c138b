"""From control samples to a finder."""

import logging
from collections.abc import Collection, Mapping

import numpy as np

from ..controls.counts import Control, check_size
from ..controls.split import Sample, is_held_out
from ..core.errors import InputError
from ..core.statistics import TOTAL, Sums, effective_count, share
from ..core.typing import Columns, Mask
from ..methods.base import Grid
from ..methods.extended.fit import fit_oddness
from ..methods.paper.table import fit_pairs
from ..recipes.model import Recipe
from .file import QUANTILES, ControlSummary, Fit, Rate, pack
from .finder import Finder, grid_of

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
    recipe = recipe.settled(samples, set.intersection(*(set(s.columns) for s in samples.values())))
    if recipe.missing:
        log.warning("The input lacks what %s need; they are not used.", ", ".join(recipe.missing))
    whole, halves = {}, {}
    for name in recipe.classes:
        sample = samples[name]
        columns = whole[name] = _rows(
            sample.columns, ~sample.columns["seeded"] | recipe.jets.track_seeds
        )
        held_out = is_held_out(columns["lot"])
        weights = columns["weight"][held_out]
        # Before the fit, so that a refusal is quick.
        sums = Sums(weights.sum(), np.square(weights).sum())
        check_size(recipe, name, len(held_out), sums, capped=sample.seen > len(sample))
        halves[name] = _rows(columns, ~held_out)
        if not halves[name]["weight"].any():
            raise InputError(f"The {name} control sample has no jet to fit on. Add events.")

    fit = Fit(
        jets={name: len(half["lot"]) for name, half in halves.items()},
        quantiles={name: _quantiles(half, recipe.variable_names) for name, half in halves.items()},
        bdts=(fit_oddness if recipe.oddness else fit_pairs)(recipe, halves),
    )
    grid = grid_of(recipe, fit)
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
        check_size(recipe, name, controls[name].jets, controls[name].held_out.sums())
    grid = grid_of(recipe, fit)
    table = grid.table(controls)
    summaries = {name: _summarise(grid, controls[name], table) for name in recipe.classes}
    p_values = np.array([grid.p_values(controls[name]) for name in recipe.classes])
    return Finder.freeze(recipe, fit, summaries, table, p_values)


def _summarise(grid: Grid, control: Control, table: Mask) -> ControlSummary:
    held_out, rates = control.held_out, {}
    whole = held_out.sums()
    for name, cells in (grid.parts() | {TOTAL: table}).items():
        rate, low, high = map(float, share(held_out.sums(table & cells), whole))
        rates[name] = Rate(rate=rate, low=low, high=high)
    return ControlSummary(
        jets=control.jets,
        held_out=held_out.jets,
        effective_held_out=float(effective_count(whole)),
        conditions=control.conditions,
        ranges=grid.ranges(control),
        rates=rates,
        occupancy=pack(control.ranking.weight, "<f4") if grid.recipe.bdts else None,
    )
