"""A range of a file's events, as jets with their weights."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import awkward as ak
import numpy as np

from anomaly.core.typing import Columns, Floats, Indices, Mask
from anomaly.jets.arrays import JetDefinition, Jets, Ragged
from anomaly.jets.awkward import from_jets
from anomaly.jets.geometry import count_near

from ..inputs.event_file import EventFile
from ..inputs.metadata import Metadata
from ..layouts.branches import Branches
from ..layouts.particles import read_truth
from ..layouts.schema import Layout
from .event_ids import read_ids
from .surveyed import File


@dataclass(frozen=True)
class Events:
    """A range of a file's events, before their jets are made.

    Attributes:
        source: What the branches are read from, and ``source_range`` the entries in that.
        first_entry: The range's place in its ``file``.
        generated_sumw: Its part of the sum of weights from before any skim.
        generated_events: Its part of their number.
        weight: By event, as are the ``tracks``.
    """

    dataset: str
    metadata: Metadata
    file: File
    source: EventFile
    source_range: tuple[int, int]
    first_entry: int
    branches: Branches
    layout: Layout
    definition: JetDefinition
    generated_sumw: float
    generated_events: float
    weight: Floats
    tracks: Ragged


@dataclass(frozen=True)
class Chunk(Events):
    """Events with their selected jets, hardest first in each.

    Attributes:
        evidence: For :func:`anomaly.jets.sanity.diagnose`, from before any selection.
        rho: By event, as is ``kept``.
        stored: The jets as the file has them; :attr:`jets` are those to measure.
        event: By jet, its event in the chunk.
        index: By jet, its place in the file's own list, or -1 if it was made here.
        seeded: By jet, whether a track made it.
        unphysical: By jet, whether it cannot be right, and so is never judged.
    """

    evidence: Indices
    rho: Floats
    kept: Mask
    stored: Jets
    event: Indices
    index: Indices
    seeded: Mask
    unphysical: Mask
    truth_free: bool = False

    @property
    def events(self) -> int:
        """The number of events, kept or not."""
        return len(self.weight)

    @property
    def jet_class(self) -> str:
        """The class of the dataset's jets."""
        return self.metadata.class_of(self.dataset)

    @cached_property
    def jets(self) -> Jets:
        """The jets, with a pT of NaN for the unphysical ones."""
        return self.stored.voiding(np.flatnonzero(self.unphysical))

    @cached_property
    def leading(self) -> Mask:
        """The hardest jet of each event."""
        return np.diff(self.event, prepend=-1) != 0

    def keeping(self, events: Mask | bool, jets: Mask | bool = True) -> Self:
        """Drop all but some events and jets."""
        kept = self.kept & events
        chosen = kept[self.event] & jets
        if chosen.all():
            return replace(self, kept=kept)
        by_jet: dict[str, Any] = {
            name: getattr(self, name)[chosen] for name in ("event", "index", "seeded", "unphysical")
        }
        return replace(self, kept=kept, stored=self.stored.select(chosen), **by_jet)

    def jet_counts(self) -> Indices:
        """Return each event's number of jets."""
        return np.bincount(self.event, minlength=self.events)

    def file_order(self) -> Indices:
        """Return the jets in the order of the file; those made here follow, hardest first."""
        return np.lexsort((self.index, self.index < 0, self.event))

    def lists_jets_as(self, counts: Indices) -> bool:
        """Tell whether all jets are the file's own, of which its events have these ``counts``."""
        given = self.layout.jets
        if not given or self.seeded.any():
            return False
        return np.array_equal(counts, self.branches.counts(given.pt))

    def by_event(self, order: Indices | None = None) -> ak.Array:
        """Return the jets as ``[event][jet]`` records, with their ``index`` in the file."""
        jets, index = self.stored, self.index
        if order is not None:
            jets, index = jets.select(order), index[order]
        return ak.unflatten(from_jets(jets, self.definition, index=index), self.jet_counts())

    def about(self) -> dict[str, Any]:
        """Return the ``metadata`` that coffea gives a chunk's events."""
        return self.metadata.model_dump() | {
            "dataset": self.dataset,
            "filename": self.file.name,
            "treename": self.file.survey.tree,
            "entrystart": self.first_entry,
            "entrystop": self.first_entry + self.events,
        }

    def ids(self) -> Columns:
        """Return each event's run, luminosityBlock and event: 0 where the file has none."""
        return read_ids(self.branches, self.layout)

    def truth(self) -> Ragged | None:
        """Return each event's hard particles, unless there are none or they are not to be used."""
        return None if self.truth_free else read_truth(self.branches, self.layout)

    def count_near_jets(self, particles: Ragged, only: Mask, radius: float) -> Floats:
        """Count, around each jet, those of its event's ``particles`` that ``only`` marks."""
        jets = self.stored
        return count_near(particles.select(self.event), jets.eta, jets.phi, radius, only=only)
