"""Control samples: a bounded, repeatable choice of jets, split for training and calibration.

A jet's *lot* is a hash of its constituents. Its lowest bit assigns the jet to training or to
calibration, and a bounded sample keeps the smallest lots. Neither can depend on files, chunks
or workers, and a jet that occurs twice is never in both halves.
"""

from dataclasses import dataclass, replace
from typing import Self, TypeAlias

import numpy as np
from numpy.typing import NDArray

from ..core.typing import Columns, Floats, Mask
from ..jets.arrays import Jets

Lots: TypeAlias = NDArray[np.uint64]


def _mix(state: Lots) -> Lots:
    """Scramble 64 bits with the finaliser of SplitMix64."""
    for shift, factor in [(30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB)]:
        state = (state ^ (state >> np.uint64(shift))) * np.uint64(factor)
    return state ^ (state >> np.uint64(31))


def _bits(values: Floats) -> Lots:
    # Single precision is what files store, so a jet keeps its lot through a skim.
    return values.astype(np.float32).view(np.uint32).astype(np.uint64)


def draw_lots(jets: Jets, seed: int) -> Lots:
    """Hash each jet's constituents, in whatever order, or its direction if it has none."""
    parts = jets.constituents
    positions = parts.positions()
    hashes = np.full(len(positions), seed, np.uint64) << np.uint64(32)
    for name in ("pt", "eta", "phi"):
        hashes = _mix(hashes + _bits(parts[name][positions]))
    running = np.concatenate([np.zeros(1, np.uint64), np.cumsum(hashes)])
    stops = np.cumsum(parts.counts)
    direction = _mix(_bits(jets.eta) + np.uint64(seed << 32)) + _bits(jets.phi)
    return _mix(np.where(parts.counts, running[stops] - running[stops - parts.counts], direction))


def is_held_out(lots: Lots, last_fitted: int | None = None) -> Mask:
    """Mark the jets that calibrate: half of them, and all with a lot beyond the ``last_fitted``."""
    odd = (lots & np.uint64(1)).astype(bool)
    return odd if last_fitted is None else odd | (lots > np.uint64(last_fitted))


@dataclass(frozen=True)
class Sample:
    """The at most ``limit`` jets of smallest lot among ``seen``. Samples add up.

    ``columns`` holds ``lot``, ``weight`` and the variables, in the order of the lots.
    """

    columns: Columns
    seen: int
    limit: int

    @classmethod
    def draw(cls, columns: Columns, limit: int) -> Self:
        """Keep the jets of smallest lot."""
        lots = columns["lot"]
        order = np.lexsort((columns["weight"], lots))[:limit]
        return cls({name: column[order] for name, column in columns.items()}, len(lots), limit)

    def __len__(self) -> int:
        return len(self.columns["lot"])

    @property
    def is_capped(self) -> bool:
        """Whether jets were seen that the sample had no room for."""
        return self.seen > len(self)

    def __add__(self, other: Self) -> Self:
        if not (self.seen and other.seen):
            return self if self.seen else other
        joined = {
            name: np.concatenate([column, other.columns[name]])
            for name, column in self.columns.items()
            # A variable that one file's jets lack is missing for the whole sample.
            if name in other.columns
        }
        return replace(self.draw(joined, self.limit), seen=self.seen + other.seen)
