"""The processor that applies a frozen finder."""

from collections.abc import Mapping
from dataclasses import astuple
from pathlib import Path
from typing import Any, Unpack

import hist
import numpy as np

from anomaly.core.statistics import Moments
from anomaly.core.typing import Floats
from anomaly.finder.finder import Decisions, Finder
from anomaly.results import histograms
from anomaly.results.histograms import KINEMATICS, JetFiller, bins_of, to_hist
from anomaly.variables import VARIABLES

from ..reading.chunk import Chunk, ReadingOptions
from .base import JetProcessor, count
from .jet_records import accumulated, jet_rows, particle_rows, put_in_order, to_table
from .summary import Summary


class EvaluationProcessor(JetProcessor):
    """Judges every jet that passes the finder's cuts, and histograms the outcome.

    The output's weighted histograms all begin with the axes ``dataset`` and ``selection``.
    ``segments`` goes on with ``segment`` and ``passed``, and ``counts`` is its unweighted
    twin. ``pt``, ``eta``, ``rho``, each variable and each response go on with that
    quantity and ``passed``; ``A__B`` is the plane of the responses A and B.
    ``output["anomalies"][dataset].value`` has a record for each anomalous jet.

    Args:
        finder: A finder, or the path of one.
        keep_anomalies: Whether to keep the records, which grow with the input.
        reading: See :class:`ReadingOptions`.
    """

    def __init__(
        self,
        finder: Finder | str | Path,
        *,
        keep_anomalies: bool = True,
        **reading: Unpack[ReadingOptions],
    ) -> None:
        self.finder = finder if isinstance(finder, Finder) else Finder.load(finder)
        self.keep_anomalies = keep_anomalies
        recipe, grid = self.finder.recipe, self.finder.grid
        variables = [VARIABLES[name] for name in recipe.variable_names]
        self._quantities = [*KINEMATICS, *variables, *grid.responses]
        self._planes = {f"{a.name}__{b.name}": (a, b) for a, b in grid.planes}
        super().__init__(recipe.jets, recipe.variable_names, **reading)

    def settings(self) -> dict[str, Any]:
        """Return what a summary depends on."""
        return {"finder": self.finder.digest}

    def summarise(self, chunk: Chunk) -> Summary:
        """Judge and histogram a chunk's jets."""
        jets, decisions = chunk.jets, self.finder.decide(chunk.jets)
        measurement, location, judged, anomalous = decisions
        values = {"pt": jets.pt, "eta": jets.eta, "rho": jets.rho}
        values |= measurement.values | location.responses

        weights = np.where(judged, chunk.weight[chunk.event], 0.0)
        filler = JetFiller.of(chunk.leading, anomalous, weights)
        sums = count(chunk, measurement) | {
            each.name: filler.fill(bins_of(each, values[each.name]), each.bins + 2)
            for each in self._quantities
        }
        for name, (a, b) in self._planes.items():
            cells = bins_of(a, values[a.name]) * (b.bins + 2) + bins_of(b, values[b.name])
            sums[name] = filler.fill(cells, a.bins + 2, b.bins + 2).sum(axis=-2)
        sums["segments"] = self._by_segment(chunk, decisions, chunk.weight)
        sums["counts"] = self._by_segment(chunk, decisions, np.ones(len(chunk.weight)))
        sums["moments:rho"] = np.array(astuple(Moments.of(jets.rho[judged])))
        sizes = jets.constituents.counts[judged]
        sums["moments:n_constituents"] = np.array(astuple(Moments.of(sizes)))

        which = np.flatnonzero(anomalous)
        found = {"segment": location.segment[which]} | self.finder.findings(decisions, which)
        sums["extrapolated"] = found["extrapolated"].sum()
        if not self.keep_anomalies:
            return Summary(sums)
        recipe = self.finder.recipe
        reach = 1.5 * max(recipe.jets.radius, recipe.variables.track_radius)
        return Summary(sums, jet_rows(chunk, which) | found | particle_rows(chunk, which, reach))

    def _by_segment(self, chunk: Chunk, decisions: Decisions, event_weights: Floats) -> Floats:
        """Fill the three selections. An event lies in the segment of its leading jet."""
        _, location, judged, anomalous = decisions
        overflow, events = len(self.finder.recipe.segments), len(event_weights)
        jet_weights = np.where(judged, event_weights[chunk.event], 0.0)
        of_jets = JetFiller.of(chunk.leading, anomalous, jet_weights)

        segment, passed = np.full(events, overflow), np.zeros(events, bool)
        leading = chunk.leading & judged
        segment[chunk.event[leading]] = location.segment[leading]
        passed[chunk.event[anomalous]] = True
        of_events = JetFiller.of(chunk.kept, passed, event_weights)
        return np.concatenate(
            [
                of_jets.fill(location.segment, overflow + 1),
                of_events.fill(segment, overflow + 1)[:1],
            ]
        )

    def histograms(self, sums: Mapping[str, Mapping[str, Any]]) -> dict[str, hist.Hist]:
        """Give their axes to the sums of some datasets."""
        passed = histograms.passed_axis()
        by_segment = [histograms.segment_axis(self.finder.recipe.segment_names), passed]
        axes = {"segments": by_segment, "counts": by_segment}
        axes |= {each.name: [*histograms.variable_axes(each), passed] for each in self._quantities}
        axes |= {name: histograms.variable_axes(*plane) for name, plane in self._planes.items()}
        return {
            name: to_hist({dataset: each[name] for dataset, each in sums.items()}, its_axes)
            for name, its_axes in axes.items()
        }

    def present(self, chunk: Chunk, summary: Summary, file: str) -> dict[str, Any]:
        """Give the histograms their axes, and the anomalous jets their segments' names."""
        output: dict[str, Any] = {**self.histograms({chunk.dataset: summary.sums})}
        if self.keep_anomalies:
            table = to_table(summary.rows, self.finder.recipe.segment_names, file=file)
            output["anomalies"] = {chunk.dataset: accumulated(table)}
        return output

    def postprocess(self, accumulator: dict[str, Any]) -> dict[str, Any]:
        """Put datasets and jets in order."""
        return put_in_order(super().postprocess(accumulator), "anomalies")
