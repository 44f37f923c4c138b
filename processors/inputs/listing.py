"""The files that a path, a folder, a glob or a URL stands for."""

import glob
import os
import re
from pathlib import Path
from typing import NamedTuple

import fsspec

from anomaly.core.errors import InputError

from .addresses import Address, is_url, local_path, public
from .opening import EVENT_SUFFIXES
from .places import Place, RemotePath

#: A folder that has this file stands for it.
FOLDER_FILESET = "fileset.json"
RECORD = "run.json"
_NAMES_SHOWN = 5


class Listing(NamedTuple):
    """Files to read, and a note on whatever else lies in a folder that was listed."""

    files: list[Address]
    notes: list[str]


def list_files(text: str, tree: str | None, base: Place) -> Listing:
    """List what ``text`` names, starting at ``base``. A missing file fails when it is opened."""
    text, notes = text.strip(), []
    if with_tree := re.fullmatch(r"(.+\.root(?:\?.*)?):([\w/;]+)", text):
        text, tree = with_tree.groups()
    if is_url(text) or isinstance(base, RemotePath):
        url = (base / text).url if isinstance(base, RemotePath) and not is_url(text) else text
        paths = _remote_glob(url) if "*" in public(url) else [url]
    elif os.path.isdir(path := base / local_path(text)):  # noqa: PTH112
        paths = [str(each) for each in path.iterdir() if _holds_events(each)]
        notes = unread_in(path, set(paths))
    elif re.search(r"[*?[]", text) and not os.path.lexists(path):
        matches = glob.glob(str(local_path(text)), root_dir=base, recursive=True)  # noqa: PTH207
        paths = [str(base / match) for match in matches]
    else:
        paths = [str(path)]
    if not paths:
        raise InputError(
            f"{public(text)}: holds or matches no ROOT or parquet file. Check the path; "
            "FOLDER/**/*.root reaches into subfolders."
        )
    return Listing([Address(each, tree) for each in _tidied(paths)], notes)


def _holds_events(path: Path) -> bool:
    """Take a link that leads nowhere too, so that it is reported as a failed file."""
    named_so = path.suffix.lower() in EVENT_SUFFIXES and not path.name.startswith(".")
    return named_so and not os.path.isdir(path)  # noqa: PTH112


def unread_in(folder: Place, read: set[str]) -> list[str]:
    """Word what lies in a folder besides the files that are ``read`` and our own records."""
    ours = {FOLDER_FILESET, RECORD, ".chunks", *(Path(public(each)).name for each in read)}
    others = sorted({public(each.name) for each in folder.iterdir()} - ours)
    if not others:
        return []
    shown = ", ".join(others[:_NAMES_SHOWN])
    more = f" and {len(others) - _NAMES_SHOWN:,} more" if len(others) > _NAMES_SHOWN else ""
    return [public(f"Not read, in {folder}: {shown}{more}. Name any that hold events as inputs.")]


def _tidied(paths: list[str]) -> list[str]:
    """Resolve the folders, but let a link keep its own name, which names its dataset."""
    local = [os.path.split(path) for path in paths if not is_url(path)]
    real = {folder: os.path.realpath(folder) for folder in {folder for folder, _ in local}}
    return sorted([os.path.join(real[folder], name) for folder, name in local] or paths)  # noqa: PTH118


def _remote_glob(url: str) -> list[str]:
    pattern, mark, query = url.partition("?")
    try:
        return [file.full_name + mark + query for file in fsspec.open_files(pattern)]
    except Exception as error:  # Each protocol has its own.
        cause = Address(url).redacted(str(error))
        raise InputError(f"{public(url)}: cannot be listed ({cause}). Check the address.") from None
