"""From what users type to datasets of files."""

import glob
import json
import os
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TypeAlias

import fsspec
import yaml

from anomaly.core.errors import InputError, suggest
from anomaly.core.schema import read_text

from ..errors import FileError
from .headers import PARQUET_SUFFIXES, open_table
from .metadata import Metadata

FOLDER_FILESET = "fileset.json"
_FILESET_SUFFIXES = (".json", ".yaml", ".yml")
_MAX_BYTES = 500_000_000
# Coffea refuses these in a dataset's metadata.
_RESERVED = {"dataset", "filename", "treename", "metadata", "entrystart", "entrystop"}
_RESERVED |= {"fileuuid", "numentries", "uuid", "clusters", "preload"}

Input: TypeAlias = str | Path | Mapping[str, Any]


@dataclass
class Dataset:
    """Files, each with its tree's name if one was given, and the user's metadata."""

    files: list[tuple[str, str | None]] = field(default_factory=list)
    metadata: dict[str, Any] = field(default_factory=dict)


def resolve(inputs: Input | Iterable[Input]) -> dict[str, Dataset]:
    """Read filesets, files, globs, folders and URLs, any of the last four as ``NAME=PATH``."""
    datasets: dict[str, Dataset] = {}
    for each in [inputs] if isinstance(inputs, str | Path | Mapping) else inputs:
        for name, dataset in _datasets(each):
            known = datasets.setdefault(name, Dataset([], dataset.metadata))
            if Metadata.of(name, known.metadata) != Metadata.of(name, dataset.metadata):
                raise InputError(
                    f"Two inputs define the dataset {name!r} with different metadata. Rename one."
                )
            known.files += dataset.files
    if not datasets:
        raise InputError("No input was given. Name a fileset, a file or a folder.")
    return datasets


def load_fileset(path: str | Path) -> dict[str, Any]:
    """Read a JSON or YAML fileset into the form that coffea's ``Runner`` takes.

    Relative paths start at the fileset. ``~`` and globs are expanded, and where no tree
    is named, it is looked up in the dataset's first such file.
    """
    fileset = {}
    for name, dataset in resolve(Path(path)).items():
        unnamed = next((file for file, tree in dataset.files if tree is None), None)
        usual = unnamed and _tree_of(unnamed)
        fileset[name] = {
            "files": {file: tree or usual for file, tree in dataset.files},
            "metadata": {k: v for k, v in dataset.metadata.items() if k not in _RESERVED},
        }
    return fileset


def _tree_of(path: str) -> str:
    try:
        with open_table(path, None) as table:
            return table.tree
    except FileError as error:
        raise InputError(f"{path}: {error}") from None


def _datasets(given: Input) -> list[tuple[str, Dataset]]:
    if isinstance(given, Mapping):
        return _from_fileset(given, Path.cwd(), "The fileset")
    text, name = str(given), None
    if (named := re.fullmatch(r"([^=/:]+)=(.+)", text)) and not Path(text).exists():
        name, text = named.groups()
    path = Path(text).expanduser()
    if (path / FOLDER_FILESET).is_file():
        path /= FOLDER_FILESET
    if "://" not in text and path.suffix.lower() in _FILESET_SUFFIXES:
        # Not resolved, so that paths start beside a symbolic link, where the user sees it.
        found = _from_fileset(_parse(path), path.absolute().parent, path)
        if name and len(found) > 1:
            raise InputError(f"{path} holds several datasets, so it cannot be named {name!r}.")
        if name:
            found[0][1].metadata.pop("label", None)
        return [(name or own_name, dataset) for own_name, dataset in found]
    files = _expand(text, None, Path.cwd())
    return [(name or Path(file.partition("?")[0]).stem, Dataset([(file, t)])) for file, t in files]


def _no_repeats(pairs: list[tuple[Any, Any]]) -> dict[Any, Any]:
    """Build a mapping. Parsers keep the last of a repeated key, which would lose a dataset."""
    mapping: dict[Any, Any] = {}
    for key, value in pairs:
        if key in mapping and mapping[key] != value:
            raise ValueError(f"the key {key!r} appears twice")
        mapping[key] = value
    return mapping


