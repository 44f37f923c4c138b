"""The paper's method: BDTs between pairs of classes span a table in each segment."""

import itertools
import math
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor

import numpy as np

from .arrays import Columns, Floats, Mask
from .bdt import BDT, boost
from .cells import Grid, Location, response_bins
from .controls import Control, tail_shares
from .recipe import Pair, Recipe
from .variables import Variable
from .vetoes import set_vetoes, smoothed_shares


def fit_pairs(recipe: Recipe, halves: Mapping[str, Columns]) -> list[BDT]:
    """Fit the BDTs of Table 3, side by side."""

    def fit(pair: Pair) -> BDT:
        classes = halves[pair.background], halves[pair.signal]
        (bdt,) = boost(classes, [1, 1], pair.variables, recipe.boosting, threads=1)
        margin = np.concatenate([bdt.margin(each) for each in classes])
        low, high = float(margin.min()), float(margin.max())
        return bdt.model_copy(update={"low": low, "high": high if high > low else low + 1})

    with ThreadPoolExecutor() as pool:
        return list(pool.map(fit, recipe.bdts))


class PairGrid(Grid):
    """The table is indexed by segment, then by the binned response of each BDT."""

    def __init__(self, recipe: Recipe, bdts: Sequence[BDT]) -> None:
        super().__init__(recipe, bdts)
        if [bdt.variables for bdt in bdts] != [pair.variables for pair in recipe.bdts]:
            raise ValueError("the BDTs are not those of the recipe.")
        self.shape = (len(recipe.segments), *[recipe.table.bins] * len(bdts))
        self.rank_count = math.prod(self.shape)
        self.responses = [
            Variable(
                pair.name, f"Response, {pair.signal} vs {pair.background}", 0, 1, self.shape[1]
            )
            for pair in recipe.bdts
        ]
        self.planes = list(itertools.combinations(self.responses, 2))

    def locate(self, values: Mapping[str, Floats]) -> Location:
        """Find each jet's segment, responses and cell."""
        cell = segment = self.segmentation(values)
        responses = {}
        for axis, bdt in zip(self.responses, self.bdts, strict=True):
            responses[axis.name] = bdt.response(values)
            cell = cell * axis.bins + response_bins(responses[axis.name], axis.bins)
        return Location(segment, responses, cell, dict.fromkeys(self.recipe.classes, cell))

    def count(self, name: str, columns: Columns) -> Control:
        """Histogram control jets."""
        return Control.count(self.locate(columns).cell, columns, self.shape)

    def table(self, controls: Mapping[str, Control]) -> Mask:
        """Set the vetoes of Table 4."""
        return set_vetoes(self.recipe, controls)

    def p_values(self, control: Control) -> Floats:
        """Return, for each cell, the share of a class in cells that it fills no more."""
        density = smoothed_shares(control.ranking, self.recipe.table.smoothing).ravel()
        return tail_shares(control.held_out, np.argsort(density, kind="stable"))

    def parts(self) -> dict[str, Mask]:
        """Return the cells of each segment."""
        segment = np.arange(self.shape[0]).reshape(-1, *[1] * len(self.bdts))
        return {name: segment == index for index, name in enumerate(self.recipe.segment_names)}
