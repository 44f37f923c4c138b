"""From a chunk of events, in any layout, to selected jets with their weights."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Self, TypedDict

import awkward as ak
import numpy as np

from anomaly.core.errors import InputError
from anomaly.core.typing import Columns, Floats, Indices, Mask
from anomaly.jets import awkward as columnar
from anomaly.jets.arrays import JetDefinition, Jets, Ragged, floats

from ..errors import FileError, ReadError
from ..inputs.metadata import Metadata
from ..layouts.branches import Branches
from ..layouts.detect import choose_layout, load_layout
from ..layouts.jets import read_jets as read_layout_jets
from ..layouts.particles import read_tracks, read_truth
from ..layouts.schema import Layout
from .lumi_mask import GoldenBlocks
from .selections import Selection, function_digest, load_selection, selection_name
from .tag_and_probe import ReadySelection

_IDS = {"run": np.uint32, "luminosityBlock": np.uint32, "event": np.uint64}


class ReadingOptions(TypedDict, total=False):
    """How files are read. Every processor and command takes these keywords.

    Attributes:
        layout: A preset's name or a TOML mapping. By default, the branches decide.
        selection: A function ``(events, jets)`` that returns a mask of events or of jets,
            ``FILE.py:FUNCTION``, or the name of a ready selection; or a mapping from
            datasets or classes to any of these.
        lumi_mask: A golden JSON file, for the datasets that are collision data.
    """

    layout: str | Path | None
    selection: Selection | str | Mapping[str, Selection | str] | None
    lumi_mask: str | Path | None


@dataclass(frozen=True)
class Chunk:
    """A chunk's selected jets.

    ``weight``, ``rho``, ``kept`` and ``tracks`` are by event. By jet, ``event`` gives its
    event, and ``seeded`` marks the objects that a track made.
    """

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
    tracks: Ragged
    truth_free: bool
    jets: Jets
    event: Indices
    seeded: Mask

    @property
    def leading(self) -> Mask:
        """The hardest jet of each event."""
        return np.diff(self.event, prepend=-1) != 0

    def keeping(self, events: Mask | bool, jets: Mask | bool = True) -> Self:
        """Drop all but some events and jets."""
        kept = self.kept & events
        chosen = kept[self.event] & jets
        if chosen.all():
            return replace(self, kept=kept)
        event, seeded = self.event[chosen], self.seeded[chosen]
        return replace(self, kept=kept, jets=self.jets.select(chosen), event=event, seeded=seeded)

    def by_event(self) -> ak.Array:
        """Return the jets as ``[event][jet]`` records."""
        counts = np.bincount(self.event, minlength=len(self.weight))
        return ak.unflatten(columnar.from_jets(self.jets), counts)

    def truth(self) -> Ragged | None:
        """Return each event's hard particles, unless there are none or they are not to be used."""
        return None if self.truth_free else read_truth(self.branches, self.layout)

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
        by_name: Mapping = selection if isinstance(selection, Mapping) else {None: selection}
        return cls(
            load_layout(layout) if layout else None,
            {key: load_selection(each) for key, each in by_name.items() if each},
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
        return function_digest(selection) if selection else ""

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

        tracks = read_tracks(branches, layout, extras=track_extras or selection is not None)
        found, seeded, rho = read_layout_jets(branches, layout, definition, tracks)
        chunk = Chunk(
            *(dataset, metadata, branches, layout, definition, first_entry),
            generated_weight=_generated_weight(events, first_entry, weight),
            weight=weight,
            rho=rho,
            kept=np.ones(len(events), bool),
            tracks=tracks,
            truth_free=isinstance(selection, ReadySelection),
            jets=Jets(
                *found[1:5], rho[found.event], found.constituents, tracks.select(found.event)
            ),
            event=found.event,
            seeded=seeded,
        ).keeping(self._certified(branches, layout, metadata))
        return chunk.keeping(*_apply(selection, events, chunk)) if selection else chunk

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


def _apply(selection: Selection, events: ak.Array, chunk: Chunk) -> tuple[Mask, Mask]:
    """Return the events and the jets that a selection keeps."""
    jets = chunk.by_event()
    name, counts = selection_name(selection), ak.to_numpy(ak.num(jets))
    if isinstance(selection, ReadySelection):
        picked = ak.flatten(selection.pick(chunk.branches, chunk.layout, jets))
        return np.ones(len(events), bool), ak.to_numpy(picked).astype(bool)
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
    reader = Reader.from_options({"layout": layout})
    return reader.read(events, definition, track_extras=True).by_event()
