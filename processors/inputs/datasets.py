"""From what users type to datasets. Files join only where the user gives them one name."""

import os
import re
from collections import defaultdict
from collections.abc import Iterable, Mapping
from contextlib import suppress
from pathlib import Path, PurePosixPath
from typing import Any, NamedTuple, TypeAlias

from anomaly.core.errors import InputError

from ..errors import naming
from .addresses import Address, public
from .documents import read_fileset
from .filesets import Dataset, datasets_in
from .listing import FOLDER_FILESET, list_files, unread_in
from .metadata import Metadata
from .opening import EVENT_SUFFIXES, open_events
from .places import Place, RemotePath, place_of

_FILESET_SUFFIXES = (".json", ".yaml", ".yml")
_FILE_SUFFIXES = (*_FILESET_SUFFIXES, *EVENT_SUFFIXES)
# Coffea refuses these in a dataset's metadata.
_RESERVED = {"dataset", "filename", "treename", "metadata", "entrystart", "entrystop"}
_RESERVED |= {"fileuuid", "numentries", "uuid", "clusters", "preload"}

Input: TypeAlias = str | Place | Mapping[str, Any]


class _Found(NamedTuple):
    """A dataset whose name the user gave, or else that has it from the ``place`` where it lies."""

    name: str
    dataset: Dataset
    place: tuple[str, ...] | None = None


def resolve(inputs: Input | Iterable[Input]) -> dict[str, Dataset]:
    """Read filesets, files, globs, folders and URLs, any of the last four as ``NAME=PATH``."""
    given = [inputs] if isinstance(inputs, str | Place | Mapping) else inputs
    datasets: dict[str, Dataset] = {}
    for name, more in _named_apart([found for each in given for found in _datasets(each)]):
        dataset = datasets.setdefault(name, Dataset(metadata=more.metadata))
        if Metadata.of(name, dataset.metadata) != Metadata.of(name, more.metadata):
            raise InputError(
                f"Two inputs define the dataset {name!r} with different metadata. Rename one."
            )
        dataset.files += more.files
        dataset.filesets += more.filesets
        dataset.notes += more.notes
    if not datasets:
        raise InputError("No input was given. Name a fileset, a file or a folder.")
    return datasets


def classes_of(datasets: Mapping[str, Dataset]) -> dict[str, str]:
    """Return the class of each dataset's jets."""
    return {
        name: Metadata.of(name, each.metadata).class_of(name) for name, each in datasets.items()
    }


def _datasets(given: Input) -> list[_Found]:
    if isinstance(given, Mapping):
        return [_Found(*each) for each in datasets_in(given, Path.cwd(), "The fileset").items()]
    text, name = given.url if isinstance(given, RemotePath) else str(given), None
    if (named := re.fullmatch(r"([^=/:]+)=(.+)", text)) and not os.path.lexists(text):
        name, text = public(named[1]), named[2]
    path = place_of(text)
    if _has_fileset(path):
        return _from_file(path / FOLDER_FILESET, name, whole_folder=True)
    if path.suffix.lower() in _FILESET_SUFFIXES:
        return _from_file(path, name, whole_folder=False)
    files, notes = list_files(text, None, Path.cwd())
    if name:
        return [_Found(name, Dataset(files, notes=notes))]
    found = [_by_stem(file) for file in files]
    found[0].dataset.notes.extend(notes)
    return found


def _has_fileset(folder: Place) -> bool:
    names_files = folder.suffix.lower() in _FILE_SUFFIXES or "*" in str(folder)
    if names_files and isinstance(folder, RemotePath):
        return False
    with suppress(OSError, ValueError):
        return (folder / FOLDER_FILESET).is_file()
    return False


def _by_stem(file: Address) -> _Found:
    path = PurePosixPath(file.name)
    return _Found(path.stem, Dataset([file]), (*path.parts, *filter(None, [file.tree])))


def _from_file(path: Place, name: str | None, *, whole_folder: bool) -> list[_Found]:
    # Not resolved, so that paths start beside a symbolic link, where the user sees it.
    folder = (path.absolute() if isinstance(path, Path) else path).parent
    datasets = datasets_in(read_fileset(path), folder, path)
    first = next(iter(datasets.values()))
    first.filesets.append(path)
    if whole_folder:
        first.notes += unread_in(folder, {f.url for each in datasets.values() for f in each.files})
    if name and len(datasets) > 1:
        raise InputError(f"{path} holds several datasets, so it cannot be named {name!r}.")
    if name:
        first.metadata.pop("label", None)
        return [_Found(name, first)]
    if path.name != FOLDER_FILESET:
        return [_Found(*each) for each in datasets.items()]
    # A skim or a simulation chose these names, not the user.
    place = Path(public(str(folder.resolve() if isinstance(folder, Path) else folder))).parts
    return [_Found(own, dataset, (*place, own)) for own, dataset in datasets.items()]


def _named_apart(found: list[_Found]) -> list[tuple[str, Dataset]]:
    """Where datasets share a name by chance, name each by the end of its path; its class stays."""
    places: defaultdict[str, set[tuple[str, ...] | None]] = defaultdict(set)
    for each in found:
        places[each.name].add(each.place)
    lengths = {name: _telling_length(own) for name, own in places.items() if len(own) > 1}
    named = []
    for name, dataset, place in found:
        if place and name in lengths:
            if not Metadata.of(name, dataset.metadata).label:
                dataset.metadata["label"] = name
            name = "/".join(place[-lengths[name] :])
        named.append((name, dataset))
    return named


def _telling_length(places: set[tuple[str, ...] | None]) -> int:
    """Return how many of their last parts tell some paths apart."""
    paths, length = [place for place in places if place], 2
    while len({path[-length:] for path in paths}) < len(paths):
        length += 1
    return length


def load_fileset(path: str | Path) -> dict[str, Any]:
    """Read a JSON or YAML fileset into the form that coffea's ``Runner`` takes.

    Relative paths start at the fileset. ``~`` and globs are expanded, and where no tree
    is named, it is looked up in the dataset's first such file.
    """
    fileset = {}
    for name, dataset in resolve(Path(path)).items():
        unnamed = next((file for file in dataset.files if file.tree is None), None)
        usual = unnamed and _tree_of(unnamed)
        files = {file.url: file.tree or usual for file in dataset.files}
        if len(files) < len({(file.url, file.tree or usual) for file in dataset.files}):
            raise InputError(
                f"{path}: the dataset {name!r} lists two trees of one file, which coffea's "
                "filesets cannot hold. Give each tree a dataset."
            )
        metadata = {key: each for key, each in dataset.metadata.items() if key not in _RESERVED}
        fileset[name] = {"files": files, "metadata": metadata}
    return fileset


def _tree_of(address: Address) -> str:
    with naming(address.name), open_events(address) as file:
        return file.tree
