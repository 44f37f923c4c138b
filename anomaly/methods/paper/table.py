"""The paper's method: BDTs between pairs of classes span a table in each segment."""

import itertools
import math
from collections.abc import Mapping, Sequence

import numpy as np

from ...bdt.trees import BDT
from ...controls.counts import Tally, tail_shares
from ...core.statistics import Share, share
from ...core.typing import Columns, Floats, Mask
from ...variables import Variable
from ..base import Exported, Grid, Location, response_bins
from ..corrections import FAR, binning
from ..settings import SharedSettings
from .settings import PaperSettings
from .vetoes import Halves, set_vetoes, smoothed_shares

# Far below the step between two p-values in half precision.
_TIE_BREAK = 1e-9


class PairGrid(Grid):
    """The table is indexed by segment, then by the binned response of each BDT."""

    def __init__(
        self, settings: PaperSettings, shared: SharedSettings, bdts: Sequence[BDT]
    ) -> None:
        super().__init__(shared, bdts)
        self.settings = settings
        if [bdt.variables for bdt in bdts] != [pair.variables for pair in settings.bdts]:
            raise ValueError("the BDTs are not those of the recipe.")
        self.shape = (len(shared.segments), *[settings.table.bins] * len(bdts))
        self.rank_count = math.prod(self.shape)
        self.responses = [
            Variable(
                pair.name, f"Response, {pair.signal} vs {pair.background}", 0, 1, self.shape[1]
            )
            for pair in settings.bdts
        ]
        self._lows = np.array([[bdt.low] for bdt in bdts])
        self._spans = np.array([[bdt.high - bdt.low] for bdt in bdts])
        self.planes = list(itertools.combinations(self.responses, 2))

    def locate(self, values: Mapping[str, Floats], table: Mask) -> Location:
        """Find each jet's segment, responses and cell."""
        segment = self.segmentation(values)
        # A response is the margin, scaled so that the training jets span 0 to 1.
        scaled = (self.ensemble.margins(values) - self._lows) / self._spans
        scaled = np.minimum(np.maximum(scaled, 0.0), 1.0)
        cell = np.ravel_multi_index((segment, *response_bins(scaled, self.shape[1])), self.shape)
        responses = {axis.name: each for axis, each in zip(self.responses, scaled, strict=True)}
        return Location(segment, segment, responses, {"cell": cell})

    def oddness(self, location: Location, table: Mask, p_values: Floats) -> Floats:
        """Rank jets by their decision, then by their largest p-value, then by their responses."""
        cell = location.coordinates["cell"]
        largest = p_values[:, cell].max(axis=0).astype(np.float64)
        extremity = np.mean([np.abs(2 * each - 1) for each in location.responses.values()], axis=0)
        within_decision = (1 - largest + _TIE_BREAK * extremity) / (1 + _TIE_BREAK)
        return np.asarray((table.ravel()[cell] + within_decision) / 2)

    def occupancy(self, kept: Columns) -> Floats:
        """Return the weight of a class's training jets in each cell."""
        return Tally(*kept["training"]).weight

    def exported(self, table: Mask) -> Exported:
        """Bin the segments' variables, and in each box the margins."""
        margins = {
            f"margin_{pair.name}": np.linspace(bdt.low, bdt.high, self.settings.table.bins + 1)
            for pair, bdt in zip(self.settings.bdts, self.bdts, strict=True)
        }
        tables = [
            binning(margins, table[segment].astype(float).ravel().tolist())
            for segment in self.segmentation.boxes
        ]
        boxes = {name: [*edges, FAR] for name, edges in self.segmentation.edges.items()}
        return Exported(list(boxes), list(margins), binning(boxes, tables) if boxes else tables[0])

    def table(self, kept: Mapping[str, Columns], rates: Mapping[str, float]) -> Mask:
        """Set the vetoes of Table 4."""
        halves = {
            name: Halves(Tally(*kept[name]["training"]), Tally(*kept[name]["held_out"]))
            for name in self.shared.classes
        }
        return set_vetoes(self.settings, self.shared.segment_names, halves, rates)

    def p_values(self, name: str, kept: Columns) -> Floats:
        """Return, for each cell, the fraction of a class in cells that it fills no more."""
        density = smoothed_shares(Tally(*kept["training"]), self.settings.table.smoothing).ravel()
        held_out = Tally(*kept["held_out"])
        return tail_shares(held_out, np.argsort(density, kind="stable"), held_out.sums())

    def measured(self, kept: Columns, table: Mask) -> dict[str, Share]:
        """Return the fraction of the calibration jets that passes in each segment, and in total."""
        held_out = Tally(*kept["held_out"])
        segment = np.arange(self.shape[0]).reshape(-1, *[1] * len(self.bdts))
        by_segment = {
            name: share(held_out.sums(table & (segment == index)), held_out.sums())
            for index, name in enumerate(self.shared.segment_names)
        }
        return by_segment | super().measured(kept, table)
