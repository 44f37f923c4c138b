"""The thresholds for one choice of mistag rates."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from numpy.typing import NDArray

from ..core.typing import Columns, Mask
from ..methods.base import Location


@dataclass(frozen=True)
class WorkingPoint:
    """A finder's ``table`` for some total ``rates``, and its method's way to ``look_up`` jets."""

    rates: dict[str, float]
    table: NDArray[Any]
    look_up: Callable[[NDArray[Any], Columns], Mask]

    def passes(self, location: Location) -> Mask:
        """Mark the jets that pass every veto. It is for the caller to ask if they are judged."""
        return self.look_up(self.table, location.coordinates)
