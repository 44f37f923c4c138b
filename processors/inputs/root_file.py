"""TTrees and RNTuples, through uproot."""

import math
from collections.abc import Collection
from contextlib import ExitStack
from typing import Any

import awkward as ak
import uproot

from ..errors import FileError
from .addresses import Address
from .branch_names import canonical
from .event_file import EventFile, Generated
from .ttree_pruning import pruned_tree

_USUAL_TREES = ("Events", "Delphes")
_TREE_CLASSES = ("TTree", "ROOT::RNTuple")
_USUAL_COMPRESSION = 3


class RootFile(EventFile):
    """A ROOT file's tree. It opens fastest for the branches that are ``expected`` to be read."""

    def __init__(self, address: Address, resources: ExitStack, expected: Collection[str]) -> None:
        super().__init__(address, resources)
        self._unpruned: Any = None
        with self.reading():
            self._open(expected)

    def _directory(self) -> Any:
        local = {"handler": uproot.MultithreadedFileSource, "use_threads": False}
        options = {} if self.address.is_remote else local
        # The array cache would keep each chunk long after its end.
        return self._resources.enter_context(
            uproot.open({self.address.url: None}, array_cache=None, **options)
        )

    def _open(self, expected: Collection[str]) -> None:
        self._file = self._directory()
        header = self._file.file
        if header.source.num_bytes < header.fEND:
            raise FileError(
                f"it is cut short, at {header.source.num_bytes:,} of {header.fEND:,} bytes. "
                "Copy or produce it again."
            )
        name = _find_tree(self._file, self.address.tree)
        self._tree, self._skipped = pruned_tree(self._file, name, expected)
        is_ttree = isinstance(self._tree, uproot.TTree)
        self.format = "TTree" if is_ttree else "RNTuple"
        self.tree = name.strip("/")
        self.title = self._tree.title if is_ttree else self._tree.description
        self.entries = self._tree.num_entries
        # An RNTuple's keys() takes time that grows with the square of its fields.
        keys = self._tree.keys() if is_ttree else [field.path for field in self._tree.all_fields]
        self.branches = {canonical(key): key for key in [*keys, *self._skipped] if key}
        # ROOT writes zeros when it is asked for a reproducible file.
        self.uuid = str(header.uuid) if any(header.uuid.bytes[1:]) else None

    def _branches(self, names: Collection[str]) -> dict[str, Any]:
        if any(self.branches[name] in self._skipped for name in names):
            wanted = {*names, *map(canonical, self._tree.keys())}
            self._tree, self._skipped = pruned_tree(self._directory(), self.tree, wanted)
        return {name: self._tree[self.branches[name]] for name in names}

    def size_of(self, names: Collection[str]) -> int:
        """Return about how many bytes some branches take in memory."""
        if self.format == "TTree":
            return sum(branch.uncompressed_bytes for branch in self._branches(names).values())
        return int(self._file.file.fEND) * _USUAL_COMPRESSION

    def arrays(self, names: Collection[str], start: int, stop: int) -> dict[str, ak.Array]:
        """Read a range of entries of some branches, by their canonical names."""
        span = {"entry_start": start, "entry_stop": stop, "array_cache": None}
        with self.reading():
            branches = self._branches(names)
            if self.format != "TTree" or len(branches) < 2:
                return {name: branch.array(**span) for name, branch in branches.items()}
            # In one call, which is one request to a server.
            wanted = {id(branch) for branch in branches.values()}
            found = self._tree.arrays(filter_branch=lambda b: id(b) in wanted, how=dict, **span)
            return {name: found[branch.name] for name, branch in branches.items()}

    def generated(self) -> Generated:
        """Add up the ``Runs`` tree, as NanoAOD has it."""
        with self.reading("Runs"):
            if "Runs" not in self._file:
                return Generated()
            runs = self._file["Runs"]
            # Some NanoAOD versions end the names with an underscore.
            stored = {key.rstrip("_"): key for key in runs.keys()}  # noqa: SIM118
            sumw, events = (
                runs[stored[name]].array().to_list() if name in stored else None
                for name in ("genEventSumw", "genEventCount")
            )
            return Generated(
                None if sumw is None else math.fsum(sumw), None if events is None else sum(events)
            )

    def nano_events(self, start: int, stop: int, metadata: dict[str, Any]) -> ak.Array:
        """Return a range of entries as coffea's NanoEvents, under ``BaseSchema``."""
        from coffea.nanoevents import BaseSchema, NanoEventsFactory

        with self.reading():
            if self._unpruned is None:
                self._unpruned = self._directory()
            return NanoEventsFactory.from_root(
                self._unpruned,
                treepath=self.tree,
                entry_start=start,
                entry_stop=stop,
                schemaclass=BaseSchema,
                metadata=metadata,
            ).events()


def _find_tree(file: Any, name: str | None) -> str:
    if name is not None and name in file and file.classname_of(name) in _TREE_CLASSES:
        latest = f";{file.key(name.partition(';')[0]).fCycle}"
        return name.removesuffix(latest)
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
