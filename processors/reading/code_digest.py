"""Whether a user's function is certain to give what it gave before.

It is, if its code and every value that it refers to are the same, and it calls nothing that
can look outside. For any other function, stored work is never reused.
"""

import builtins
import dis
import functools
import hashlib
import re
import secrets
import sys
from collections.abc import Iterator
from types import CodeType, FunctionType, ModuleType
from typing import Any

import numpy as np

_PURE_LIBRARIES = ("awkward", "math", "numpy", "operator", "vector")
_PURE_BUILTINS = {
    *[
        "abs",
        "all",
        "any",
        "bool",
        "dict",
        "enumerate",
        "float",
        "int",
        "isinstance",
        "len",
        "list",
        "map",
        "max",
        "min",
        "print",
    ],
    *["range", "reversed", "round", "set", "slice", "sorted", "str", "sum", "tuple", "zip"],
}
# What those libraries, and the events, offer for looking outside.
_IMPURE_NAME = re.compile(
    r"^_|load|from_?(?!iter|numpy|regular)|read|open|random|map$|lib|meta|attrs|now"
)


class _UnknowableError(Exception):
    pass


def code_digest(function: Any) -> str:
    """Hash all that a function's result depends on; if that is unknown, return a new value."""
    digest = hashlib.sha256()
    try:
        for part in _parts(function, set()):
            digest.update(len(part).to_bytes(8) + part)
    except (_UnknowableError, RecursionError):
        return secrets.token_hex()
    return digest.hexdigest()


def _parts(value: Any, seen: set[int]) -> Iterator[bytes]:
    kind = type(value)
    yield kind.__name__.encode()
    if value is None or value is ... or kind in (bool, int, float, complex, str, bytes):
        yield repr(value).encode()
    elif isinstance(value, np.ndarray | np.generic) and not value.dtype.hasobject:
        yield from (repr((value.dtype, value.shape)).encode(), value.tobytes())
    elif kind in (tuple, list, dict):
        yield str(len(value)).encode()
        for each in value.items() if kind is dict else value:
            yield from _parts(each, seen)
    elif kind in (set, frozenset):
        yield from _parts(sorted(value, key=repr), seen)
    elif kind is functools.partial:
        yield from _parts((value.func, value.args, value.keywords), seen)
    elif kind is CodeType:
        yield from _code_parts(value, seen)
    elif name := _library_name(value):
        yield name.encode()
    elif kind is FunctionType:
        yield value.__qualname__.encode()
        if id(value) not in seen:
            seen.add(id(value))
            yield from _parts(_references(value), seen)
    else:
        raise _UnknowableError


def _library_name(value: Any) -> str | None:
    """Name a pure library, or one of its functions, with its version."""
    name = getattr(value, "__name__", None)
    module = name if isinstance(value, ModuleType) else getattr(value, "__module__", None)
    library = str(module).partition(".")[0]
    if library not in _PURE_LIBRARIES or not name or _IMPURE_NAME.search(f"{module}.{name}"):
        return None
    return f"{module}.{name} {getattr(sys.modules[library], '__version__', '')}"


def _code_parts(code: CodeType, seen: set[int]) -> Iterator[bytes]:
    for step in dis.get_instructions(code):
        imports = step.opname == "IMPORT_NAME" and step.argval not in _PURE_LIBRARIES
        attribute = step.opname in ("LOAD_ATTR", "LOAD_METHOD", "IMPORT_FROM")
        if (
            imports
            or step.opname == "STORE_GLOBAL"
            or (attribute and _IMPURE_NAME.search(step.argval))
        ):
            raise _UnknowableError
    yield from _parts((code.co_code, code.co_exceptiontable, code.co_names, code.co_consts), seen)


def _references(function: FunctionType) -> list[Any]:
    """Return a function's code, and the values of its defaults, its closure and its globals."""
    found = [function.__code__, function.__defaults__, function.__kwdefaults__, vars(function)]
    found += [cell.cell_contents for cell in function.__closure__ or ()]
    for name in _global_names(function.__code__):
        if name in function.__globals__:
            found.append(function.__globals__[name])
        elif hasattr(builtins, name) and name not in _PURE_BUILTINS:
            raise _UnknowableError
    return found


def _global_names(code: CodeType) -> Iterator[str]:
    for step in dis.get_instructions(code):
        if step.opname in ("LOAD_GLOBAL", "LOAD_NAME"):
            yield step.argval
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _global_names(constant)
