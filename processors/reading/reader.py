"""From a range of events, in any layout, to a chunk of selected jets."""

from collections.abc import Mapping
from dataclasses import dataclass, field, fields, replace
from pathlib import Path
from typing import Any, Self, TypedDict

import numpy as np

from anomaly.core.errors import InputError
from anomaly.core.typing import Mask
from anomaly.jets.arrays import JetDefinition, Jets
from anomaly.jets.sanity import examine

from ..errors import FileError
from ..inputs.event_file import EventFile
from ..inputs.metadata import Metadata
from ..layouts.branches import Branches
from ..layouts.detect import load_layout, preset
from ..layouts.jets import read_layout_jets
from ..layouts.particles import read_tracks
from ..layouts.schema import Layout
from .chunk import Chunk, Events
from .event_ids import read_ids
from .lumi_mask import GoldenBlocks
from .selections import Function, Selection, UserSelection, load_selection
from .survey import EVERY_INPUT, Needs
from .surveyed import File
from .tag_and_probe import ReadySelection
from .variations import Variation
from .weights import WeightSums, event_weights


class ReadingOptions(TypedDict, total=False):
    """How files are read. Every processor and command takes these keywords.

    Attributes:
        layout: A preset's name or a TOML mapping. By default, the branches decide.
        selection: A function ``(events, jets)`` that returns a mask of events or of jets,
            ``FILE.py:FUNCTION``, or the name of a ready selection; or a mapping to any of
            these from datasets, from classes, or from None for all.
        lumi_mask: A golden JSON file, for the datasets that are collision data.
    """

    layout: str | Path | None
    selection: Function | str | Mapping[Any, Function | str] | None
    lumi_mask: str | Path | None


