"""The extended method's table: a threshold for each class, by family, pT, |eta| and pile-up."""

import functools
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...bdt.trees import BDT
from ...controls.counts import Tally, tail_shares
from ...core.statistics import TOTAL, Share, Sums, effective_count, share
from ...core.typing import Columns, Floats, Indices, Mask
from ...variables import Variable
from ..base import Exported, Grid, Location, Ranges, TableSettings, response_bins
from ..corrections import FAR, binning, formula, transform
from ..settings import SharedSettings
from .axes import WIDE_RANGES, axis_edges, cell_of, onto
from .calibration_sample import CalibrationSample
from .settings import Oddness
from .thresholds import Target, set_thresholds

#: A response is a log-likelihood ratio, scaled from this range to 0..1.
LOW, HIGH = -8.0, 12.0
# The distance from the threshold at which the oddness is 3/4.
_ODDNESS_SCALE = 3.0
# Each range of pT with so many calibration jets has p-values of its own.
_PT_RANGES, _JETS_FOR_P_VALUES = WIDE_RANGES["jet_pt"], 500


def scaled(score: Floats) -> Floats:
    """Turn a log-likelihood ratio into a response."""
    return np.minimum(np.maximum((score - LOW) / (HIGH - LOW), 0.0), 1.0)


def log_sum_exp(terms: Floats) -> Floats:
    """Return the logarithm of the sum, over the first axis, of the exponentials."""
    largest = terms.max(axis=0)
    return np.asarray(largest + np.log(np.exp(terms - largest).sum(axis=0)))


def argmax_expression(terms: Sequence[str]) -> str:
    """Return a TFormula for the index of the largest of some ``terms``."""
    largest = functools.reduce(lambda a, b: f"max({a},{b})", terms)
    return "+".join(f"{index}*({term}=={largest})" for index, term in enumerate(terms))


def _clearance(table: Floats, coordinates: Columns) -> Floats:
    """Return by how much each jet clears the veto that is nearest to stopping it."""
    thresholds = table.reshape(len(table), -1).take(coordinates["cell"], axis=1)
    return np.asarray((coordinates["scores"].T - thresholds).min(axis=0))


