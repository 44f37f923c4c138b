"""The extended recipe's table: nearest class, pT, |eta|, pile-up, and oddness."""

import functools
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from ...bdt.trees import BDT
from ...controls.counts import Control, Tally, tail_shares
from ...controls.split import is_held_out
from ...core.typing import Columns, Floats, Indices, Mask
from ...variables import Variable
from ..base import Grid, Location, Ranges, TableSettings, response_bins
from ..corrections import FAR, binning, formula, transform
from ..settings import SharedSettings
from .settings import Oddness
from .thresholds import covered, flat_thresholds, onto

#: A response is a log-likelihood ratio, scaled from this range to 0..1.
LOW, HIGH = -8.0, 12.0
# Lower edges: pT in units of the cut on it, and rho in GeV.
_PT_EDGES = (1, 1.1, 1.24, 1.44, 1.7, 2, 2.4, 3, 4, 6, 10, 20, 40)
_ETA_BINS = 5
_RHO_EDGES = (0, 2, 7, 12, 15, 18, 22, 28, 38, 55, 80)


def _scaled(ratio: Floats) -> Floats:
    return np.clip((ratio - LOW) / (HIGH - LOW), 0, 1)


class OddnessGrid(Grid):
    """Oddness is the log of the odd class's likelihood over a mixture of the standard ones'."""

    def __init__(
        self, settings: Oddness, table: TableSettings, shared: SharedSettings, bdts: Sequence[BDT]
    ) -> None:
        super().__init__(shared, bdts)
        self.confidence = table.confidence
        variables, classes = settings.variables, shared.classes
        if [bdt.variables for bdt in bdts] != [variables] * (len(classes) + 1):
            raise ValueError("the BDTs are not those of the recipe.")
        self.priors = np.array([settings.priors[name] for name in classes])
        self.edges = {
            "jet_pt": np.multiply(_PT_EDGES, shared.jets.min_pt),
            "abs_eta": np.linspace(0, shared.jets.max_eta, _ETA_BINS, endpoint=False),
        }
        if "pileup" in variables:
            self.edges["pileup"] = np.array(_RHO_EDGES, float)
        self.rank_count = table.bins
        self.shape = (len(classes), *map(len, self.edges.values()), self.rank_count)
        names = ["oddness", *(f"odd_vs_{name}" for name in classes)]
        self.responses = [Variable(name, name.replace("_", " "), 0, 1, 40) for name in names]

    def locate(self, values: Mapping[str, Floats]) -> Location:
        """Find each jet's segment, responses and cell."""
        margins = self.ensemble.margins(values)
        standard, odd = margins[:-1], margins[-1]
        weighted = standard + np.log(self.priors)[:, None]
        cell, largest = weighted.argmax(axis=0), weighted.max(axis=0)
        mixture = largest + np.log(np.exp(weighted - largest).sum(axis=0))
        oddness, *each = _scaled(odd - np.vstack([mixture, standard]))
        for name, edges in self.edges.items():
            cell = cell * len(edges) + np.searchsorted(edges[1:], values[name], side="right")
        segment = self.segmentation(values)
        return Location(
            segment,
            segment,
            dict(zip((axis.name for axis in self.responses), (oddness, *each), strict=True)),
            cell * self.rank_count + response_bins(oddness, self.rank_count),
            {
                c: response_bins(r, self.rank_count)
                for c, r in zip(self.shared.classes, each, strict=True)
            },
        )

    def oddness(self, location: Location, table: Mask, p_values: Floats) -> Floats:
        """Return the response of that name."""
        return location.responses["oddness"]

    def exported(self, table: Mask) -> tuple[list[str], list[str], dict[str, Any]]:
        """Overwrite the last margin with the oddness, and the first with the nearest class."""
        names = [f"margin_{name}" for name in [*self.shared.classes, "odd"]]
        terms = [f"(x[{i}]+({float(np.log(prior))!r}))" for i, prior in enumerate(self.priors)]
        largest = functools.reduce(lambda a, b: f"max({a},{b})", terms)
        mixture = "+".join(f"exp({term})" for term in terms)
        nearest = "+".join(f"{index}*({term}=={largest})" for index, term in enumerate(terms))
        edges: dict[str, Any] = {
            names[0]: np.arange(len(terms) + 1),
            **{name: [*each, FAR] for name, each in self.edges.items()},
            names[-1]: np.linspace(LOW, HIGH, self.rank_count + 1),
        }
        node = binning(edges, table.astype(float).ravel().tolist())
        node = transform(names[0], formula(nearest, names), node)
        node = transform(names[-1], formula(f"x[{len(terms)}]-log({mixture})", names), node)
        return list(self.edges), names, node

    def count(self, name: str, columns: Columns) -> Control:
        """Histogram control jets; the held-out ones also by ``own`` response, and the ``others``.

        Jets that do not lead their event can pass more often.
        """
        location, weight = self.locate(columns), columns["weight"]
        held_out = is_held_out(columns["lot"])
        others, ranks = held_out & ~columns["leading"], location.ranks[name]
        more = {
            "own": Tally.count(ranks[held_out], weight[held_out], (self.rank_count,)),
            "others": Tally.count(location.cell[others], weight[others], self.shape),
        }
        control = Control.count(location.cell, columns, self.shape)
        return replace(control, tallies=control.tallies | more)

    def table(self, controls: Mapping[str, Control], rates: Mapping[str, float]) -> Mask:
        """Open the bins of oddness from a threshold that keeps each class's rate flat."""
        classes = self.shared.classes
        first_open = flat_thresholds(
            [controls[name] for name in classes],
            [rates[name] for name in classes],
            self.priors,
            self.confidence,
            np.linspace(LOW, HIGH, self.rank_count + 1),
        )
        return np.arange(self.rank_count) >= first_open[..., None]

    def p_values(self, control: Control) -> Floats:
        """Return, for each bin of a class's own response, its share there or above."""
        return tail_shares(control.tallies["own"], np.arange(self.rank_count)[::-1])

    def ranges(self, control: Control) -> Ranges:
        """Return the pT and pile-up that enough held-out jets reach."""
        held_out, ranges = control.held_out, {}
        for axis, (name, edges) in enumerate(self.edges.items(), start=1):
            jets = onto(held_out.weight, axis)
            jets = np.maximum(jets, 0) * held_out.jets / jets.sum()
            inside = covered(jets)
            if name != "abs_eta":
                bounds = np.append(edges, 2 * edges[-1])
                ranges[name] = float(bounds[inside[0]]), float(bounds[inside[-1] + 1])
        return ranges

    def extrapolated(
        self, values: Mapping[str, Floats], cell: Indices, ranges: Sequence[Ranges]
    ) -> Mask:
        """Mark the jets outside the ranges of the class that is nearest to them."""
        nearest = cell // int(np.prod(self.shape[1:]))
        outside = np.zeros(len(cell), bool)
        for name in ranges[0]:
            low, high = np.array([each[name] for each in ranges]).T
            outside |= (values[name] < low[nearest]) | (values[name] > high[nearest])
        return outside
