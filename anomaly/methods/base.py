"""From a jet's variables to its cell in the table (Eq. 1): what every recipe provides."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from ..bdt.evaluator import Ensemble
from ..bdt.trees import BDT
from ..controls.counts import Control
from ..core.typing import Columns, Floats, Indices, Mask
from ..recipes.model import Recipe
from ..recipes.segments import Segmentation
from ..variables import Variable

Ranges = dict[str, tuple[float, float]]


class Location(NamedTuple):
    """Where jets lie. ``cell`` indexes the flattened table, and ``ranks`` each class's p-values."""

    segment: Indices
    responses: dict[str, Floats]
    cell: Indices
    ranks: dict[str, Indices]


def response_bins(response: Floats, bins: int) -> Indices:
    """Return the bin of each response from 0 to 1."""
    return np.minimum((response * bins).astype(np.int64), bins - 1)


class Grid(ABC):
    """A table's axes, and the way in which control samples decide its cells."""

    #: The table's shape, and how many p-values each class has.
    shape: tuple[int, ...]
    rank_count: int
    #: The responses, and the pairs of them that are worth a histogram.
    responses: list[Variable]
    planes: Sequence[tuple[Variable, Variable]] = ()

    def __init__(self, recipe: Recipe, bdts: Sequence[BDT]) -> None:
        self.recipe, self.bdts = recipe, list(bdts)
        self.ensemble = Ensemble(bdts)
        self.segmentation = Segmentation(recipe.segments)

    @abstractmethod
    def locate(self, values: Mapping[str, Floats]) -> Location:
        """Find each jet's segment, responses and cell."""

    @abstractmethod
    def count(self, name: str, columns: Columns) -> Control:
        """Histogram control jets of the class ``name``."""

    @abstractmethod
    def table(self, controls: Mapping[str, Control]) -> Mask:
        """Set the vetoes: true in the cells where a jet is anomalous."""

    @abstractmethod
    def p_values(self, control: Control) -> Floats:
        """Return, by rank, the share of a class that is at least as unusual for it."""

    def parts(self) -> dict[str, Mask]:
        """Return the sets of cells whose rates a finder records, besides the total."""
        return {}

    def ranges(self, control: Control) -> Ranges:
        """Return the ranges of the variables over which a class's thresholds were set."""
        return {}

    def extrapolated(
        self, values: Mapping[str, Floats], cell: Indices, ranges: Sequence[Ranges]
    ) -> Mask:
        """Mark the jets outside the :meth:`ranges` of the class that is nearest to them."""
        return np.zeros(len(cell), bool)