class FamilyGrid(Grid):
    """A class's *score* is the log of the odd jets' likelihood over that class's."""

    table_type = "<f4"

    def __init__(
        self, settings: Oddness, table: TableSettings, shared: SharedSettings, bdts: Sequence[BDT]
    ) -> None:
        super().__init__(shared, bdts)
        self.settings, self.confidence = settings, table.confidence
        classes, families = shared.classes, settings.families
        if [bdt.variables for bdt in bdts] != [settings.variables] * (len(classes) + len(families)):
            raise ValueError("the BDTs are not those of the recipe.")
        if len(families) > 1:
            self.kinds = families
        self.edges = axis_edges(shared.jets, settings.variables)
        (_, pt_edges), *others = self.edges.items()
        self._binned = dict([(settings.threshold_pt, pt_edges), *others])
        self.bins, self.rank_count = table.bins, table.bins * len(_PT_RANGES)
        self.shape = (len(classes), len(families), *map(len, self.edges.values()))
        pt_bins = np.indices(self.shape[1:])[1].ravel()
        self._pt_range_of_cells = np.searchsorted(_PT_RANGES[1:], pt_bins, side="right")
        self._score_names = [f"odd_vs_{name}" for name in classes]
        names = ["oddness", *self._score_names]
        self.responses = [Variable(name, name.replace("_", " "), 0, 1, 40) for name in names]

    def _classify(self, values: Mapping[str, Floats]) -> tuple[Indices, Columns]:
        standard, odd = np.split(self.ensemble.margins(values), [len(self.shared.classes)])
        family = odd.argmax(axis=0)
        scores = log_sum_exp(odd) - standard
        return family, {"scores": scores.T, "cell": cell_of(family, values, self._binned)}

    def coordinates(self, values: Mapping[str, Floats]) -> Columns:
        """Return each jet's ``scores``, and its ``cell`` in one class's table."""
        return self._classify(values)[1]

    def locate(self, values: Mapping[str, Floats], table: NDArray[Any]) -> Location:
        """Find each jet's segment, kind, responses and coordinates."""
        segment, (family, coordinates) = self.segmentation(values), self._classify(values)
        clearance = _clearance(table, coordinates)
        responses = {"oddness": 0.5 + clearance / (np.abs(clearance) + _ODDNESS_SCALE) / 2}
        responses |= zip(self._score_names, scaled(coordinates["scores"].T), strict=True)
        kind = family if len(self.settings.families) > 1 else segment
        return Location(segment, kind, responses, coordinates)

    @staticmethod
    def passes(table: NDArray[Any], coordinates: Columns) -> Mask:
        """Mark the jets whose scores are all above their thresholds."""
        return _clearance(table, coordinates) > 0

    def oddness(self, location: Location, table: NDArray[Any], p_values: Floats) -> Floats:
        """Return the response of that name, which is above 0.5 for anomalous jets."""
        return location.responses["oddness"]

    def keep(self, name: str, jets: Columns) -> Columns:
        """Thin the calibration jets."""
        held_out = {key: column[jets["held_out"]] for key, column in jets.items()}
        return CalibrationSample.keep(held_out, self.shared.classes.index(name), self.shape[1:])

    def table(self, kept: Mapping[str, Columns], rates: Mapping[str, float]) -> NDArray[Any]:
        """Set the thresholds, rounded up to single precision."""
        classes, reserved = self.shared.classes, self.settings.reserved_fractions()
        samples = [CalibrationSample.of(kept[name]) for name in classes]
        target = Target(
            self.confidence, np.array(reserved), [*map(self.settings.default_rate, classes)]
        )
        thresholds = set_thresholds(samples, [rates[name] for name in classes], target)
        return np.nextafter(thresholds.astype(np.float32), np.float32(np.inf))

    def measured(self, kept: Columns, table: NDArray[Any]) -> dict[str, Share]:
        """Return the fraction of the calibration jets that passes."""
        sample = CalibrationSample.of(kept)
        passing = self.passes(table, {"scores": sample.scores.T, "cell": sample.cell})
        return {TOTAL: share(sample.sums(passing), sample.total())}

    def ranks(self, location: Location) -> Sequence[Indices]:
        """Return the bin of each class's score, in the jet's range of pT."""
        first = self._pt_range_of_cells[location.coordinates["cell"]] * self.bins
        return list(first + response_bins(scaled(location.coordinates["scores"].T), self.bins))

    def p_values(self, name: str, kept: Columns) -> Floats:
        """Return, by range of pT and bin of its own score, a class's fraction there or above."""
        sample = CalibrationSample.of(kept)
        ranks = response_bins(scaled(sample.scores[self.shared.classes.index(name)]), self.bins)
        pt_range = self._pt_range_of_cells[sample.cell]
        wholes = (np.add.reduceat(onto(np.asarray(each), 1), _PT_RANGES) for each in sample.whole)
        p_values = []
        for index, whole in enumerate(map(Sums, *wholes)):
            inside = pt_range == index
            if effective_count(whole) < _JETS_FOR_P_VALUES:
                inside, whole = np.ones_like(inside), sample.total()
            tally = Tally.count(ranks[inside], sample.weight[inside], (self.bins,))
            p_values.append(tail_shares(tally, np.arange(self.bins)[::-1], whole))
        return np.concatenate(p_values)

    def ranges(self, kept: Columns, rate: float) -> Ranges:
        """Return the pT and the pile-up in which the calibration jets can show the ``rate``."""
        sample, ranges = CalibrationSample.of(kept), {}
        for axis, (name, edges) in enumerate(self.edges.items()):
            if name in WIDE_RANGES:
                first, last = sample.calibrated(axis, name, rate, self.confidence)
                ranges[name] = float(edges[first]), float(np.append(edges, 2 * edges[-1])[last + 1])
        return ranges

    def nearest_class(self, location: Location) -> Indices:
        """Return the standard class that each jet is most like."""
        return np.asarray(location.coordinates["scores"].argmin(axis=1))

    def exported(self, table: NDArray[Any]) -> Exported:
        """Overwrite each class's margin with its score, and the first family's with the family."""
        classes, families = self.shared.classes, self.settings.families
        standard = [f"margin_{name}" for name in classes]
        odd = [f"margin_odd_{name}" for name in families]
        odd_terms = [f"x[{index}]" for index in range(len(odd))]
        all_above = "*".join(f"(x[{index}]>[{index}])" for index in range(len(classes)))
        cells = [
            {"nodetype": "formularef", "index": 0, "parameters": thresholds}
            for thresholds in table.reshape(len(classes), -1).T.tolist()
        ]
        edges = {name: [*each, FAR] for name, each in self._binned.items()}
        node = binning({odd[0]: range(len(odd) + 1)} | edges, cells)
        node = transform(odd[0], formula(argmax_expression(odd_terms), odd), node)
        likelihood = "+".join(f"exp({term})" for term in odd_terms)
        for name in standard:
            node = transform(name, formula(f"log({likelihood})-x[{len(odd)}]", [*odd, name]), node)
        return Exported(list(edges), standard + odd, node, [formula(all_above, standard)])
