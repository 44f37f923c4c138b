"""What the processors share: reading, counting every event once, and coffea's protocol."""

import itertools
from abc import abstractmethod
from collections.abc import Mapping
from typing import Any, ClassVar, Unpack

import awkward as ak
import numpy as np
from coffea.processor import ProcessorABC

from anomaly.core.errors import InputError, MissingInputError
from anomaly.jets.arrays import JetDefinition
from anomaly.variables import Measurement
from anomaly.variables.registry import PAPER_VARIABLES, REGISTERED, adopt

from ..errors import FileError
from ..inputs.metadata import Metadata
from ..reading.chunk import Chunk, Reader, ReadingOptions
from ..reading.selections import function_digest
from .summary import Summary

#: The sums that every summary has, and that ``datasets`` shows in every output.
COUNTS = ("events", "kept_events", "jets", "not_finite", "too_large", "sumw", "generated_sumw")


class JetProcessor(ProcessorABC):
    """A processor in two steps, so that a run can store each chunk's plain summary."""

    needs_truth: ClassVar[bool] = False
    joins_classes: ClassVar[bool] = False

    def __init__(
        self,
        definition: JetDefinition | None,
        variables: list[str] | None = None,
        **reading: Unpack[ReadingOptions],
    ) -> None:
        self.definition = definition
        # Only variables beyond the paper's need the tracks' charges and impact parameters.
        self.needs_track_extras = variables is None or not set(variables) <= set(PAPER_VARIABLES)
        self._registered = {k: v for k, v in REGISTERED.items() if k in (variables or ())}
        self.reader = Reader.from_options(reading)

    @abstractmethod
    def settings(self) -> dict[str, Any]:
        """Return, as JSON data, what a summary depends on besides the reader and the events."""

    @abstractmethod
    def summarise(self, chunk: Chunk) -> Summary:
        """Reduce a chunk to plain arrays."""

    @abstractmethod
    def present(self, chunk: Chunk, summary: Summary, file: str) -> dict[str, Any]:
        """Turn a summary into an output that coffea can add up."""

    def code_key(self) -> list[str]:
        """Return hashes of the users' variables, whose code may change between runs."""
        return [function_digest(group.compute.args[1]) for group in self._registered.values()]  # type: ignore[attr-defined]

    def read(self, events: ak.Array) -> Chunk:
        """Make a chunk's selected jets."""
        adopt(self._registered)
        return self.reader.read(events, self.definition, track_extras=self.needs_track_extras)

    def process(self, events: ak.Array) -> dict[str, Any]:
        """Process one chunk of NanoEvents."""
        about = getattr(events, "metadata", None) or {}
        file = about.get("filename", "")
        try:
            chunk = self.read(events)
            summary = self.summarise(chunk)
        except (FileError, MissingInputError) as error:
            raise InputError(f"{file or 'The events'}: {error}") from error
        span = (about.get("fileuuid"), about.get("treename"), chunk.first_entry, len(events), file)
        return self.present(chunk, summary, file) | {
            "datasets": {chunk.dataset: plain_counts(summary.sums)},
            "metadata": {chunk.dataset: {chunk.metadata}},
            "spans": {chunk.dataset: [span] if span[0] and len(events) else []},
        }

    def postprocess(self, accumulator: dict[str, Any]) -> dict[str, Any]:
        """Refuse events that were counted twice, which coffea allows without a word."""
        for dataset, spans in accumulator.pop("spans", {}).items():
            for before, after in itertools.pairwise(sorted(spans)):
                if before[:2] == after[:2] and after[2] < before[2] + before[3]:
                    raise InputError(
                        f"The dataset {dataset!r} holds the same events twice: {before[4]} and "
                        f"{after[4]} are one file, or copies. Remove one from the fileset."
                    )
        if "metadata" in accumulator:
            accumulator["metadata"] = {k: _only(v) for k, v in accumulator["metadata"].items()}
        return accumulator


def _only(metadata: set[Metadata] | Metadata) -> Metadata:
    return metadata if isinstance(metadata, Metadata) else next(iter(metadata))


def count(chunk: Chunk, measurement: Measurement | None) -> dict[str, Any]:
    """Return the :data:`COUNTS` of a chunk whose jets have this ``measurement``."""
    not_finite, too_large = (
        (measurement.not_finite.sum(), measurement.too_large.sum()) if measurement else (0, 0)
    )
    return {
        "events": len(chunk.weight),
        "kept_events": chunk.kept.sum(),
        "jets": len(measurement.sound if measurement else chunk.jets) - not_finite - too_large,
        "not_finite": not_finite,
        "too_large": too_large,
        "sumw": chunk.weight.sum(),
        "generated_sumw": chunk.generated_weight,
    }


def plain_counts(sums: Mapping[str, Any]) -> dict[str, Any]:
    """Pick the :data:`COUNTS` from some sums, as Python numbers."""
    return {name: np.asarray(sums[name]).item() for name in COUNTS}


def picobarns_per_weight(
    dataset: str, metadata: Metadata, counts: Mapping[str, Any]
) -> float | None:
    """Return what turns a dataset's weights into cross sections, if it has an ``xsec``."""
    if metadata.xsec is None:
        return None
    generated = metadata.sumw or float(counts["generated_sumw"])
    if generated <= 0 and counts["events"]:
        raise InputError(
            f"The weights of the dataset {dataset!r} sum to {generated:g}, so it cannot be "
            "normalised. Add events, or give metadata.sumw."
        )
    return metadata.xsec / generated if generated > 0 else 0.0
