"""The finder's JSON file: its schema, its version and its digest."""

import base64
import hashlib
import json
import math
import re
import zlib
from pathlib import Path
from typing import Any, Literal, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray
from pydantic import Field, NonNegativeInt

from ..bdt.trees import BDT
from ..core.errors import InputError
from ..core.schema import Model, read_text
from ..core.statistics import Moments
from ..recipes.model import RECIPES, Recipe
from .migration import MIGRATIONS
from .self_test import Probe

FORMAT = "anomaly-finder"
VERSION = 2
MAX_BYTES = 500_000_000
QUANTILES = (0.001, 0.01, 0.05, 0.16, 0.5, 0.84, 0.95, 0.99, 0.999)
DAMAGE_REMEDY = "Restore it from a copy, or train it again."


class Rate(Model):
    """The share of a class's held-out jets that passed, with its 68% interval."""

    rate: float
    low: float
    high: float


class ControlSummary(Model):
    """One class's control sample, the ``ranges`` that it covers, and its measured rates.

    With BDT pairs, ``occupancy`` holds the training half's weight in each cell.
    """

    jets: int
    held_out: int
    effective_held_out: float
    conditions: dict[str, Moments]
    ranges: dict[str, tuple[float, float]] = {}
    rates: dict[str, Rate] = {}
    occupancy: str | None


class Fit(Model):
    """The BDTs, how many ``jets`` of each class fitted them, and their variables' quantiles.

    For a class that had more jets than its sample held, none with a lot beyond its entry in
    ``last_lots`` was fitted on.
    """

    jets: dict[str, int]
    quantiles: dict[str, dict[str, list[float]]]
    last_lots: dict[str, int] = {}
    bdts: list[BDT]


class PackedArray(Model):
    """An array that says its own type and shape."""

    dtype: Literal["<i2", "<i4", "<i8", "<f4", "<f8"]
    shape: tuple[NonNegativeInt, ...]
    data: str

    @classmethod
    def of(cls, array: NDArray[Any]) -> Self:
        """Pack an array."""
        return cls(dtype=array.dtype.str, shape=array.shape, data=pack(array, array.dtype.str))

    def array(self) -> NDArray[Any]:
        """Unpack the array, read-only."""
        return unpack(self.data, self.dtype, self.shape)


class Contents(Model):
    """All that a finder holds. ``table`` and ``p_values`` are written by :func:`pack`.

    ``calibration`` holds, by class, what setting the thresholds for other rates needs.
    """

    recipe: Recipe
    controls: dict[str, ControlSummary]
    table: str
    p_values: str
    calibration: dict[str, dict[str, PackedArray]]
    probes: list[Probe] = Field(min_length=1)
    fit: Fit


def pack(array: NDArray[Any], dtype: str) -> str:
    """Write an array's bytes in C order, compressed by zlib, as base64."""
    return base64.b64encode(zlib.compress(array.astype(dtype).tobytes())).decode()


def unpack(text: str, dtype: str, shape: tuple[int, ...]) -> NDArray[Any]:
    """Return the read-only array that :func:`pack` wrote."""
    size = math.prod(shape) * np.dtype(dtype).itemsize
    try:
        data = zlib.decompressobj().decompress(base64.b64decode(text), size + 1)
        return np.frombuffer(data, dtype).reshape(shape)
    except (ValueError, zlib.error):
        raise ValueError("a table is not of the recipe's size.") from None


def digest_of(contents: Any) -> str:
    """Hash JSON data, whatever the order of its keys and its white space."""
    text = json.dumps(contents, sort_keys=True, separators=(",", ":"))
    return hashlib.sha256(text.encode()).hexdigest()


class Stored(NamedTuple):
    """A finder's file, and the digest that it states."""

    text: str
    digest: str


def stored(contents: Contents) -> Stored:
    """Return the file of some contents."""
    data = contents.model_dump(mode="json")
    digest = digest_of(data)
    document = {"format": FORMAT, "version": VERSION, "digest": digest, **data}
    return Stored(json.dumps(document, separators=(",", ":")) + "\n", digest)


def ready_finder(name: str | Path) -> Path | None:
    """Return the file of the ready finder ``name``, unless the user has a file called so."""
    ready = {path.stem: path for path in RECIPES.glob("*.json")}
    return None if Path(name).is_file() else ready.get(str(name))


def is_finder(path: Path) -> bool:
    """Tell whether a file begins as a finder does, damaged or not."""
    path = path.expanduser()
    if not path.is_file():
        return False
    with path.open("rb") as stream:
        return bool(re.search(rf'"format"\s*:\s*"{FORMAT}"'.encode(), stream.read(200)))


def read(path: Path) -> tuple[Contents, Stored]:
    """Read and check a finder's file."""
    text = read_text(path, MAX_BYTES)
    try:
        document = json.loads(text)
    except (json.JSONDecodeError, RecursionError) as error:
        raise InputError(f"{path}: damaged, or not a finder: {error}. {DAMAGE_REMEDY}") from None
    if not isinstance(document, dict) or document.pop("format", None) != FORMAT:
        raise InputError(f"{path}: not a finder. Give the file that `anomaly train` wrote.")
    version, digest = document.pop("version", None), document.pop("digest", None)
    if isinstance(version, int) and version > VERSION:
        raise InputError(
            f"{path}: written in format version {version}, which is newer than this "
            f"release's {VERSION}. Upgrade anomaly-finder."
        )
    if version not in [*MIGRATIONS, VERSION] or digest != digest_of(document):
        raise InputError(f"{path}: damaged or edited: its digest does not match. {DAMAGE_REMEDY}")
    try:
        for earlier in range(int(version), VERSION):
            document = MIGRATIONS[earlier](document)
    except (KeyError, TypeError, ValueError) as error:
        raise InputError(f"{path}: damaged: {error!r}. {DAMAGE_REMEDY}") from None
    return Contents.parse(document, path), Stored(text, digest)
