"""From a chunk of events, in any layout, to selected jets with their weights."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TypedDict

import awkward as ak
import numpy as np

from anomaly import columnar
from anomaly.arrays import Columns, Floats, Indices, Mask
from anomaly.errors import InputError
from anomaly.jets import JetDefinition, Jets, floats

from .errors import FileError, ReadError
from .layouts.branches import Branches
from .layouts.choice import choose_layout, load_layout
from .layouts.collections import read_tracks
from .layouts.jets import read_jets as read_layout_jets
from .layouts.model import Layout
from .metadata import Metadata
from .selections import GoldenBlocks, Selection, selection_digest, selection_name

_IDS = {"run": np.uint32, "luminosityBlock": np.uint32, "event": np.uint64}


class ReadingOptions(TypedDict, total=False):
    """How files are read. Every processor and command takes these keywords.

    Attributes:
        layout: A preset's name or a TOML mapping. By default, the branches decide.
        selection: A function ``(events, jets)`` that returns a mask of events or of jets,
            or a mapping from datasets or classes to such functions.
        lumi_mask: A golden JSON file, for the datasets that are collision data.
    """

    layout: str | Path | None
    selection: Selection | Mapping[str, Selection] | None
    lumi_mask: str | Path | None


@dataclass(frozen=True)
class Chunk:
    """A chunk's selected jets. ``event`` is each jet's; ``weight`` and ``kept`` are by event."""

    dataset: str
    metadata: Metadata
    branches: Branches
    layout: Layout
    definition: JetDefinition
    first_entry: int
    generated_weight: float
    weight: Floats
    rho: Floats
    kept: Mask
    jets: Jets
    event: Indices

    @property
    def leading(self) -> Mask:
        """The hardest jet of each event."""
        return np.diff(self.event, prepend=-1) != 0

    def ids(self) -> Columns:
        """Return each event's run, luminosityBlock and event: 0 where the file has none."""
        return {
            name: self.branches.scalar(getattr(self.layout.event, name), 0).astype(kind)
            for name, kind in _IDS.items()
        }


@dataclass
class Reader:
    """Reads chunks as the :class:`ReadingOptions` say."""

    layout: Layout | None = None
    selections: dict[str | None, Selection] = field(default_factory=dict)
    golden: GoldenBlocks | None = None

    @classmethod
    def from_options(cls, options: ReadingOptions) -> "Reader":
        """Load the files that the options name."""
        if unknown := options.keys() - ReadingOptions.__annotations__.keys():
            raise TypeError(f"unexpected keyword argument {unknown.pop()!r}")
        layout, selection = options.get("layout"), options.get("selection")
        lumi_mask = options.get("lumi_mask")
        return cls(
            load_layout(layout) if layout else None,
            {None: selection} if callable(selection) else {**(selection or {})},  # type: ignore[dict-item]
            GoldenBlocks(lumi_mask) if lumi_mask else None,
        )

    def settings(self) -> dict[str, Any]:
        """Describe the reader for run.json."""
        return {
            "layout": self.layout and self.layout.model_dump(exclude_defaults=True),
            "selections": {key or "*": selection_name(f) for key, f in self.selections.items()},
            "lumi_mask": self.golden and self.golden.digest,
        }

    def selection_of(self, dataset: str, metadata: Metadata) -> Selection | None:
        """Return the selection given for a dataset, or its class, or all."""
        keys = (dataset, metadata.class_of(dataset), None)
        return next((self.selections[key] for key in keys if key in self.selections), None)

    def selection_key(self, dataset: str, metadata: Metadata) -> str:
        """Return a hash of the dataset's selection."""
        selection = self.selection_of(dataset, metadata)
        return selection_digest(selection) if selection else ""

    def read(
        self, events: ak.Array, wanted: JetDefinition | None, *, track_extras: bool = False
    ) -> Chunk:
        """Make a chunk's jets, and apply the luminosity mask and the selection."""
        about = getattr(events, "metadata", None) or {}
        dataset = about.get("dataset", "events")
        metadata, branches = Metadata.of(dataset, about), Branches(events)
        layout, definition = choose_layout(branches, branches.title, wanted, self.layout)
        selection = self.selection_of(dataset, metadata)
        first_entry = about.get("entrystart", 0)
        weight = _weights(branches, layout, first_entry)

        found, rho = read_layout_jets(branches, layout, definition)
        tracks = read_tracks(branches, layout, extras=track_extras or selection is not None)
        jets = Jets(*found[1:5], rho[found.event], found.constituents, tracks.select(found.event))
        kept, chosen = self._certified(branches, layout, metadata), np.ones(len(jets), bool)
        if selection:
            by_event = ak.unflatten(columnar.from_jets(jets), _per_event(found.event, len(events)))
            kept_events, chosen = _apply(selection, events, by_event)
            kept &= kept_events
        chosen = chosen & kept[found.event]
        return Chunk(
            *(dataset, metadata, branches, layout, definition, first_entry),
            generated_weight=_generated_weight(events, first_entry, weight),
            weight=weight,
            rho=rho,
            kept=kept,
            jets=jets if chosen.all() else jets.select(chosen),
            event=found.event[chosen],
        )

    def _certified(self, branches: Branches, layout: Layout, metadata: Metadata) -> Mask:
        if not self.golden or is_simulated(metadata, layout.event.weight in branches):
            return np.ones(branches.events, bool)
        run, block = layout.event.run, layout.event.luminosityBlock
        if run not in branches or block not in branches:
            raise FileError("it has no run and luminosityBlock for the luminosity mask. Drop that.")
        return self.golden(branches.scalar(run, 0), branches.scalar(block, 0))


