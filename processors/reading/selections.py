"""Users' own choices of events and jets."""

import traceback
from collections.abc import Callable
from contextlib import nullcontext, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self, TypeAlias

import awkward as ak
import numpy as np

from anomaly.core.errors import InputError, suggest
from anomaly.core.typing import Mask

from ..errors import ReadError
from ..inputs.addresses import local_path
from ..inputs.loaded_events import LoadedEvents
from .chunk import Chunk
from .code_digest import code_digest
from .lazy_events import BranchesByName, NeedsNanoEvents
from .tag_and_probe import READY, ReadySelection
from .user_files import beside, explained, run_file

#: Takes the events and their ``[event][jet]`` jets; returns a mask of events or of jets.
Function: TypeAlias = Callable[[ak.Array, ak.Array], Any]


@dataclass(frozen=True)
class UserSelection:
    """A user's function, and the file that it came from. It travels, so workers need no copy."""

    name: str
    function: Function
    digest: str
    path: Path | None = None

    @classmethod
    def of(cls, function: Function) -> Self:
        """Take a function, or any other callable."""
        name = getattr(function, "__qualname__", type(function).__qualname__)
        return cls(name, function, code_digest(function))

    @classmethod
    def load(cls, reference: str) -> Self:
        """Read ``FILE.py:FUNCTION``."""
        path, _, name = reference.rpartition(":")
        if not path:
            raise InputError(
                f"The selection {reference!r} is not FILE.py:FUNCTION, nor a ready one. "
                + suggest(reference, READY)
            )
        functions = {key: each for key, each in run_file(path).items() if callable(each)}
        if name not in functions:
            raise InputError(f"{path} has no function {name!r}. {suggest(name, functions)}")
        function = functions[name]
        return cls(reference, function, code_digest(function), local_path(path).absolute())

    def masks(self, chunk: Chunk) -> tuple[Mask | bool, Mask | bool]:
        """Return the chunk's events and jets that the function keeps."""
        # In the file's order, so that a mask means the same whether made of these or of its own.
        order = chunk.file_order()
        result = self._call(chunk, chunk.by_event(order))
        mask = _as_mask(result)
        if mask is not None and len(mask) == chunk.events:
            if mask.ndim == 1:
                return ak.to_numpy(ak.fill_none(mask, False)).astype(bool), True
            flat = ak.to_numpy(ak.fill_none(ak.flatten(mask), False)).astype(bool)
            counts = ak.to_numpy(ak.fill_none(ak.num(mask), 0))
            if np.array_equal(counts, chunk.jet_counts()):
                return True, flat[np.argsort(order)]
            if chunk.lists_jets_as(counts):
                return True, flat[(np.cumsum(counts) - counts)[chunk.event] + chunk.index]
        returned = getattr(result, "type", type(result).__name__)
        raise InputError(
            f"The selection {self.name} returned {returned!s:.100}. It must return one boolean for "
            "each event, or one for each jet, in the shape of jets.pt."
        )

    def _call(self, chunk: Chunk, jets: ak.Array) -> Any:
        file, span = chunk.source, chunk.source_range
        with beside(self.path) if self.path else nullcontext():
            if not isinstance(file, LoadedEvents):
                # Whatever fails with the stand-in is tried again, for its true error.
                with suppress(NeedsNanoEvents, Exception):
                    stand_in = BranchesByName(file, *span, chunk.about())
                    if (result := self.function(stand_in, jets)) is not stand_in:
                        return result
            events = file.nano_events(*span, chunk.about())
            try:
                return self.function(events, jets)
            except Exception as error:
                if _arose_in_reading(error):
                    raise ReadError.about("it", file.address.redacted(repr(error))) from None
                raise InputError(
                    f"The selection {self.name} raised {file.address.redacted(explained(error))}\n"
                    f"It was given {file.address.name}. Correct it, or select that dataset apart."
                ) from error


def _as_mask(result: Any) -> ak.Array | None:
    """Return booleans by event or by jet as an array, and anything else as None."""
    if not isinstance(result, ak.Array | np.ndarray | list):
        return None
    with suppress(TypeError, ValueError):
        mask = ak.Array(result)
        if not mask.fields and mask.ndim <= 2:
            values = ak.to_numpy(ak.drop_none(ak.ravel(mask)))
            return mask if values.dtype == bool or not values.size else None
    return None


def _arose_in_reading(error: Exception) -> bool:
    """Tell whether an error comes from the events' loading of a branch."""
    frames = traceback.walk_tb(error.__traceback__)
    modules = (frame.f_globals.get("__name__", "") for frame, _ in frames)
    return any(module.startswith("coffea.nanoevents.mapping") for module in modules)


Selection: TypeAlias = UserSelection | ReadySelection


def load_selection(given: Function | str) -> Selection:
    """Take a function, a ready selection's name, or ``FILE.py:FUNCTION``."""
    if not isinstance(given, str):
        return UserSelection.of(given)
    return ReadySelection(given) if given in READY else UserSelection.load(given)
