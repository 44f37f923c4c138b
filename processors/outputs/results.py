"""The results of an evaluation."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import awkward as ak
import hist

from anomaly.core.errors import InputError
from anomaly.core.render import Answer, Table, render, shortened
from anomaly.finder.finder import Finder
from anomaly.results import tables
from anomaly.results.cutflow import Cutflow
from anomaly.results.efficiency import Efficiency, efficiencies, totals
from anomaly.results.kinds import Kind, anomalous_kinds
from anomaly.results.rate_checks import Check, check_promises

from ..inputs.places import Place, local_copy, place_of
from .anomalies import ANOMALIES
from .anomaly_reading import read_all, read_batches
from .answers import answers, caveats
from .histograms import load_histograms
from .record import RunRecord
from .variations import VARIATIONS, load_variations, variation_totals

FINDER = "applied_finder.json"
_NOTES_SHOWN = 10


@dataclass(frozen=True, repr=False)
class Results:
    """A results folder: ``run`` is its run.json, and ``histograms`` its histograms.root."""

    folder: Place
    run: RunRecord
    histograms: dict[str, hist.Hist]
    finder: Finder

    @classmethod
    def load(cls, folder: str | Place) -> Self:
        """Read what ``evaluate`` wrote, to a folder or a URL."""
        folder = place_of(folder)
        run = RunRecord.read(folder)
        if not run or not run.finder or run.command != "evaluate":
            raise InputError(f"{folder} holds no finished results. Run `anomaly evaluate` first.")
        with local_copy(folder / FINDER) as finder:
            return cls(folder, run, load_histograms(folder), Finder.load(finder))

    @cached_property
    def record(self) -> dict[str, Any]:
        """The data of run.json."""
        return self.run.as_json()

    @cached_property
    def efficiencies(self) -> list[Efficiency]:
        """A row for each dataset, selection and segment."""
        return efficiencies(self.histograms)

    @property
    def flat_in_pt(self) -> bool:
        """Whether the finder's rates were set for each range of pT."""
        return any("jet_pt" in control.ranges for control in self.finder.controls.values())

    @cached_property
    def checks(self) -> list[Check]:
        """Each promised rate, with its verdict on each dataset of its class."""
        datasets = self.run.datasets
        return check_promises(
            self.finder.promises,
            self.efficiencies,
            self.histograms["pt"],
            {name: each.jet_class for name, each in datasets.items()},
            flat_in_pt=self.flat_in_pt,
            outside={name for name, each in datasets.items() if each.outside},
        )

    @cached_property
    def cutflows(self) -> dict[str, Cutflow]:
        """Each dataset's generated, kept and tagged events, and its acceptance times efficiency."""
        cutflows = {}
        for name, row in totals(self.efficiencies, "event").items():
            own = self.run.datasets[name]
            cutflows[name] = Cutflow.of(row, own.events, own.generated_events, own.generated_sumw)
        return cutflows

    @property
    def filtered(self) -> bool:
        """Whether a filter, a skim or a selection has removed events of some dataset."""
        return any(each.filtered for each in self.cutflows.values())

    @cached_property
    def kinds(self) -> list[Kind]:
        """The anomalous jets counted by kind, commonest first."""
        return anomalous_kinds(self.histograms, self.finder.kinds)

    @cached_property
    def variations(self) -> dict[str, hist.Hist] | None:
        """The histograms of ``--vary``, whose last axis is ``variation``; None without it."""
        return load_variations(self.folder) if (self.folder / VARIATIONS).exists() else None

    @property
    def scales(self) -> dict[str, float]:
        """The pb of a unit of weight, for the datasets that have a cross section."""
        scales = {name: each.pb_per_weight for name, each in self.run.datasets.items()}
        return {name: scale for name, scale in scales.items() if scale is not None}

    @property
    def standard_datasets(self) -> list[str]:
        """The datasets of the finder's standard classes."""
        classes = self.finder.recipe.classes
        return [name for name, each in self.run.datasets.items() if each.jet_class in classes]

    def answers(self) -> list[Answer]:
        """Say how many jets are anomalous, whether the rates hold, and whether the run is whole."""
        return answers(self.run, self.efficiencies, self.checks)

    def caveats(self) -> Iterator[str]:
        """Word what had no effect, the jets left out, and the distance from the control samples."""
        return caveats(self.run)

    def summary_tables(self) -> list[Table]:
        """Return the totals, promised rates, acceptances, yields and variations that there are."""
        rows, run = self.efficiencies, self.record
        found = [
            tables.totals_table(rows),
            tables.checks_table(self.checks),
            tables.cutflow_table(self.cutflows if self.filtered else {}),
            tables.yields_table(rows, self.scales, run["lumi"], run["peak_lumi"]),
            tables.variations_table(
                rows, variation_totals(self.variations) if self.variations else ()
            ),
        ]
        return [table for table in found if table.rows]

    def segment_tables(self) -> list[Table]:
        """Return the paper's Table 1, and its Tables 4 and 5."""
        rows = self.efficiencies
        return [tables.occupancy_table(rows), tables.efficiency_table(rows)]

    def tables(self) -> list[Table]:
        """Return the summary's tables, and those by segment."""
        return [*self.summary_tables(), *self.segment_tables()]

    def anomalies(self, columns: Sequence[str] | None = None) -> ak.Array:
        """Read a record for each anomalous jet, with every column or just some.

        ``ak.to_dataframe`` gives a row for each, without the constituents and the tracks.
        """
        return read_all(self.folder / ANOMALIES, columns)

    def iterate_anomalies(
        self, columns: Sequence[str] | None = None, *, batch_size: int = 50_000
    ) -> Iterator[ak.Array]:
        """Yield the :meth:`anomalies` in batches, for when they do not fit in memory."""
        return read_batches(self.folder / ANOMALIES, columns, batch_size)

    def _repr_html_(self) -> str:
        shown = [shortened(table) for table in self.tables()]
        return render(
            "results",
            answers=self.answers(),
            notes=list(self.caveats())[:_NOTES_SHOWN],
            tables=shown,
        )

    def __repr__(self) -> str:
        return f"<Results in {self.folder.name!r}>"
