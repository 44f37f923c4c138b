"""The results of an evaluation."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import awkward as ak
import hist

from anomaly.efficiency import Efficiency, efficiencies
from anomaly.errors import InputError
from anomaly.promises import Check, Promise, check_promises

from .anomalies import ANOMALIES
from .folder import RECORD_VERSION, read_record
from .histograms import load_histograms


@dataclass(frozen=True, repr=False)
class Results:
    """A results folder: ``record`` is its run.json, and ``histograms`` its histograms.root."""

    folder: Path
    record: dict[str, Any]
    histograms: dict[str, hist.Hist]

    @classmethod
    def load(cls, folder: str | Path) -> Self:
        """Read what ``evaluate`` wrote."""
        folder = Path(folder).expanduser()
        record = read_record(folder)
        if not record or "finder" not in record:
            raise InputError(f"{folder} holds no finished results. Run `anomaly evaluate` first.")
        if record["version"] > RECORD_VERSION:
            raise InputError(f"{folder} was written by a newer release. Upgrade anomaly-finder.")
        return cls(folder, record, load_histograms(folder))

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

    def anomalies(self) -> ak.Array:
        """Read a record for each anomalous jet."""
        return ak.from_parquet(self.folder / ANOMALIES)

    def __repr__(self) -> str:
        return f"<Results in {self.folder}>"
