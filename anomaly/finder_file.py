"""The finder's JSON file: its schema, its version and its digest."""

import base64
import hashlib
import json
import math
import re
from pathlib import Path
from typing import Any, Self

import numpy as np
from pydantic import Field, model_validator

from .arrays import Mask
from .atomic import replacing
from .bdt import BDT
from .errors import InputError
from .probes import Probe
from .recipe import Recipe
from .schema import Model, read_text
from .statistics import Moments

FORMAT = "anomaly-finder"
VERSION = 1
MAX_BYTES = 500_000_000
DAMAGE_REMEDY = "Restore it from a copy, or train it again."


class Rate(Model):
    """The share of a class's held-out jets that passed, with its 68% interval."""

    rate: float
    low: float
    high: float


class ControlSummary(Model):
    """One class's control sample, and its rate in each segment and in ``total``."""

    jets: int
    held_out: int
    effective_held_out: float
    conditions: dict[str, Moments]
    rates: dict[str, Rate]


class Contents(Model):
    """All that a finder holds. ``fitted`` counts the jets of each class that fitted the BDTs."""

    recipe: Recipe
    fitted: dict[str, int]
    controls: dict[str, ControlSummary]
    table: str
    probes: list[Probe] = Field(min_length=1)
    bdts: list[BDT]

    @model_validator(mode="after")
    def _check_against_recipe(self) -> Self:
        if [bdt.variables for bdt in self.bdts] != [pair.variables for pair in self.recipe.bdts]:
            raise ValueError("the BDTs are not those of the recipe.")
        if len(base64.b64decode(self.table)) != -(-math.prod(self.recipe.table_shape) // 8):
            raise ValueError("the table is not of the recipe's size.")
        return self

    def unpacked_table(self) -> Mask:
        """Return the table that :func:`pack_table` packed."""
        bits = np.frombuffer(base64.b64decode(self.table), np.uint8)
        shape = self.recipe.table_shape
        return np.unpackbits(bits, count=math.prod(shape)).astype(bool).reshape(shape)


def pack_table(table: Mask) -> str:
    """Write a table as base64, one bit a cell."""
    return base64.b64encode(np.packbits(table).tobytes()).decode()


def digest_of(contents: Any) -> str:
    """Hash JSON data, whatever the order of its keys and its white space."""
    text = json.dumps(contents, sort_keys=True, separators=(",", ":"))
    return hashlib.sha256(text.encode()).hexdigest()


def write(contents: Contents, path: Path) -> None:
    """Write a finder's file atomically."""
    data = contents.model_dump(mode="json")
    document = {"format": FORMAT, "version": VERSION, "digest": digest_of(data), **data}
    with replacing(path) as scratch:
        scratch.write_text(json.dumps(document, separators=(",", ":")) + "\n", encoding="utf-8")


def is_finder(path: Path) -> bool:
    """Tell whether a file begins as a finder does, damaged or not."""
    path = path.expanduser()
    if not path.is_file():
        return False
    with path.open("rb") as stream:
        return bool(re.search(rf'"format"\s*:\s*"{FORMAT}"'.encode(), stream.read(200)))


def read(path: Path) -> tuple[Contents, str]:
    """Read and check a finder's file; return its contents and digest."""
    try:
        document = json.loads(read_text(path, MAX_BYTES))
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
    if version != VERSION or digest != digest_of(document):
        raise InputError(f"{path}: damaged or edited: its digest does not match. {DAMAGE_REMEDY}")
    return Contents.parse(document, f"{path}: damaged"), digest
