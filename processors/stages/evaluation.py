"""The stage that applies a frozen finder."""

from collections.abc import Mapping
from dataclasses import astuple
from pathlib import Path
from typing import Any, Unpack

import hist
import numpy as np

from anomaly.core.statistics import Moments
from anomaly.core.typing import Floats, Indices
from anomaly.finder.finder import Decisions, Finder
from anomaly.finder.guard import Conditions
from anomaly.results import histograms
from anomaly.results.histograms import KINEMATICS, JetFiller, bins_of, to_hist, to_hists
from anomaly.results.rate_checks import compare_conditions
from anomaly.variables import VARIABLES

from ..reading.chunk import Chunk
from ..reading.reader import ReadingOptions
from .admission import Admission, pileup_sums
from .base import Datasets, Stage
from .jet_records import accumulated, jet_columns, particle_columns, to_table, words
from .summary import Summary
from .totals import DatasetRecord, Total, count

_CONDITIONS = ("rho", "n_constituents")


class FinderStage(Stage):
    """A stage that applies a finder, to datasets that it fits unless told to ``extrapolate``.

    Its summaries must hold :func:`.admission.pileup_sums`, and its :meth:`finish` must ask
    ``admission.outside`` about each dataset.
    """

    def __init__(
        self,
        finder: Finder | str | Path,
        *,
        extrapolate: bool = False,
        **reading: Unpack[ReadingOptions],
    ) -> None:
        self.finder = finder if isinstance(finder, Finder) else Finder.load(finder)
        recipe = self.finder.recipe
        super().__init__(recipe.jets, recipe.variable_names, **reading)
        conditions = Conditions.of(recipe, self.finder.controls.values())
        self.admission = Admission(conditions, self.reader.layout, extrapolate)

    def settings(self) -> dict[str, Any]:
        """Return what a summary depends on."""
        return {"finder": self.finder.digest}

    def prepare(self, datasets: Datasets) -> Datasets:
        """Refuse datasets of another kind or detector than the finder's."""
        for dataset in datasets.values():
            self.admission.before_reading(dataset)
        return datasets


class Evaluation(FinderStage):
    """Judges every jet that passes the finder's cuts, and histograms the outcome."""

    def __init__(
        self,
        finder: Finder | str | Path,
        *,
        keep_anomalies: bool = True,
        extrapolate: bool = False,
        **reading: Unpack[ReadingOptions],
    ) -> None:
        super().__init__(finder, extrapolate=extrapolate, **reading)
        self.keep_anomalies = keep_anomalies
        recipe, grid = self.finder.recipe, self.finder.grid
        variables = [VARIABLES[name] for name in recipe.variable_names]
        self._quantities = [*KINEMATICS, *variables, *grid.responses]
        self._planes = {f"{a.name}__{b.name}": (a, b) for a, b in grid.planes}

    def summarise(self, chunk: Chunk) -> Summary:
        """Judge and histogram a chunk's jets."""
        jets, decisions = chunk.jets, self.finder.decide(chunk.jets)
        measurement, location, judged, anomalous = decisions
        values = {"pt": jets.pt, "eta": jets.eta, "rho": jets.rho}
        values |= measurement.values | location.responses

        weights = np.where(judged, chunk.weight[chunk.event], 0.0)
        filler = JetFiller.of(chunk.leading, anomalous, weights)
        sums = count(chunk, measurement) | pileup_sums(chunk)
        sums["quantities"] = filler.fill_all(self._quantities, values)
        for name, (a, b) in self._planes.items():
            cells = bins_of(a, values[a.name]) * (b.bins + 2) + bins_of(b, values[b.name])
            sums[name] = filler.fill(cells, a.bins + 2, b.bins + 2).sum(axis=-2)
        sums["segments"] = self._by_segment(chunk, decisions, chunk.weight)
        sums["counts"] = self._by_segment(chunk, decisions, np.ones(chunk.events))
        conditions = jets.rho[judged], jets.constituents.counts[judged]
        sums["conditions"] = np.array([astuple(Moments.of(each)) for each in conditions])

        which = np.flatnonzero(anomalous)
        findings = self.finder.findings(decisions, which)
        sums["extrapolated"] = findings["extrapolated"].sum()
        if not self.keep_anomalies:
            return Summary(sums)
        return Summary(sums, rows=(self._rows(chunk, decisions, which, findings),))

    def _rows(
        self, chunk: Chunk, decisions: Decisions, which: Indices, findings: Mapping[str, Any]
    ) -> Any:
        recipe = self.finder.recipe
        segment = words(recipe.segment_names, decisions.location.segment[which])
        reach = 1.5 * max(recipe.jets.radius, recipe.variables.track_radius)
        return to_table(
            jet_columns(chunk, which)
            | {"segment": segment, **findings, "kind": words(self.finder.kinds, findings["kind"])}
            | particle_columns(chunk, which, reach)
        )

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

    def finish(self, totals: Mapping[str, Total]) -> dict[str, Any]:
        """Return the histograms, the ``datasets`` and, if they are in memory, the ``anomalies``."""
        output: dict[str, Any] = {"datasets": {k: self._record(t) for k, t in totals.items()}}
        if rows := {name: t.summary.rows for name, t in totals.items() if t.summary.rows}:
            output["anomalies"] = {name: accumulated(tables) for name, tables in rows.items()}
        return self._histograms(totals) | output

    def _record(self, total: Total) -> DatasetRecord:
        seen = dict(
            zip(_CONDITIONS, map(Moments.from_array, total.sums["conditions"]), strict=True)
        )
        return total.record(
            outside=self.admission.outside(total),
            conditions=compare_conditions(self.finder, total.dataset.jet_class, seen),
            anomalous_extrapolated=int(total.sums["extrapolated"]),
        )

    def _histograms(self, totals: Mapping[str, Total]) -> dict[str, hist.Hist]:
        def by_dataset(name: str) -> dict[str, Floats]:
            return {dataset: total.sums[name] for dataset, total in totals.items()}

        passed = histograms.passed_axis()
        by_segment = [histograms.segment_axis(self.finder.recipe.segment_names), passed]
        return {
            **{name: to_hist(by_dataset(name), by_segment) for name in ("segments", "counts")},
            **to_hists(by_dataset("quantities"), self._quantities, [passed]),
            **{
                name: to_hist(by_dataset(name), histograms.variable_axes(*plane))
                for name, plane in self._planes.items()
            },
        }
