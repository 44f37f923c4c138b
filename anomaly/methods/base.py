"""What every method provides: its settings, its fit, and a jet's cell in its table (Eq. 1)."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Mapping, Sequence
from dataclasses import astuple
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray
from pydantic import ConfigDict, Field

from ..bdt.evaluator import Ensemble
from ..bdt.trees import BDT
from ..controls.counts import Tally
from ..core.schema import Model
from ..core.statistics import TOTAL, Share, share
from ..core.typing import Columns, Floats, Indices, Mask
from ..jets.arrays import Jets
from ..variables import Variable
from .corrections import Node
from .segments import Segmentation
from .settings import SharedSettings, Veto

MAX_CELLS = 4_000_000

Ranges = dict[str, tuple[float, float]]


class TableSettings(Model):
    """The ``bins`` of a response, and the ``confidence`` that a rate is within its target."""

    bins: int = Field(ge=2)
    confidence: float = Field(ge=0.5, lt=1)


class Method(Model, ABC):
    """A method's own settings, which are keys of the recipe, and all that depends on them."""

    # A worker writes out a method that it never validated, which older pydantic cannot if deferred.
    model_config = ConfigDict(defer_build=False)

    table: TableSettings

    @abstractmethod
    def required_variables(self) -> list[str]:
        """Return the variables that the method cannot do without."""

    @abstractmethod
    def scope(self, jets: str) -> str:
        """Say for which of the ``jets``, such as "leading jets", the rates were set."""

    @abstractmethod
    def fit(self, shared: SharedSettings, halves: Mapping[str, Columns], threads: int) -> list[BDT]:
        """Fit the BDTs on each class's training jets. They must not depend on the ``threads``."""

    @abstractmethod
    def grid(self, shared: SharedSettings, bdts: Sequence[BDT]) -> "Grid":
        """Return the table's axes for fitted BDTs."""

    def check(self, shared: SharedSettings) -> None:
        """Raise a ``ValueError`` if these settings do not go with the shared ones."""

    def particle_columns(self, jets: Jets, shared: SharedSettings) -> dict[str, Any]:
        """Return what :meth:`fit` needs of control jets besides their variables."""
        return {}

    def optional_variables(self) -> list[str]:
        """Return the variables that are used if the input has what they need."""
        return []

    def settled(self, shared: SharedSettings, computable: Collection[str]) -> Self:
        """Return the settings for these classes, with only the ``computable`` variables."""
        return self

    def total_rates(self, shared: SharedSettings) -> dict[str, float]:
        """Return the mistag rates that hold for whole classes."""
        return shared.rates

    def segment_targets(self) -> list[Veto]:
        """Return the mistag rates that hold in single segments."""
        return []


class Location(NamedTuple):
    """Where jets lie. The ``coordinates`` are the method's own, with a row for each jet."""

    segment: Indices
    kind: Indices
    responses: dict[str, Floats]
    coordinates: Columns

    def select(self, which: Indices) -> "Location":
        """Pick jets."""
        responses = {name: each[which] for name, each in self.responses.items()}
        coordinates = {name: each[which] for name, each in self.coordinates.items()}
        return Location(self.segment[which], self.kind[which], responses, coordinates)


class Exported(NamedTuple):
    """A table for correctionlib: its inputs, its top node, and the formulas that it refers to."""

    variables: list[str]
    margins: list[str]
    node: Node
    formulas: Sequence[Node] = ()


def response_bins(response: Floats, bins: int) -> Indices:
    """Return the bin of each response from 0 to 1."""
    return np.minimum((response * bins).astype(np.int64), bins - 1)


def require_few_cells(cells: int) -> None:
    """Refuse a table that would not fit in memory."""
    if cells > MAX_CELLS:
        raise ValueError(
            f"the table would have {cells:,} cells; the limit is {MAX_CELLS:,}. "
            "Use fewer bins or BDTs."
        )


class Grid(ABC):
    """A table's axes, and the way in which calibration jets decide its contents.

    Unless a method says otherwise, a jet's one coordinate is its ``cell``, the table is true
    where jets are anomalous, and a finder keeps the control jets' weights in each cell.
    """

    table_type: ClassVar[str] = "?"
    #: The table's shape, and how many p-values each class has.
    shape: tuple[int, ...]
    rank_count: int
    #: The responses, and the pairs of them that are worth a histogram.
    responses: list[Variable]
    planes: Sequence[tuple[Variable, Variable]] = ()

    def __init__(self, shared: SharedSettings, bdts: Sequence[BDT]) -> None:
        self.shared, self.bdts = shared, list(bdts)
        self.ensemble = Ensemble(bdts)
        self.segmentation = Segmentation(shared.segments)
        #: The kinds of jet that :attr:`Location.kind` counts through, with their meaning.
        self.kinds = {segment.name: segment.description for segment in shared.segments}

    @abstractmethod
    def locate(self, values: Mapping[str, Floats], table: NDArray[Any]) -> Location:
        """Find each jet's segment, kind, responses and coordinates."""

    @abstractmethod
    def oddness(self, location: Location, table: NDArray[Any], p_values: Floats) -> Floats:
        """Return a continuous score from 0 to 1, which grows as jets become less standard."""

    @abstractmethod
    def table(self, kept: Mapping[str, Columns], rates: Mapping[str, float]) -> NDArray[Any]:
        """Set the table for these total ``rates``, from what :meth:`keep` gave for each class."""

    @abstractmethod
    def p_values(self, name: str, kept: Columns) -> Floats:
        """Return, by rank, the fraction of a class that is at least as unusual for it."""

    @abstractmethod
    def exported(self, table: NDArray[Any]) -> Exported:
        """Describe the table for correctionlib."""

    def coordinates(self, values: Mapping[str, Floats]) -> Columns:
        """Return what decides a jet, whatever the table holds."""
        return self.locate(values, np.empty(0)).coordinates

    @staticmethod
    def passes(table: NDArray[Any], coordinates: Columns) -> Mask:
        """Mark the jets that pass every veto."""
        return table.ravel()[coordinates["cell"]]

    def ranks(self, location: Location) -> Sequence[Indices]:
        """Return, for each class, the jets' places among its :meth:`p_values`."""
        return [location.coordinates["cell"]] * len(self.shared.classes)

    def keep(self, name: str, jets: Columns) -> Columns:
        """Return the arrays that a finder keeps of the class ``name``, to set any table from.

        The ``jets`` have their coordinates, ``weight``, ``held_out``, ``leading`` and ``crowded``.
        """
        halves = {"training": ~jets["held_out"], "held_out": jets["held_out"]}
        return {
            key: np.array(
                astuple(Tally.count(jets["cell"][half], jets["weight"][half], self.shape))
            )
            for key, half in halves.items()
        }

    def measured(self, kept: Columns, table: NDArray[Any]) -> dict[str, Share]:
        """Return the fraction of the calibration jets that passes, in any parts and in total."""
        held_out = Tally(*kept["held_out"])
        return {TOTAL: share(held_out.sums(table), held_out.sums())}

    def occupancy(self, kept: Columns) -> Floats | None:
        """Return a class's weight in each segment's cells, if the table has segments."""
        return None

    def ranges(self, kept: Columns, rate: float) -> Ranges:
        """Return the ranges of the variables over which a class's ``rate`` is calibrated."""
        return {}

    def nearest_class(self, location: Location) -> Indices:
        """Return the class whose :meth:`ranges` apply to each jet."""
        return np.zeros(len(location.segment), np.int64)
