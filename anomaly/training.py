"""From control samples to a finder."""

from collections.abc import Collection, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor

import numpy as np

from .arrays import Columns, Mask
from .bdt import BDT, fit_bdt
from .cells import Grid
from .controls import Control
from .errors import InputError
from .finder import Finder
from .finder_file import ControlSummary, Rate
from .recipe import Pair, Recipe
from .sample import Sample, is_held_out
from .segments import TOTAL
from .statistics import Sums, effective_count, share
from .vetoes import check_size, set_vetoes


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
    halves = {}
    for name in recipe.classes:
        columns = samples[name].columns
        held_out = is_held_out(columns["lot"])
        weights = columns["weight"][held_out]
        # Before the fit, so that a refusal is quick.
        sums = Sums(weights.sum(), np.square(weights).sum())
        capped = samples[name].seen > len(held_out)
        check_size(recipe, name, len(held_out), sums, capped=capped)
        halves[name] = {key: column[~held_out] for key, column in columns.items()}

    with ThreadPoolExecutor() as pool:
        bdts = list(pool.map(lambda pair: _fit_pair(recipe, pair, halves), recipe.bdts))
    grid = Grid(recipe, bdts)
    controls = {
        name: Control.count(grid.locate(sample.columns).cell, sample.columns, recipe.table_shape)
        for name, sample in samples.items()
    }
    fitted = {name: len(half["lot"]) for name, half in halves.items()}
    return calibrate(recipe, bdts, fitted, controls)


def _fit_pair(recipe: Recipe, pair: Pair, halves: Mapping[str, Columns]) -> BDT:
    for name in (pair.signal, pair.background):
        if not halves[name]["weight"].any():
            raise InputError(f"The {name} control sample has no jet to fit on. Add events.")
    signal, background = halves[pair.signal], halves[pair.background]
    joined = {key: np.concatenate([signal[key], background[key]]) for key in signal}
    is_signal = np.arange(len(joined["lot"])) < len(signal["lot"])
    values = {name: joined[name] for name in pair.variables}
    return fit_bdt(values, is_signal, joined["weight"], recipe.boosting)


def calibrate(
    recipe: Recipe, bdts: Sequence[BDT], fitted: dict[str, int], controls: Mapping[str, Control]
) -> Finder:
    """Set the vetoes for BDTs that are already fitted."""
    require_classes(recipe, controls)
    table = set_vetoes(recipe, controls)
    summaries = {name: _summarise(recipe, controls[name], table) for name in recipe.classes}
    return Finder.freeze(recipe, bdts, table, fitted, summaries)


def _summarise(recipe: Recipe, control: Control, table: Mask) -> ControlSummary:
    held_out = control.held_out
    whole = held_out.sums()
    segment_of_cell = np.arange(len(table)).reshape(-1, *[1] * (table.ndim - 1))
    passing = {
        name: table & (segment_of_cell == index) for index, name in enumerate(recipe.segment_names)
    }
    rates = {}
    for name, cells in (passing | {TOTAL: table}).items():
        rate, low, high = map(float, share(held_out.sums(cells), whole))
        rates[name] = Rate(rate=rate, low=low, high=high)
    return ControlSummary(
        jets=control.jets,
        held_out=held_out.jets,
        effective_held_out=float(effective_count(whole)),
        conditions=control.conditions,
        rates=rates,
    )
