"""The thresholds for one choice of mistag rates."""

from dataclasses import dataclass

from ..core.typing import Mask
from ..methods.base import Location


@dataclass(frozen=True)
class WorkingPoint:
    """A finder's ``table`` for some total ``rates``."""

    rates: dict[str, float]
    table: Mask

    def passes(self, location: Location) -> Mask:
        """Mark the jets that pass every veto. It is for the caller to ask if they are judged."""
        return self.table.ravel()[location.cell]
