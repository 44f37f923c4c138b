"""From a jet's variables to its cell in the table (Eq. 1)."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from .arrays import Floats, Indices
from .bdt import BDT
from .recipe import Recipe
from .segments import Segmentation


class Location(NamedTuple):
    """Where jets lie. ``cell`` indexes the flattened table."""

    segment: Indices
    responses: dict[str, Floats]
    cell: Indices


class Grid:
    """The table's axes: the segments, and the binned response of each BDT."""

    def __init__(self, recipe: Recipe, bdts: Sequence[BDT]) -> None:
        self.bdts = dict(zip(recipe.response_names, bdts, strict=True))
        self._segmentation = Segmentation(recipe.segments)
        self._bins = recipe.table.bins

    def locate(self, values: Mapping[str, Floats]) -> Location:
        """Find each jet's segment, responses and cell."""
        cell = segment = self._segmentation(values)
        responses = {name: bdt.response(values) for name, bdt in self.bdts.items()}
        for response in responses.values():
            bins = np.minimum((response * self._bins).astype(np.int64), self._bins - 1)
            cell = cell * self._bins + bins
        return Location(segment, responses, cell)
