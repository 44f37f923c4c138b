"""Users' own choices of events and jets: selection functions and luminosity masks."""

import hashlib
import inspect
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any, Self, TypeAlias

import awkward as ak
import cloudpickle

from anomaly.core.errors import InputError, suggest
from anomaly.core.schema import read_text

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
