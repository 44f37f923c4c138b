"""The decisions of extended finders in format 1, which have one threshold on one mixture.

Calibrating such a finder keeps its BDTs, and gives it today's thresholds.
"""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...bdt.trees import BDT
from ...core.typing import Columns, Floats, Indices, Mask
from ..base import Exported, Grid, Location, TableSettings, response_bins
from ..corrections import FAR, binning, formula, transform
from ..settings import SharedSettings
from .axes import cell_of
from .settings import Oddness
from .table import HIGH, LOW, FamilyGrid, argmax_expression, log_sum_exp, scaled

_PT_EDGES = (1, 1.1, 1.24, 1.44, 1.7, 2, 2.4, 3, 4, 6, 10, 20, 40)
# Parts jets whose response is clipped to 0 or 1, and shows in no other.
_TIE_BREAK = 1e-9


class MixtureGrid(FamilyGrid):
    """The table is true where a jet is anomalous, by nearest class, pT, |eta|, rho and oddness."""

    table_type = "?"

    def __init__(
        self, settings: Oddness, table: TableSettings, shared: SharedSettings, bdts: Sequence[BDT]
    ) -> None:
        super().__init__(settings, table, shared, bdts)
        self.rank_count = self.bins
        self._log_priors = np.log([settings.priors[name] for name in shared.classes])
        self._own_edges = self.edges | {"jet_pt": np.multiply(_PT_EDGES, shared.jets.min_pt)}
        self.shape = (len(shared.classes), *map(len, self._own_edges.values()), self.rank_count)

    def locate(self, values: Mapping[str, Floats], table: NDArray[Any]) -> Location:
        """Find each jet's segment, responses and cell."""
        margins, segment = self.ensemble.margins(values), self.segmentation(values)
        standard, odd = margins[:-1], margins[-1]
        weighted = standard + self._log_priors[:, None]
        nearest, ratio = weighted.argmax(axis=0), odd - log_sum_exp(weighted)
        names, scores = (axis.name for axis in self.responses), odd - standard
        responses = dict(zip(names, [scaled(ratio), *scaled(scores)], strict=True))
        cell = cell_of(nearest, values, self._own_edges) * self.rank_count
        cell += response_bins(responses["oddness"], self.rank_count)
        coordinates = {"scores": scores.T, "cell": cell, "nearest": nearest, "ratio": ratio}
        return Location(segment, segment, responses, coordinates)

    @staticmethod
    def passes(table: NDArray[Any], coordinates: Columns) -> Mask:
        """Look up the jets' cells."""
        return Grid.passes(table, coordinates)

    def oddness(self, location: Location, table: NDArray[Any], p_values: Floats) -> Floats:
        """Return the response of that name."""
        unclipped = np.arctan(location.coordinates["ratio"]) / np.pi + 0.5
        return np.asarray((1 - _TIE_BREAK) * location.responses["oddness"] + _TIE_BREAK * unclipped)

    def ranks(self, location: Location) -> Sequence[Indices]:
        """Return the bin of each class's score."""
        return list(response_bins(scaled(location.coordinates["scores"].T), self.bins))

    def nearest_class(self, location: Location) -> Indices:
        """Return the class that makes up most of the mixture."""
        return location.coordinates["nearest"]

    def exported(self, table: NDArray[Any]) -> Exported:
        """Overwrite the last margin with the oddness, and the first with the nearest class."""
        names = [f"margin_{name}" for name in [*self.shared.classes, "odd"]]
        terms = [f"(x[{i}]+({float(log_prior)!r}))" for i, log_prior in enumerate(self._log_priors)]
        mixture = "+".join(f"exp({term})" for term in terms)
        edges: dict[str, Any] = {
            names[0]: range(len(terms) + 1),
            **{name: [*each, FAR] for name, each in self._own_edges.items()},
            names[-1]: np.linspace(LOW, HIGH, self.rank_count + 1),
        }
        node = binning(edges, table.astype(float).ravel().tolist())
        node = transform(names[0], formula(argmax_expression(terms), names), node)
        node = transform(names[-1], formula(f"x[{len(terms)}]-log({mixture})", names), node)
        return Exported(list(self._own_edges), names, node)
