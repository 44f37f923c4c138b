"""Coffea's filesets. Whatever one says is honoured or refused."""

import itertools
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from anomaly.core.errors import InputError, suggest

from .addresses import Address, public
from .listing import list_files
from .places import Place

_DATASET_KEYS = ("files", "metadata", "treename")
_FILE_KEYS = ("object_path", "steps")
# What coffea notes about files, and which changes nothing about the events to read.
_DESCRIPTIVE_KEYS = ("form", "compressed_form", "format", "did", "preload", "uuid", "num_entries")


@dataclass
class Dataset:
    """Files with the user's metadata, the ``filesets`` that listed them, and ``notes`` on that."""

    files: list[Address] = field(default_factory=list)
    metadata: dict[str, Any] = field(default_factory=dict)
    filesets: list[Place] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


def datasets_in(fileset: Any, base: Place, source: object) -> dict[str, Dataset]:
    """Read a fileset's data, in which relative paths start at ``base``."""
    if not isinstance(fileset, Mapping) or not fileset or "digest" in fileset:
        raise InputError(
            f"{source}: not a fileset. It must map each dataset's name to its files, as in "
            '{"qcd": {"files": ["qcd.root"]}}.'
        )
    datasets = {
        public(str(name)): _dataset(entry, base, f"{source}: the dataset {public(str(name))!r}")
        for name, entry in fileset.items()
    }
    if len(datasets) < len(fileset):
        raise InputError(f"{source}: two datasets have one name when written as text. Rename one.")
    return datasets


def _dataset(entry: Any, base: Place, where: str) -> Dataset:
    if isinstance(entry, Dataset):
        return replace(entry, metadata=dict(entry.metadata))
    if not isinstance(entry, Mapping):
        entry = {"files": entry}
    for key in map(str, entry):
        if key.lower() in ("label", "xsec", "sumw", "ismc"):
            raise InputError(f"{where} has {key!r} beside its files. Move it into its metadata.")
    _check_keys(entry, _DATASET_KEYS, where)
    files, metadata = entry.get("files"), entry.get("metadata") or {}
    files = [files] if isinstance(files, str | Path) else files
    if not files or not isinstance(files, list | tuple | Mapping):
        raise InputError(f'{where} lists no files. Give it "files", as a list or a map to trees.')
    if not isinstance(metadata, Mapping):
        raise InputError(f'{where} has metadata that is not a map, such as {{"label": "qcd"}}.')

    dataset = Dataset(metadata=dict(metadata))
    for file, tree in files.items() if isinstance(files, Mapping) else ((f, None) for f in files):
        if isinstance(tree, Mapping):
            _check_file_entry(tree, f"{where}, at {public(str(file))},")
            tree = tree.get("object_path")
        tree = tree or entry.get("treename")
        if not isinstance(file, str | Path) or not isinstance(tree, str | None):
            listed = public(f"{file!r}: {tree!r}")
            raise InputError(f"{where} lists {listed:.200}. Paths and trees must be text.")
        listing = list_files(str(file), tree, base)
        dataset.files += listing.files
        dataset.notes += listing.notes
    return dataset


def _check_keys(entry: Mapping[Any, Any], known: Collection[str], where: str) -> None:
    for key, value in entry.items():
        says_nothing = value is None or value is False or value == {}
        if key not in known and key not in _DESCRIPTIVE_KEYS and not says_nothing:
            raise InputError(
                f"{where} has the key {public(str(key))!r}, which would not be honoured. "
                f"{suggest(str(key), known)} Notes of your own belong in the metadata."
            )


def _check_file_entry(entry: Mapping[Any, Any], where: str) -> None:
    _check_keys(entry, _FILE_KEYS, where)
    if entry.get("steps") is not None and not _cover(entry["steps"], entry.get("num_entries")):
        raise InputError(
            f"{where} has steps that do not run from 0 to its num_entries, but files are read "
            "whole. Remove the steps; to leave events out, give a selection."
        )


def _cover(steps: Any, entries: Any) -> bool:
    """Tell whether ranges of entries follow each other from the first to the last."""
    try:
        ranges = [(0, 0), *map(tuple, steps), (entries, entries)]
        return all(stop == start for (_, stop), (start, _) in itertools.pairwise(ranges))
    except (TypeError, ValueError):
        return False
