"""The results of an evaluation."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import awkward as ak
import hist

from anomaly.core.errors import InputError
from anomaly.core.render import Table, render
from anomaly.finder.finder import Finder
from anomaly.recipes.targets import Promise
from anomaly.results import tables
from anomaly.results.efficiency import Efficiency, efficiencies
from anomaly.results.rate_checks import Check, check_promises

from ..inputs.addresses import local_path
from .anomalies import ANOMALIES, read_anomalies
from .histograms import load_histograms
from .record import RunRecord

FINDER = "applied_finder.json"
_NOTABLE_SHIFT = 1.0
_CONDITIONS = {"rho": "pile-up density", "n_constituents": "number of constituents"}


@dataclass(frozen=True, repr=False)
class Results:
    """A results folder: ``run`` is its run.json, and ``histograms`` its histograms.root."""

    folder: Path
    run: RunRecord
    histograms: dict[str, hist.Hist]
    finder: Finder

    @classmethod
    def load(cls, folder: str | Path) -> Self:
        """Read what ``evaluate`` wrote."""
        folder = local_path(folder)
        run = RunRecord.read(folder)
        if not run or not run.finder or run.command != "evaluate":
            raise InputError(f"{folder} holds no finished results. Run `anomaly evaluate` first.")
        return cls(folder, run, load_histograms(folder), Finder.load(folder / FINDER))

    @cached_property
    def record(self) -> dict[str, Any]:
        """The data of run.json."""
        return self.run.as_json()

    @cached_property
    def efficiencies(self) -> list[Efficiency]:
        """A row for each dataset, selection and segment."""
        return efficiencies(self.histograms)

    @property
    def checks(self) -> list[Check]:
        """Each promise, beside each dataset of its class."""
        promises = [Promise(**each) for each in self.record["finder"]["promises"]]
        classes = {name: about["class"] for name, about in self.record["datasets"].items()}
        return check_promises(promises, self.efficiencies, classes)

    @property
    def scales(self) -> dict[str, float]:
        """The pb of a unit of weight, for the datasets that have a cross section."""
        scales = {name: about["pb_per_weight"] for name, about in self.record["datasets"].items()}
        return {name: scale for name, scale in scales.items() if scale is not None}

    def tables(self) -> list[Table]:
        """Return the totals, the promised rates, the yields, and the paper's Tables 1, 4 and 5."""
        rows, record = self.efficiencies, self.record
        found = [
            tables.totals_table(rows),
            tables.checks_table(self.checks),
            tables.yields_table(rows, self.scales, record["lumi"], record["peak_lumi"]),
            tables.occupancy_table(rows),
            tables.efficiency_table(rows),
        ]
        return [table for table in found if table.rows]

    def caveats(self) -> Iterator[str]:
        """Word the jets that were left out, and the distance from the training sample."""
        shifts = []
        yield from self.run.notes
        for name, about in self.record["datasets"].items():
            if about["not_finite"]:
                yield f"{name}: {about['not_finite']:,} jets were left out as not finite."
            if about["too_large"]:
                yield f"{name}: {about['too_large']:,} jets were left out as too large."
            if beyond := about["anomalous_extrapolated"]:
                yield f"{name}: {beyond:,} anomalous jets lie beyond the calibrated range."
            for key, seen in about["conditions"].items():
                if seen["shift"] is not None:
                    shifts.append(abs(seen["shift"]))
                    if shifts[-1] > _NOTABLE_SHIFT:
                        yield (
                            f"{name}: the mean {_CONDITIONS[key]} is {seen['mean']:.1f}, against "
                            f"{seen['training_mean']:.1f} in training ({seen['shift']:+.1f} "
                            "standard deviations). The rates may not hold; calibrate on control "
                            "samples like it."
                        )
        if shifts and max(shifts) <= _NOTABLE_SHIFT:
            yield (
                f"Mean pile-up and constituent counts lie within {max(shifts):.2f} standard "
                "deviations of the training sample's."
            )

    def anomalies(self) -> ak.Array:
        """Read a record for each anomalous jet."""
        return read_anomalies(self.folder / ANOMALIES)

    def _repr_html_(self) -> str:
        return render("tables", tables=self.tables())

    def __repr__(self) -> str:
        return f"<Results in {self.folder}>"
