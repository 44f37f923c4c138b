"""The density of pile-up, rho, in GeV per unit area."""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np

from ..core.typing import Floats, Indices
from .arrays import Ragged

_GRID_ETA, _GRID_ROWS, _GRID_COLUMNS = 2.5, 9, 11


@dataclass(frozen=True)
class Density:
    """Each event's rho, as one ``rho`` or a list of them with ``low`` and ``high`` in eta."""

    ranges: Ragged

    @classmethod
    def uniform(cls, rho: Floats) -> Self:
        """Take one value an event for all eta."""
        return cls(Ragged.from_counts(np.ones(len(rho)), rho=rho))

    @classmethod
    def grid_median(cls, deposits: Ragged) -> Self:
        """Take the median pT density of cells about 0.55 wide, within |eta| < 2.5."""
        _, _, pt, eta, phi = deposits.packed().directions()
        inside = (np.abs(eta) < _GRID_ETA) & np.isfinite(pt + phi)
        rows = ((eta[inside] / _GRID_ETA + 1) / 2 * _GRID_ROWS).astype(np.int64)
        columns = np.floor(phi[inside] / math.tau * _GRID_COLUMNS).astype(np.int64) % _GRID_COLUMNS
        cells = (deposits.owners()[inside] * _GRID_ROWS + rows) * _GRID_COLUMNS + columns
        per_event = _GRID_ROWS * _GRID_COLUMNS
        sums = np.bincount(cells, pt[inside], len(deposits) * per_event).reshape(-1, per_event)
        return cls.uniform(np.median(sums, axis=1) * per_event / (2 * _GRID_ETA * math.tau))

    def at(self, events: Indices, eta: Floats) -> Floats:
        """Return rho at one eta in each of ``events``: 0 outside every range."""
        if "low" not in self.ranges.columns:
            return self.ranges["rho"][events]
        ranges = self.ranges.select(events).packed()
        owners = ranges.owners()
        inside = (ranges["low"] <= eta[owners]) & (eta[owners] < ranges["high"])
        rho = np.zeros(len(events))
        rho[owners[inside]] = ranges["rho"][inside]
        return rho

    def central(self) -> Floats:
        """Return each event's rho at eta = 0."""
        return self.at(np.arange(len(self.ranges)), np.zeros(len(self.ranges)))