def is_simulated(metadata: Metadata, has_weights: bool) -> bool:
    """Tell simulation from collision data, which has no generator weights."""
    return has_weights if metadata.isMC is None else metadata.isMC


def _per_event(event: Indices, events: int) -> Indices:
    return np.bincount(event, minlength=events)


def _weights(branches: Branches, layout: Layout, first_entry: int) -> Floats:
    weight = floats(branches.scalar(layout.event.weight, 1.0))
    if not np.isfinite(weight).all():
        entry = first_entry + np.isfinite(weight).argmin()
        raise FileError(f"the weight of entry {entry} is not finite. Mend or drop that event.")
    return weight


def _generated_weight(events: ak.Array, first_entry: int, weight: Floats) -> float:
    """Return the chunk's part of the sum of weights from before any earlier skim."""
    factory = events.attrs.get("@events_factory")
    file = getattr(factory, "file_handle", None)
    try:
        if not hasattr(file, "classnames") or "Runs" not in file:  # type: ignore[operator]
            return float(weight.sum())
        runs = file["Runs"]  # type: ignore[index]
        # Some NanoAOD versions end the name with an underscore.
        names = [name for name in runs.keys() if name.rstrip("_") == "genEventSumw"]  # noqa: SIM118
        if not names:
            return float(weight.sum())
        return math.fsum(runs[names[0]].array()) if first_entry == 0 else 0.0
    except Exception as error:  # Each decompressor and protocol has its own.
        raise ReadError.from_cause(error, "Runs") from error


def _apply(selection: Selection, events: ak.Array, jets: ak.Array) -> tuple[Mask, Mask]:
    """Return the events and the jets that a selection keeps."""
    name, counts = selection_name(selection), ak.to_numpy(ak.num(jets))
    try:
        mask = ak.Array(selection(events, jets))
    except OSError as error:
        raise ReadError.from_cause(error) from error
    except Exception as error:
        raise InputError(f"The selection {name} raised {error!r:.300}. Mend it.") from error
    flat = ak.to_numpy(ak.fill_none(ak.flatten(mask) if mask.ndim == 2 else mask, False))
    if len(mask) == len(events) and (flat.dtype == bool or not flat.size):
        if mask.ndim == 1:
            return flat.astype(bool), np.ones(counts.sum(), bool)
        if mask.ndim == 2 and np.array_equal(ak.num(mask), counts):
            return np.ones(len(events), bool), flat.astype(bool)
    raise InputError(
        f"The selection {name} returned {mask.type}. It must return one boolean for each event, "
        "or one for each jet, in the shape of jets.pt."
    )


def read_jets(
    events: ak.Array, definition: JetDefinition | None = None, layout: str | Path | None = None
) -> ak.Array:
    """Return the ``[event][jet]`` jets of some NanoEvents, as ``Finder.score`` takes them.

    Args:
        events: NanoEvents in any layout, under any schema.
        definition: The jets that are wanted, such as ``finder.recipe.jets``.
        layout: A preset's name or a TOML mapping. By default, the branches decide.
    """
    chunk = Reader.from_options({"layout": layout}).read(events, definition, track_extras=True)
    return ak.unflatten(columnar.from_jets(chunk.jets), _per_event(chunk.event, len(events)))