class _Loader(yaml.SafeLoader):
    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Any, Any]:
        own = [pair for pair in node.value if not pair[0].tag.endswith(":merge")]
        _no_repeats([(str(key.value), self.construct_object(value, True)) for key, value in own])
        return super().construct_mapping(node, deep)


def _parse(path: Path) -> Any:
    text = read_text(path, _MAX_BYTES)
    try:
        if path.suffix.lower() == ".json":
            return json.loads(text, object_pairs_hook=_no_repeats)
        return yaml.load(text, _Loader)
    except (ValueError, RecursionError, yaml.YAMLError) as error:
        cause = " ".join(str(error).split())
        raise InputError(f"{path}: not a valid fileset: {cause}. Mend that place.") from None


def _from_fileset(fileset: Any, base: Path, source: object) -> list[tuple[str, Dataset]]:
    if not isinstance(fileset, Mapping) or not fileset or "digest" in fileset:
        raise InputError(
            f"{source}: not a fileset. It must map each dataset's name to its files, as in "
            '{"qcd": {"files": ["qcd.root"]}}.'
        )
    return [
        (str(name), _dataset(entry, base, f"{source}: the dataset {name!r}"))
        for name, entry in fileset.items()
    ]


def _dataset(entry: Any, base: Path, where: str) -> Dataset:
    if not isinstance(entry, Mapping):
        entry = {"files": entry}
    for key in map(str, entry):
        # Other tools' keys are no fault, but a misspelt one of ours would be lost unseen.
        known = ["files", "metadata", "treename"]
        if key not in known and (advice := suggest(key, known)).startswith("Did"):
            raise InputError(f"{where} has the unknown key {key!r}. {advice}")
        if key.lower() in ("label", "xsec", "sumw"):
            raise InputError(f"{where} has {key!r} beside its files. Move it into its metadata.")
    files, metadata = entry.get("files"), entry.get("metadata") or {}
    files = [files] if isinstance(files, str | Path) else files
    if not files or not isinstance(files, list | tuple | Mapping):
        raise InputError(f'{where} lists no files. Give it "files", as a list or a map to trees.')
    if not isinstance(metadata, Mapping):
        raise InputError(f'{where} has metadata that is not a map, such as {{"label": "qcd"}}.')

    dataset = Dataset([], dict(metadata))
    for file, tree in files.items() if isinstance(files, Mapping) else ((f, None) for f in files):
        name = tree.get("object_path") if isinstance(tree, Mapping) else tree
        name = name or entry.get("treename")
        if not isinstance(file, str | Path) or not isinstance(name, str | None):
            raise InputError(f"{where} lists {file!r}: {tree!r}. Paths and trees must be text.")
        dataset.files += _expand(str(file), name, base)
    return dataset


def _expand(text: str, tree: str | None, base: Path) -> list[tuple[str, str | None]]:
    """List the files that a path, folder or glob stands for. A missing file fails later."""
    text = text.strip()
    if with_tree := re.fullmatch(r"(.+\.root):([\w/;]+)", text):
        text, tree = with_tree.groups()
    if "://" in text:
        paths = _remote_glob(text) if "*" in text else [text]
    elif (path := base / Path(text).expanduser()).is_dir():
        suffixes = (".root", *PARQUET_SUFFIXES)
        paths = [str(p) for p in path.glob("[!.]*") if p.suffix.lower() in suffixes and p.is_file()]
    elif re.search(r"[*?[]", text) and not path.exists():
        matches = glob.glob(os.path.expanduser(text), root_dir=base, recursive=True)  # noqa: PTH111, PTH207
        paths = [str(base / match) for match in matches]
    else:
        paths = [str(path)]
    if not paths:
        raise InputError(f"{text}: holds or matches no ROOT or parquet file. Check the path.")
    return [(path if "://" in path else _tidy(Path(path)), tree) for path in sorted(paths)]


def _tidy(path: Path) -> str:
    # A link keeps its own name, which is the name of a bare file's dataset.
    return str(path.parent.resolve() / path.name)


def _remote_glob(url: str) -> list[str]:
    try:
        return [file.full_name for file in fsspec.open_files(url)]
    except (OSError, ValueError, ImportError) as error:
        raise InputError(f"{url}: cannot be listed ({error}). Check the address.") from None
