"""The stage that applies a frozen finder."""

from collections.abc import Iterable, Mapping
from dataclasses import astuple, replace
from pathlib import Path
from typing import Any, Unpack

import hist
import numpy as np

from anomaly.core.statistics import Moments
from anomaly.core.typing import Floats
from anomaly.finder.finder import Decisions, Finder
from anomaly.results import histograms, scores
from anomaly.results.histograms import KINEMATICS, JetFiller, bins_of, to_hist, to_hists
from anomaly.results.rate_checks import compare_conditions
from anomaly.variables import VARIABLES, Variable

from ..reading.chunk import Chunk
from ..reading.reader import ReadingOptions
from ..reading.variations import NOMINAL, Variation, parse_variations
from .admission import pileup_sums
from .finder_stage import FinderStage
from .jet_records import accumulated, particle_columns, to_table
from .set_aside import OnDemand
from .summary import Summary
from .totals import DatasetRecord, Total, count
from .variations import joined_by_variation

_CONDITIONS = ("rho", "n_constituents")
_Planes = Mapping[str, tuple[Variable, Variable]]


class Evaluation(FinderStage):
    """Judges every jet that passes the finder's cuts, and histograms the outcome."""

    def __init__(
        self,
        finder: Finder | str | Path,
        *,
        keep_anomalies: bool = True,
        extrapolate: bool = False,
        vary: Iterable[str] = (),
        **reading: Unpack[ReadingOptions],
    ) -> None:
        super().__init__(finder, extrapolate=extrapolate, **reading)
        self.keep_anomalies, self.variations = keep_anomalies, parse_variations(vary)
        recipe, grid = self.finder.recipe, self.finder.grid
        variables = [VARIABLES[name] for name in recipe.variable_names]
        self._quantities = [*KINEMATICS, *variables, *scores.score_quantities(self.finder)]
        self._planes = {f"{a.name}__{b.name}": (a, b) for a, b in grid.planes}
        self._varied_quantities = [*KINEMATICS, *scores.score_quantities(self.finder)]

    def settings(self) -> dict[str, Any]:
        """Return what a summary depends on."""
        return super().settings() | {"variations": list(map(astuple, self.variations))}

    def summarise(self, chunk: Chunk) -> Summary:
        """Judge and histogram a chunk's jets."""
        jets, decisions = chunk.jets, self.finder.decide(chunk.jets)
        sums = count(chunk, decisions.measurement) | pileup_sums(chunk)
        sums |= self._filled(chunk, decisions, self._quantities, self._planes)
        conditions = jets.rho[decisions.judged], jets.constituents.counts[decisions.judged]
        sums["conditions"] = np.array([astuple(Moments.of(each)) for each in conditions])
        for variation in self.variations:
            filled = self._filled(
                *self._varied(chunk, decisions, variation), self._varied_quantities, {}
            )
            sums |= {f"{variation.name}/{name}": each for name, each in filled.items()}

        which = np.flatnonzero(decisions.anomalous)
        columns = self.columns(chunk, decisions, which)
        sums["extrapolated"] = columns["extrapolated"].sum()
        if not self.keep_anomalies:
            return Summary(sums)
        recipe = self.finder.recipe
        reach = 1.5 * max(recipe.jets.radius, recipe.variables.track_radius)
        return Summary(sums, rows=(to_table(columns | particle_columns(chunk, which, reach)),))

    def _varied(
        self, chunk: Chunk, decisions: Decisions, variation: Variation
    ) -> tuple[Chunk, Decisions]:
        if not variation.weight:
            varied = self.reader.varied(chunk, variation)
            return varied, self.finder.decide(varied.jets)
        is_data = not chunk.metadata.is_simulation(
            has_weights=chunk.layout.event.weight in chunk.branches
        )
        if is_data or not chunk.events:
            return chunk, decisions
        return replace(
            chunk, weight=chunk.weight * variation.weight_factors(chunk.branches)
        ), decisions

    def _filled(
        self, chunk: Chunk, decisions: Decisions, quantities: list[Variable], planes: _Planes
    ) -> dict[str, Floats]:
        jets, (measurement, _, judged, anomalous) = chunk.jets, decisions
        values = {"pt": jets.pt, "eta": jets.eta, "rho": jets.rho}
        values |= measurement.values | scores.score_values(self.finder, decisions)
        filler = JetFiller.of(
            chunk.leading, anomalous, np.where(judged, chunk.weight[chunk.event], 0.0)
        )
        sums = {
            "segments": self._by_segment(chunk, decisions, chunk.weight),
            "counts": self._by_segment(chunk, decisions, np.ones(chunk.events)),
            scores.KINDS: scores.count_kinds(self.finder, decisions, chunk.leading),
            "quantities": filler.fill_all(quantities, values),
        }
        for name, (a, b) in planes.items():
            cells = bins_of(a, values[a.name]) * (b.bins + 2) + bins_of(b, values[b.name])
            sums[name] = filler.fill(cells, a.bins + 2, b.bins + 2).sum(axis=-2)
        return sums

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
        """Return the histograms, the ``datasets``, any ``variations`` and ``anomalies``."""
        output: dict[str, Any] = {"datasets": {k: self._record(t) for k, t in totals.items()}}
        if rows := {name: t.summary.rows for name, t in totals.items() if t.summary.rows}:
            output["anomalies"] = {name: accumulated(tables) for name, tables in rows.items()}
        nominal = self._histograms(totals, "", self._quantities, self._planes)
        if self.variations:
            varied = {
                each.name: self._histograms(totals, f"{each.name}/", self._varied_quantities, {})
                for each in self.variations
            }
            shared = {name: nominal[name] for name in varied[self.variations[0].name]}
            output["variations"] = joined_by_variation({NOMINAL: shared} | varied)
        return nominal | output

    def _record(self, total: Total) -> DatasetRecord:
        seen = dict(
            zip(_CONDITIONS, map(Moments.from_array, total.sums["conditions"]), strict=True)
        )
        return total.record(
            outside=self.admission.outside(total),
            conditions=compare_conditions(self.finder, total.dataset.jet_class, seen),
            anomalous_extrapolated=int(total.sums["extrapolated"]),
        )

    def _histograms(
        self, totals: Mapping[str, Total], prefix: str, quantities: list[Variable], planes: _Planes
    ) -> dict[str, hist.Hist]:
        def by_dataset(name: str) -> Mapping[str, Floats]:
            return OnDemand(totals, lambda dataset: totals[dataset].sums[prefix + name])

        passed = histograms.passed_axis()
        by_segment = [histograms.segment_axis(self.finder.recipe.segment_names), passed]
        return {
            **{name: to_hist(by_dataset(name), by_segment) for name in ("segments", "counts")},
            scores.KINDS: to_hist(by_dataset(scores.KINDS), scores.kind_axes(self.finder)),
            **to_hists(by_dataset("quantities"), quantities, [passed]),
            **{
                name: to_hist(by_dataset(name), histograms.variable_axes(*plane))
                for name, plane in planes.items()
            },
        }
