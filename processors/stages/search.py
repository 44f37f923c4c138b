"""The stage that fills the search's histograms, for data, control samples and signals at once."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, Unpack

import awkward as ak
import numpy as np

from anomaly.controls.split import is_held_out
from anomaly.finder.finder import Decisions, Finder
from anomaly.search.excess import MAX_EXAMPLES_PER_KIND, choose_examples, example_columns
from anomaly.search.histograms import Histograms, TaggedJets
from anomaly.search.tagging import Tagger

from ..reading.chunk import Chunk
from ..reading.reader import ReadingOptions
from ..reading.surveyed import SurveyedDataset
from .admission import pileup_sums
from .base import Datasets
from .control_jets import control_jets
from .finder_stage import FinderStage
from .jet_records import jet_columns, particle_columns
from .summary import Summary, added
from .totals import Total, count

#: A dataset whose name begins with neither is data.
CONTROLS, SIGNAL = "controls:", "signal:"


def is_data(dataset: str) -> bool:
    """Tell the datasets that are searched from the control samples and the signals."""
    return not dataset.startswith((CONTROLS, SIGNAL))


class Search(FinderStage):
    """Histograms jets and their pairs, and keeps a few of the data's anomalous jets as examples."""

    def __init__(
        self,
        finder: Finder | str | Path,
        *,
        extrapolate: bool = False,
        **reading: Unpack[ReadingOptions],
    ) -> None:
        super().__init__(finder, extrapolate=extrapolate, **reading)
        self.tagger = Tagger(self.finder)
        self.sample_limit = MAX_EXAMPLES_PER_KIND * len(self.finder.kinds)
        # The data's jets are counted whether they lead or not, and so must the controls' be.
        self._control_recipe = self.finder.recipe.changed({"training": {"jets": "all"}})

    def samples(self, datasets: Datasets) -> list[list[SurveyedDataset]]:
        """The data are added up, and so is each class of controls: neither may repeat an event."""
        groups: dict[str, list[SurveyedDataset]] = {}
        for name, dataset in datasets.items():
            pooled = CONTROLS + dataset.jet_class if name.startswith(CONTROLS) else name
            groups.setdefault("" if is_data(name) else pooled, []).append(dataset)
        return list(groups.values())

    def summarise(self, chunk: Chunk) -> Summary:
        """Tag and histogram a chunk's jets."""
        if chunk.dataset.startswith(CONTROLS):
            return self._summarise_controls(chunk)
        decisions = self.finder.decide(chunk.jets)
        weight = chunk.weight[chunk.event]
        tagged = self.tagger.tag(chunk.jets, decisions, chunk.event, weight, decisions.judged)
        sums = count(chunk, decisions.measurement) | pileup_sums(chunk)
        examples = self._examples(chunk, decisions, tagged) if is_data(chunk.dataset) else {}
        return Summary(sums | self.tagger.histograms(tagged).arrays(), examples)

    def _summarise_controls(self, chunk: Chunk) -> Summary:
        jets, columns, counts = control_jets(chunk, self._control_recipe, variables=())
        decisions = self.finder.decide(jets)
        # The other half may have fitted the BDTs, and would then pass too rarely.
        chosen = decisions.judged & is_held_out(columns["lot"])
        tagged = self.tagger.tag(jets, decisions, np.arange(len(jets)), columns["weight"], chosen)
        return Summary(counts | pileup_sums(chunk) | self.tagger.histograms(tagged).arrays())

    def _examples(self, chunk: Chunk, decisions: Decisions, tagged: TaggedJets) -> dict[str, Any]:
        judged, recipe = np.flatnonzero(decisions.judged), self.finder.recipe
        cells = example_columns(tagged)
        cells["oddness"] = self.finder.oddness(decisions.location)[judged]
        kept = choose_examples(cells)
        origin = jet_columns(chunk, judged[kept])
        reach = 1.5 * max(recipe.jets.radius, recipe.variables.track_radius)
        particles = particle_columns(chunk, judged[kept], reach)
        return {
            "extrapolated": self.finder.findings(decisions, judged[kept])["extrapolated"],
            **{name: column[kept] for name, column in cells.items()},
            **{name: each for name, each in origin.items() if name not in ("dataset", "file")},
            **{name: ak.from_arrow(lists) for name, lists in particles.items()},
        }

    def add(self, summaries: Sequence[Summary]) -> Summary:
        """Add up the histograms, and choose again among the example jets."""
        return replace(added(summaries), sample=joined_examples([s.sample for s in summaries]))

    def finish(self, totals: Mapping[str, Total]) -> dict[str, Any]:
        """Return each dataset's record and ``histograms``, and the data's ``examples``."""
        kinds = tuple(self.finder.kinds)
        examples = [
            total.summary.sample | {"dataset": ak.Array([name])[np.zeros(size, np.int64)]}
            for name, total in totals.items()
            if (size := total.summary.sample_size)
        ]
        return {
            "datasets": {k: t.record(outside=self.admission.outside(t)) for k, t in totals.items()},
            "histograms": {
                name: Histograms(kinds, *(total.sums[key] for key in Histograms.ARRAYS))
                for name, total in totals.items()
            },
            "examples": joined_examples(examples),
        }


def joined_examples(samples: Sequence[dict[str, Any]]) -> dict[str, Any]:
    """Join the columns of some example jets, and keep the few that stand for them all."""
    samples = [each for each in samples if each]
    if not samples:
        return {}
    columns = {name: np.concatenate([each[name] for each in samples]) for name in samples[0]}
    kept = choose_examples(columns)
    return {
        name: ak.to_packed(column[kept]) if isinstance(column, ak.Array) else column[kept]
        for name, column in columns.items()
    }
