"""A dataset's counts and its normalisation, which every stage keeps alike."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from pydantic import ConfigDict, Field

from anomaly.core.errors import InputError
from anomaly.core.schema import Model
from anomaly.variables import Measurement

from ..reading.chunk import Chunk
from ..reading.surveyed import SurveyedDataset
from .summary import Summary

#: The sum that holds what :mod:`anomaly.jets.sanity` found.
EVIDENCE = "sanity:evidence"


class Counts(Model):
    """A dataset's events and jets.

    Attributes:
        events: Those read; ``sumw`` is their sum of weights.
        kept_events: Those that a luminosity mask, a selection or a filter kept.
        jets: Those judged. Those that are ``unphysical``, ``not_finite`` or ``too_large`` are not.
        generated_events: The events from before any skim, if known, and their ``generated_sumw``.
    """

    events: int
    kept_events: int
    jets: int
    unphysical: int = 0
    not_finite: int
    too_large: int
    sumw: float
    generated_sumw: float
    generated_events: int | None = None


class Shift(Model):
    """A condition's mean beside the control jets', and the ``shift`` in their deviations."""

    mean: float | None
    training_mean: float | None
    shift: float | None


class DatasetRecord(Counts):
    """A dataset in run.json.

    Attributes:
        outside: Why no rate is claimed for it, if it was measured by extrapolation.
        xsec: Of a simulation, the generator's cross section in pb; see ``rejected_events`` too.
    """

    model_config = ConfigDict(validate_by_name=True, serialize_by_alias=True)

    jet_class: str | None = Field(None, alias="class")
    files: int | None = None
    layouts: list[str] = []
    pb_per_weight: float | None = None
    conditions: dict[str, Shift] = {}
    outside: list[str] = []
    anomalous_extrapolated: int = 0
    xsec: float | None = None
    rejected_events: int = 0


def count(
    chunk: Chunk, measurement: Measurement | None = None, of: Any = slice(None)
) -> dict[str, Any]:
    """Return the sums behind :class:`Counts`, for the ``measurement`` ``of`` some of its jets."""
    unphysical = chunk.unphysical[of]
    not_finite = too_large = np.intp(0)
    if measurement:
        not_finite = np.count_nonzero(measurement.not_finite & ~unphysical)
        too_large = np.count_nonzero(measurement.too_large & ~unphysical)
    left_out = {"unphysical": unphysical.sum(), "not_finite": not_finite, "too_large": too_large}
    return left_out | {
        "events": chunk.events,
        "kept_events": chunk.kept.sum(),
        "jets": len(unphysical) - sum(left_out.values()),
        "sumw": chunk.weight.sum(),
        "generated_sumw": chunk.generated_sumw,
        "generated_events": float(chunk.generated_events),
        EVIDENCE: chunk.evidence,
    }


def counts_in(sums: Mapping[str, Any]) -> dict[str, Any]:
    """Pick the fields of :class:`Counts` from some sums, as Python numbers."""
    counts = {name: np.asarray(sums[name]).item() for name in Counts.model_fields}
    return counts | {"generated_events": round(counts["generated_events"])}


@dataclass(frozen=True)
class Total:
    """A dataset, and the summary of all its events."""

    dataset: SurveyedDataset
    summary: Summary

    @property
    def sums(self) -> Mapping[str, Any]:
        """The summary's sums."""
        return self.summary.sums

    @property
    def generated_sumw(self) -> float:
        """The sum of weights from before any skim."""
        return self.dataset.stated_sumw() or float(self.sums["generated_sumw"])

    def picobarns_per_weight(self) -> float | None:
        """Return what turns the weights into cross sections, if the dataset has an ``xsec``."""
        xsec = self.dataset.metadata.xsec
        if xsec is None:
            return None
        if self.generated_sumw <= 0 and self.sums["events"]:
            raise InputError(
                f"The weights of the dataset {self.dataset.name!r} sum to {self.generated_sumw:g}, "
                "so it cannot be normalised. Add events, or give metadata.sumw."
            )
        return xsec / self.generated_sumw if self.generated_sumw > 0 else 0.0

    def record(self, **more: Any) -> DatasetRecord:
        """Describe the dataset for run.json."""
        dataset, counts = self.dataset, counts_in(self.sums)
        if dataset.metadata.sumw:
            counts |= {"generated_sumw": self.generated_sumw, "generated_events": None}
        return DatasetRecord(
            **counts,
            jet_class=dataset.jet_class,
            files=len(dataset.files),
            layouts=sorted({each.layout for each in dataset.contents}),
            pb_per_weight=self.picobarns_per_weight(),
            **more,
        )

    def notes(self, *, selected: bool) -> list[str]:
        """Say so if nothing is left of the dataset. It was ``selected`` if it had a selection."""
        name, sums = self.dataset.name, self.sums
        if not sums["events"]:
            return [f"{name}: it holds no event."]
        if not sums["kept_events"]:
            return [f"{name}: the selection or the luminosity mask keeps no event."]
        if not sums["jets"]:
            cuts = "the cuts and the selection" if selected else "the cuts"
            return [f"{name}: no jet passes {cuts}."]
        return []
