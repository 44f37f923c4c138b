"""The paper's method: BDTs between pairs of classes span a table in each segment."""

import itertools
import math
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor

import numpy as np

from ...bdt.evaluator import Ensemble
from ...bdt.trees import BDT
from ...bdt.xgboost import boost
from ...controls.counts import Control, tail_shares
from ...core.typing import Columns, Floats, Mask
from ...recipes.model import Pair, Recipe
from ...variables import Variable
from ..base import Grid, Location, response_bins
from .vetoes import set_vetoes, smoothed_shares


def fit_pairs(recipe: Recipe, halves: Mapping[str, Columns]) -> list[BDT]:
    """Fit the BDTs of Table 3, side by side."""

    def fit(pair: Pair) -> BDT:
        classes = halves[pair.background], halves[pair.signal]
        (bdt,) = boost(classes, [1, 1], pair.variables, recipe.boosting, threads=1)
        ensemble = Ensemble([bdt])
        margin = np.hstack([ensemble.margins(each) for each in classes])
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
        self._lows = np.array([[bdt.low] for bdt in bdts])
        self._spans = np.array([[bdt.high - bdt.low] for bdt in bdts])
        self.planes = list(itertools.combinations(self.responses, 2))

    def locate(self, values: Mapping[str, Floats]) -> Location:
        """Find each jet's segment, responses and cell."""
        segment = self.segmentation(values)
        # A response is the margin, scaled so that the training jets span 0 to 1.
        scaled = (self.ensemble.margins(values) - self._lows) / self._spans
        scaled = np.minimum(np.maximum(scaled, 0.0), 1.0)
        cell = np.ravel_multi_index((segment, *response_bins(scaled, self.shape[1])), self.shape)
        responses = {axis.name: each for axis, each in zip(self.responses, scaled, strict=True)}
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
