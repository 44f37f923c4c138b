"""What a ROOT or parquet file holds, from its header alone."""

import hashlib
import os
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import fsspec
import uproot

from ..errors import FileError, ReadError
from .branch_names import canonical
from .ttree_pruning import Pruning

PARQUET_SUFFIXES = (".parquet", ".parq", ".pq")
_USUAL_TREES = ("Events", "Delphes")
_TREE_CLASSES = ("TTree", "ROOT::RNTuple")
_FINGERPRINT_BYTES = 1 << 16


@dataclass(frozen=True)
class Table:
    """An open file's events.

    Copies of a file share its ``uuid``; ``identity`` also changes when it is written to.
    ``branches`` maps canonical names to stored ones, and ``size_of`` gives the bytes
    that some of those take in memory.
    """

    format: str
    tree: str
    title: str
    entries: int
    uuid: str
    identity: str
    branches: dict[str, str]
    size_of: Callable[[list[str]], int]


@contextmanager
def open_table(path: str, tree: str | None, sized: Collection[str] = ()) -> Iterator[Table]:
    """Open a file. With no ``tree``, take Events, Delphes or the only one.

    The table's ``size_of`` knows only the branches that are to be ``sized``.
    """
    if "://" not in path and not os.path.exists(path):  # noqa: PTH110
        raise FileError("no such file. Check the path; in a fileset, it starts at the fileset.")
    try:
        if path.lower().endswith(PARQUET_SUFFIXES):
            with fsspec.open(path, "rb", expand=False) as stream:
                yield _parquet_table(stream)
        else:
            with uproot.open({path: None}) as file:
                yield _root_table(file, tree, sized)
    except FileError:
        raise
    except Exception as error:  # Each format and protocol has its own.
        raise ReadError.from_cause(error) from error


def _find_tree(file: Any, name: str | None) -> str:
    if name is not None and name in file and file.classname_of(name) in _TREE_CLASSES:
        return name
    trees = [key for key, kind in file.classnames(cycle=False).items() if kind in _TREE_CLASSES]
    if not trees:
        raise FileError(
            "it holds no tree of events, as after a crashed or aborted run. Produce it again."
        )
    usual = [tree for tree in _USUAL_TREES if tree in trees] or trees
    if name is None and len(usual) == 1:
        return str(usual[0])
    fault = f"it has no tree {name!r}" if name else "it holds several trees"
    raise FileError(f"{fault}. Name one of {', '.join(trees)}, as in FILE.root:{trees[0]}.")


def _root_table(file: Any, name: str | None, sized: Collection[str]) -> Table:
    name = _find_tree(file, name)
    file.file.custom_classes = pruning = Pruning([name], sized)
    tree, header = file[name], file.file
    if header.source.num_bytes < header.fEND:
        raise FileError(
            f"it is cut short, at {header.source.num_bytes:,} of {header.fEND:,} bytes. "
            "Copy or produce it again."
        )
    is_ttree = isinstance(tree, uproot.TTree)

    def size_of(names: list[str]) -> int:
        if is_ttree:
            return sum(tree[each].uncompressed_bytes for each in names)
        return int(header.fEND) * 3

    return Table(
        format="TTree" if is_ttree else "RNTuple",
        tree=name,
        title=tree.title if is_ttree else tree.description,
        entries=tree.num_entries,
        uuid=f"{header.uuid}/{tree.name}",
        identity=f"{header.uuid}/{tree.object_path}/{header.fEND}/{tree.num_entries}",
        branches={canonical(key): key for key in [*tree.keys(), *sorted(pruning.skipped)]},
        size_of=size_of,
    )


def _parquet_table(stream: Any) -> Table:
    import pyarrow.parquet

    file = pyarrow.parquet.ParquetFile(stream)
    about = file.metadata
    # Parquet has no UUID. The footer holds each column's size and range of values.
    size = stream.seek(0, os.SEEK_END)
    stream.seek(0)
    digest = hashlib.sha256(stream.read(_FINGERPRINT_BYTES))
    stream.seek(max(size - about.serialized_size - _FINGERPRINT_BYTES, 0))
    digest.update(stream.read())
    return Table(
        format="parquet",
        tree="Events",
        title="",
        entries=about.num_rows,
        uuid=digest.hexdigest(),
        identity=digest.hexdigest(),
        branches={canonical(name): name for name in file.schema_arrow.names},
        size_of=lambda _: sum(
            about.row_group(group).total_byte_size for group in range(about.num_row_groups)
        ),
    )
