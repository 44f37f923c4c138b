"""Users' own choices of events and jets: selection functions and luminosity masks."""

import hashlib
import inspect
import json
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any, Self, TypeAlias

import awkward as ak
import cloudpickle
import numpy as np
from numpy.typing import NDArray
from pydantic import PositiveInt, TypeAdapter, ValidationError

from anomaly.arrays import Mask
from anomaly.errors import InputError, suggest
from anomaly.schema import read_text

from .tag_and_probe import READY, ReadySelection

#: Takes the events and their ``[event][jet]`` jets; returns a mask of events or of jets.
Function: TypeAlias = Callable[[ak.Array, ak.Array], Any]
Selection: TypeAlias = Function | ReadySelection


@dataclass(frozen=True)
class SourceSelection:
    """A function in a user's Python file. It travels as text, so workers need no copy."""

    path: str
    source: str
    name: str

    @classmethod
    def load(cls, reference: str) -> Self:
        """Read ``FILE.py:FUNCTION``."""
        path, _, name = reference.rpartition(":")
        if not path:
            raise InputError(
                f"The selection {reference!r} is not FILE.py:FUNCTION, nor a ready one. "
                + suggest(reference, READY)
            )
        selection = cls(path, read_text(Path(path), max_bytes=10_000_000), name)
        _function(selection)
        return selection

    def __call__(self, events: ak.Array, jets: ak.Array) -> Any:
        """Apply the function."""
        return _function(self)(events, jets)


@cache
def _function(selection: SourceSelection) -> Function:
    names: dict[str, Any] = {"__name__": "selection", "__file__": selection.path}
    try:
        exec(compile(selection.source, selection.path, "exec"), names)
    except Exception as error:
        raise InputError(f"{selection.path} does not run: {error!r}. Mend it.") from None
    functions = {name: each for name, each in names.items() if callable(each)}
    if selection.name not in functions:
        advice = suggest(selection.name, functions)
        raise InputError(f"{selection.path} has no function {selection.name!r}. {advice}")
    return functions[selection.name]


def load_selection(given: Selection | str) -> Selection:
    """Look up a ready selection by its name, or read ``FILE.py:FUNCTION``."""
    if not isinstance(given, str):
        return given
    return ReadySelection(given) if given in READY else SourceSelection.load(given)


def selection_name(selection: Selection) -> str:
    """Name a selection for people."""
    if isinstance(selection, ReadySelection):
        return selection.name
    if isinstance(selection, SourceSelection):
        return f"{selection.path}:{selection.name}"
    return getattr(selection, "__qualname__", type(selection).__qualname__)


def function_digest(selection: Selection) -> str:
    """Hash a user's function, so that work done with an older text of it is not reused."""
    digest = hashlib.sha256(cloudpickle.dumps(selection))
    # A function in a module is serialised by its name alone.
    source = inspect.isfunction(selection) and inspect.getsourcefile(selection)
    if source and Path(source).is_file():
        digest.update(Path(source).read_bytes())
    return digest.hexdigest()


class GoldenBlocks:
    """The certified luminosity blocks of a golden JSON file."""

    def __init__(self, path: str | Path) -> None:
        # Its import compiles a kernel, which takes seconds.
        from coffea.lumi_tools import LumiMask
        from fsspec.implementations.memory import MemoryFileSystem

        schema = TypeAdapter(dict[PositiveInt, list[tuple[PositiveInt, PositiveInt]]])
        try:
            runs = schema.validate_json(read_text(Path(path), max_bytes=100_000_000))
        except ValidationError as error:
            raise InputError(
                f"{path}: not a golden JSON ({error.errors()[0]['msg']}). It must map each run to "
                'ranges of blocks, as in {"316569": [[1, 20], [25, 40]]}.'
            ) from None
        # LumiMask takes only a file, and is right only for ranges in order and apart.
        text = json.dumps({run: _joined(ranges) for run, ranges in sorted(runs.items())}).encode()
        self.digest = hashlib.sha256(text).hexdigest()
        MemoryFileSystem().pipe_file(f"/{self.digest}", text)
        self._mask = LumiMask(f"memory://{self.digest}")

    def __call__(self, runs: NDArray[Any], blocks: NDArray[Any]) -> Mask:
        """Mark the certified events."""
        return np.asarray(self._mask(runs.astype(np.uint32), blocks.astype(np.uint32)))


def _joined(ranges: list[tuple[int, int]]) -> list[list[int]]:
    joined: list[list[int]] = []
    for first, last in sorted(ranges):
        if joined and first <= joined[-1][1]:
            joined[-1][1] = max(last, joined[-1][1])
        else:
            joined.append([first, last])
    return joined
