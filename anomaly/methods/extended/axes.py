"""The bins of pT, |eta| and pile-up in which the mistag rates are made flat."""

from collections.abc import Collection, Mapping

import numpy as np

from ...core.typing import Floats, Indices
from ...jets.arrays import JetDefinition

# Lower edges: pT in units of the cut on it, and rho in GeV.
PT_EDGES = (1, 1.1, 1.24, 1.44, 1.7, 2, 2.4, 3, 4, 5, 7, 10, 14, 20, 28, 40)
RHO_EDGES = (0, 2, 7, 12, 15, 18, 22, 28, 38, 55, 80)
_ETA_BINS = 5
#: By axis, the first bins of the wider ranges in each of which a rate must be shown.
WIDE_RANGES = {
    "jet_pt": [PT_EDGES.index(edge) for edge in (1, 2, 4, 10, 20)],
    "pileup": [RHO_EDGES.index(edge) for edge in (0, 7, 28, 55)],
}


def axis_edges(jets: JetDefinition, variables: Collection[str]) -> dict[str, Floats]:
    """Return the lower edges of each axis, by the variable that it bins."""
    edges = {
        "jet_pt": np.multiply(PT_EDGES, jets.min_pt),
        "abs_eta": np.linspace(0, jets.max_eta, _ETA_BINS, endpoint=False),
    }
    return edges | ({"pileup": np.array(RHO_EDGES, float)} if "pileup" in variables else {})


def cell_of(first: Indices, values: Mapping[str, Floats], edges: Mapping[str, Floats]) -> Indices:
    """Return each jet's flat index in a table whose axes are ``first``, and then the ``edges``."""
    cell = first
    for name, lower in edges.items():
        cell = cell * len(lower) + lower[1:].searchsorted(values[name], side="right")
    return cell


def onto(cells: Floats, axis: int) -> Floats:
    """Sum over every axis but one."""
    return np.moveaxis(cells, axis, 0).reshape(cells.shape[axis], -1).sum(axis=1)


def to_effective_counts(weight: Floats, square: Floats) -> Floats:
    """Return the factor that turns the weight of each bin into its effective count.

    With cross sections as weights, hard jets weigh next to nothing, however many there are.
    """
    return weight.clip(0) / np.where(square > 0, square, np.inf)
