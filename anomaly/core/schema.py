"""The base of every model that is read from a file."""

import os
import re
import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Self

import pydantic

from .errors import InputError, suggest

_DEEP_KEY = re.compile(r"(?:\.[^.=,\n]*+){100}")


class Model(pydantic.BaseModel):
    """A frozen record that rejects unknown keys and non-finite numbers."""

    model_config = pydantic.ConfigDict(
        frozen=True, allow_inf_nan=False, arbitrary_types_allowed=True, defer_build=True
    )

    @pydantic.model_validator(mode="before")
    @classmethod
    def _reject_unknown_keys(cls, data: Any) -> Any:
        for key in data if isinstance(data, dict) else ():
            if key not in cls.model_fields and key not in (
                f.alias for f in cls.model_fields.values()
            ):
                raise ValueError(f"unknown key {key!r}. {suggest(key, cls.model_fields)}")
        return data

    @classmethod
    def parse(cls, data: Any, source: object) -> Self:
        """Validate ``data``, or raise an :class:`InputError` that names its ``source``."""
        try:
            return cls.model_validate(data)
        except pydantic.ValidationError as error:
            fault = error.errors()[0]
            cause = fault["msg"].removeprefix("Value error, ")
            if fault["type"] not in ("value_error", "missing"):
                cause += f", not {fault['input']!r:.60}."
            key = ".".join(map(str, fault["loc"]))
            raise InputError(f"{source}: {key + ': ' if key else ''}{cause}") from None


def read_text(path: Path, max_bytes: int) -> str:
    """Read a user's UTF-8 file."""
    path = Path(os.path.expanduser(path))  # noqa: PTH111 - pathlib raises on an unknown user.
    try:
        if path.stat().st_size > max_bytes:
            raise InputError(f"{path}: over the limit of {max_bytes:,} bytes. Check the path.")
        return path.read_text(encoding="utf-8-sig")
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}. Check the path.") from None
    except UnicodeDecodeError:
        raise InputError(f"{path}: not UTF-8 text. Check the path, or save it as UTF-8.") from None


def read_toml(path: Path) -> dict[str, Any]:
    """Read a user's TOML file."""
    text = read_text(path, max_bytes=1_000_000)
    try:
        # The parser's memory grows with the square of a dotted key's length.
        if not _DEEP_KEY.search(text):
            return tomllib.loads(text)
    except tomllib.TOMLDecodeError as error:
        raise InputError(f"{path}: not valid TOML: {error}. Correct that line.") from None
    except RecursionError:
        pass
    raise InputError(f"{path}: it is nested too deeply for a config. Check the path.")


def read_extending(path: Path, built_in: Mapping[str, Path], what: str) -> dict[str, Any]:
    """Read a TOML file, laid over the ``built_in`` one that its key ``extends`` names."""
    data = read_toml(path)
    if "extends" not in data:
        return data
    base = built_in_path(str(data.pop("extends")), built_in, what)
    return overlay(read_extending(base, built_in, what), data)


def built_in_path(name: str, built_in: Mapping[str, Path], what: str) -> Path:
    """Return the file of a built-in recipe or layout."""
    if name not in built_in:
        raise InputError(f"Unknown {what} {name!r}. {suggest(name, built_in)}")
    return built_in[name]


def overlay(base: dict[str, Any], changes: dict[str, Any]) -> dict[str, Any]:
    """Merge tables key by key; any other value, a list too, replaces the old one."""
    merged = dict(base)
    for key, value in changes.items():
        old = base.get(key)
        both_tables = isinstance(old, dict) and isinstance(value, dict)
        merged[key] = overlay(base[key], value) if both_tables else value
    return merged
