"""Chunks for users' own code: of NanoEvents that they hold, or of a whole file."""

import os
from dataclasses import replace
from pathlib import Path

import awkward as ak

from anomaly.core.errors import InputError
from anomaly.jets.arrays import JetDefinition

from ..errors import FileError, naming
from ..inputs.addresses import Address, public
from ..inputs.listing import list_files
from ..inputs.loaded_events import LoadedEvents
from ..inputs.metadata import Metadata
from ..inputs.opening import open_events, revision
from ..layouts.branches import Branches
from ..layouts.detect import mentioned_branches
from ..layouts.schema import Layout
from .chunk import Chunk
from .reader import Reader
from .survey import Needs, survey
from .surveyed import File
from .weights import WeightSums, event_weights

_FILES_REMEMBERED = 64
_remembered: dict[tuple, File] = {}


def read_events(events: ak.Array, reader: Reader, needs: Needs, *, weighted: bool) -> Chunk:
    """Make a chunk of NanoEvents. Their normalisation matters only if they are ``weighted``."""
    loaded = LoadedEvents(events)
    about = loaded.metadata
    dataset = str(about.get("dataset", "events"))
    metadata = Metadata.of(dataset, about) if weighted else None
    with naming(loaded.address.name):
        file = _understood(loaded, needs, reader.layout, metadata)
        start, stop = about.get("entrystart", 0), about.get("entrystop", loaded.entries)
        chunk = reader.read(
            loaded,
            (0, loaded.entries),
            file,
            needs,
            dataset=dataset,
            metadata=metadata,
            first_entry=start,
        )
        if file.survey.normalisation and stop - start > loaded.entries:
            # The user has cut events away, which were generated all the same.
            with open_events(file.address, mentioned_branches(reader.layout)) as opened:
                weights = event_weights(Branches.of_file(opened, start, stop), chunk.layout, start)
            part = file.survey.normalisation.part(WeightSums.of(weights))
            return replace(
                chunk, generated_sumw=part.generated_sumw, generated_events=part.generated_events
            )
    return chunk


def _understood(
    loaded: LoadedEvents, needs: Needs, layout: Layout | None, metadata: Metadata | None
) -> File:
    """Survey the events' file, once for all of its chunks; or, with none at hand, the events."""
    address = loaded.source
    if address is None or not (address.is_remote or os.path.exists(address.url)):  # noqa: PTH110
        return File(loaded.address, survey(loaded, needs, layout, metadata))
    written = revision(address)
    key = address, written, needs, layout and layout.model_dump_json(), metadata
    if written and (known := _remembered.get(key)):
        return known
    with open_events(address, mentioned_branches(layout)) as opened:
        file = File(address, survey(opened, needs, layout, metadata), written)
    if len(_remembered) >= _FILES_REMEMBERED:
        _remembered.clear()
    _remembered[key] = file
    return file


def checked_chunk(
    events: ak.Array | str | Path,
    definition: JetDefinition | None,
    layout: str | Path | None,
    *,
    any_kind: bool = False,
) -> Chunk:
    """Read NanoEvents or a whole file, and refuse jets that are wrong or of another kind."""
    reader, needs = Reader.from_options({"layout": layout}), Needs(definition)
    if isinstance(events, str | Path):
        chunk = read_file(_only_file(events), reader, needs)
    elif isinstance(events, ak.Array):
        chunk = read_events(events, reader, needs, weighted=False)
    else:
        raise InputError(
            f"Expected NanoEvents or a file's path, not {type(events).__name__}. For a fileset, "
            "call anomaly_processors.score(finder, inputs)."
        )
    with naming(chunk.file.name):
        chunk.file.check_sanity(chunk.evidence)
        # Another detector is for the finder to refuse, or to extrapolate to.
        wanted = definition and definition.model_copy(
            update={"detector": chunk.definition.detector}
        )
        if wanted and not any_kind and (fault := wanted.conflict(chunk.definition)):
            raise FileError(f"{fault}. Use a finder or a definition for jets of its kind.")
    return chunk


def read_file(address: Address, reader: Reader, needs: Needs, most: int | None = None) -> Chunk:
    """Read a file's events, or its first few, as one chunk."""
    with naming(address.name), open_events(address, mentioned_branches(reader.layout)) as opened:
        file = File(address, survey(opened, needs, reader.layout, None))
        return reader.read(opened, (0, min(most or opened.entries, opened.entries)), file, needs)


def _only_file(path: str | Path) -> Address:
    first, *others = list_files(str(path), None, Path.cwd()).files
    if others or first.name.lower().endswith((".json", ".yaml", ".yml")):
        raise InputError(
            f"{public(str(path))} is not one file of events. For "
            "several, call anomaly_processors.score(finder, inputs)."
        )
    return first


def read_jets(
    events: ak.Array | str | Path,
    definition: JetDefinition | None = None,
    layout: str | Path | None = None,
) -> ak.Array:
    """Return the ``[event][jet]`` jets that pass the cuts, as ``Finder.score`` takes them.

    They come hardest first. ``index`` is each one's place in the file's own list of jets, or -1
    if it was clustered here. To mask the file's own collection, use :func:`tag`.

    Args:
        events: NanoEvents in any layout, under any schema; or the path of a file.
        definition: The jets that are wanted, such as ``finder.recipe.jets``.
        layout: A preset's name or a TOML mapping. By default, the branches decide.
    """
    return checked_chunk(events, definition, layout).by_event()
