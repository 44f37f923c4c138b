"""What every method provides: its settings, its fit, and a jet's cell in its table (Eq. 1)."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Mapping, Sequence
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np
from pydantic import Field

from ..bdt.evaluator import Ensemble
from ..bdt.trees import BDT
from ..controls.counts import Control
from ..core.schema import Model
from ..core.typing import Columns, Floats, Indices, Mask
from ..variables import Variable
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

    #: Whether :meth:`fit` needs the control jets' constituents and tracks.
    learns_from_particles: ClassVar[bool] = False

    table: TableSettings

    @abstractmethod
    def required_variables(self) -> list[str]:
        """Return the variables that the method cannot do without."""

    @abstractmethod
    def scope(self, jets: str) -> str:
        """Say for which of the ``jets``, such as "leading jets", the rates hold."""

    @abstractmethod
    def fit(self, shared: SharedSettings, halves: Mapping[str, Columns]) -> list[BDT]:
        """Fit the BDTs on each class's training jets."""

    @abstractmethod
    def grid(self, shared: SharedSettings, bdts: Sequence[BDT]) -> "Grid":
        """Return the table's axes for fitted BDTs."""

    def check(self, shared: SharedSettings) -> None:
        """Raise a ``ValueError`` if these settings do not go with the shared ones."""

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
    """Where jets lie. ``cell`` indexes the flattened table, and ``ranks`` each class's p-values."""

    segment: Indices
    kind: Indices
    responses: dict[str, Floats]
    cell: Indices
    ranks: dict[str, Indices]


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
    """A table's axes, and the way in which control samples decide its cells."""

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
    def locate(self, values: Mapping[str, Floats]) -> Location:
        """Find each jet's segment, kind, responses and cell."""

    @abstractmethod
    def oddness(self, location: Location, table: Mask, p_values: Floats) -> Floats:
        """Return a continuous score from 0 to 1, which grows as jets become less standard."""

    @abstractmethod
    def count(self, name: str, columns: Columns) -> Control:
        """Histogram control jets of the class ``name``."""

    @abstractmethod
    def table(self, controls: Mapping[str, Control], rates: Mapping[str, float]) -> Mask:
        """Set the vetoes for these total ``rates``: true in the cells where a jet is anomalous."""

    @abstractmethod
    def p_values(self, control: Control) -> Floats:
        """Return, by rank, the fraction of a class that is at least as unusual for it."""

    @abstractmethod
    def exported(self, table: Mask) -> tuple[list[str], list[str], dict[str, Any]]:
        """Return the variables and the margins that the table takes, and its correctionlib node."""

    def parts(self) -> dict[str, Mask]:
        """Return the sets of cells whose rates a finder records, besides the total."""
        return {}

    def occupancy(self, control: Control) -> Floats | None:
        """Return a class's weight in each segment's cells, if the table has segments."""
        return None

    def ranges(self, control: Control) -> Ranges:
        """Return the ranges of the variables over which a class's thresholds were set."""
        return {}

    def extrapolated(
        self, values: Mapping[str, Floats], cell: Indices, ranges: Sequence[Ranges]
    ) -> Mask:
        """Mark the jets outside the :meth:`ranges` of the class that is nearest to them."""
        return np.zeros(len(cell), bool)