@dataclass(frozen=True)
class Reader:
    """Reads chunks as the :class:`ReadingOptions` say. Those named the files ``sources``."""

    layout: Layout | None = None
    selections: dict[str | None, Selection] = field(default_factory=dict)
    golden: GoldenBlocks | None = None
    sources: tuple[Path, ...] = ()

    @classmethod
    def from_options(cls, options: ReadingOptions) -> Self:
        """Load the files that the options name."""
        if unknown := options.keys() - ReadingOptions.__annotations__.keys():
            raise TypeError(f"unexpected keyword argument {unknown.pop()!r}")
        layout, selection = options.get("layout"), options.get("selection")
        lumi_mask = options.get("lumi_mask")
        by_name: Mapping = selection if isinstance(selection, Mapping) else {None: selection}
        selections = {key: load_selection(each) for key, each in by_name.items() if each}
        scripts = [each.path for each in selections.values() if isinstance(each, UserSelection)]
        return cls(
            layout=load_layout(layout) if layout else None,
            selections=selections,
            golden=GoldenBlocks(lumi_mask) if lumi_mask else None,
            sources=tuple(Path(each) for each in (layout, lumi_mask, *scripts) if each),
        )

    def settings(self) -> dict[str, Any]:
        """Describe the reader for run.json."""
        return {
            "layout": self.layout and self.layout.model_dump(exclude_defaults=True),
            "selections": {key or "*": each.name for key, each in self.selections.items()},
            "lumi_mask": self.golden and self.golden.digest,
        }

    def selections_of(self, dataset: str, metadata: Metadata) -> list[Selection]:
        """Return the selections given for all datasets, for this one's class, and for itself."""
        keys = dict.fromkeys((None, metadata.class_of(dataset), dataset))
        return [self.selections[key] for key in keys if key in self.selections]

    def needs(self, of_stage: Needs) -> Needs:
        """Add to a stage's needs: a selection may use all that jets can have."""
        return of_stage._replace(inputs=EVERY_INPUT) if self.selections else of_stage

    def layout_of(self, file: File) -> Layout:
        """Return a file's layout. One without events is read as a native one."""
        contents = file.survey.contents
        return (self.layout or preset(contents.layout)) if contents else preset("native")

    def read(
        self,
        source: EventFile,
        span: tuple[int, int],
        file: File,
        needs: Needs,
        *,
        dataset: str = "events",
        metadata: Metadata | None = None,
        first_entry: int | None = None,
    ) -> Chunk:
        """Make the jets of a ``span`` of entries, check them, and apply the mask and selections.

        ``source`` is the open ``file``, or events that were loaded from its ``first_entry`` on.
        """
        metadata, first_entry = metadata or Metadata(), first_entry or span[0]
        contents, layout = file.survey.contents, self.layout_of(file)
        if contents:
            branches = Branches.of_file(source, *span)
            definition, offers = contents.definition(needs.jets), contents.offers
        else:
            branches = Branches.empty(layout.mentioned())
            definition, offers = needs.jets or JetDefinition(), needs.inputs
        branches.preload(layout.used(branches, truth=needs.truth, track_extras=bool(offers)))

        weight = event_weights(branches, layout, first_entry)
        normalisation = file.survey.normalisation
        part = normalisation and normalisation.part(WeightSums.of(weight))
        events = Events(
            dataset=dataset,
            metadata=metadata,
            file=file,
            source=source,
            source_range=span,
            first_entry=first_entry,
            branches=branches,
            layout=layout,
            definition=definition,
            generated_sumw=part.generated_sumw if part else float(weight.sum()),
            generated_events=part.generated_events if part else len(weight),
            weight=weight,
            tracks=read_tracks(branches, layout, offers),
        )
        return self._with_jets(events, Variation())

    def varied(self, chunk: Chunk, variation: Variation) -> Chunk:
        """Make and select a chunk's jets anew under a variation, from the branches already read."""
        events = Events(**{each.name: getattr(chunk, each.name) for each in fields(Events)})
        return self._with_jets(
            replace(events, tracks=variation.surviving(events.tracks)), variation
        )

    def _with_jets(self, events: Events, variation: Variation) -> Chunk:
        definition, tracks = events.definition, events.tracks
        unscaled = definition.model_copy(update={"min_pt": definition.min_pt / variation.jet_scale})
        found, index, seeded, incomplete, rho = read_layout_jets(
            events.branches, events.layout, unscaled, tracks
        )
        jets = Jets(
            pt=found.pt,
            eta=found.eta,
            phi=found.phi,
            mass=found.mass,
            rho=rho[found.event],
            constituents=found.constituents,
            tracks=tracks.select(found.event),
        )
        chunk = Chunk(
            **vars(events),
            evidence=np.empty(0, np.int64),
            rho=rho,
            kept=np.ones(len(events.weight), bool),
            stored=variation.scaled(jets, ~seeded).voiding(np.flatnonzero(incomplete)),
            event=found.event,
            index=index,
            seeded=seeded,
            unphysical=incomplete,
        )
        # Blocks that are not certified may well be faulty.
        chunk = chunk.keeping(self._certified(chunk))
        unphysical, evidence = examine(chunk.stored, definition, incomplete=chunk.unphysical)
        marked = np.zeros(len(chunk.stored), bool)
        marked[unphysical] = True
        return self._selected(replace(chunk, unphysical=marked, evidence=evidence))

    def _certified(self, chunk: Chunk) -> Mask | bool:
        branches, event, metadata = chunk.branches, chunk.layout.event, chunk.metadata
        has_weights = event.weight in branches
        if not self.golden or not chunk.events:
            return True
        ids = read_ids(branches, chunk.layout)
        if metadata.is_simulation(has_weights=has_weights):
            # Simulation has run 1, if any.
            if metadata.isMC is None and not has_weights and ids["run"].max() > 1:
                raise InputError(
                    f"The dataset {chunk.dataset!r} has a cross section, like simulation, but run "
                    "numbers and no weights, like collision data. Set its metadata.isMC."
                )
            return True
        if event.run not in branches or event.luminosityBlock not in branches:
            raise FileError(
                "it has no run and luminosityBlock. Remove --lumi-mask; or, if it is simulation, "
                "set metadata.isMC."
            )
        return self.golden(ids)

    def _selected(self, chunk: Chunk) -> Chunk:
        selections = self.selections_of(chunk.dataset, chunk.metadata)
        if not selections or not chunk.events:
            return chunk
        events: Mask | bool = True
        jets: Mask | bool = True
        for selection in selections:
            own_events, own_jets = selection.masks(chunk)
            events, jets = events & own_events, jets & own_jets
        truth_free = any(isinstance(each, ReadySelection) for each in selections)
        return replace(chunk.keeping(events, jets), truth_free=truth_free)
