"""The ways in which this package compiles a function."""

import hashlib
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
from numba.extending import overload, register_jitable

Function = TypeVar("Function", bound=Callable[..., Any])

# Numba checks a cached kernel against its own file only, not those of its callees.
_SOURCE_DIGEST = hashlib.sha256(
    b"".join(path.read_bytes() for path in sorted(Path(__file__).parent.glob("*.py")))
).hexdigest()[:12]
_INLINE = {"error_model": "numpy", "forceinline": True, "_nrt": False}
_cache_folders: set[Path] = set()


def compiled_files() -> list[Path]:
    """Return the files in which numba has cached this version of the kernels."""
    return [path for folder in _cache_folders for path in folder.glob(f"*_{_SOURCE_DIGEST}-*.nb?")]


def kernel(function: Function) -> Function:
    """Compile an entry point: it releases the GIL and is cached on disk."""
    function.__qualname__ += f"_{_SOURCE_DIGEST}"
    compiled = numba.njit(nogil=True, error_model="numpy")(function)
    # This fails if neither the install nor the user's cache is writable, as in some batch jobs.
    with suppress(RuntimeError):
        compiled.enable_caching()
        _cache_folders.add(Path(compiled.stats.cache_path))
    return cast(Function, compiled)


def inline(function: Function) -> Function:
    """Compile a part of a kernel, which Python cannot call and which allocates nothing."""
    compiled = numba.njit(no_cpython_wrapper=True, no_cfunc_wrapper=True, **_INLINE)(function)
    return cast(Function, compiled)


def formula(function: Function) -> Function:
    """Let kernels inline a function that stays plain Python for everything else."""
    return cast(Function, register_jitable(**_INLINE)(function))


def by_types(choose: Callable[..., Callable[..., Any]]) -> Callable[..., Any]:
    """Inline whichever function ``choose`` returns when it is given the arguments' types."""
    overload(choose, jit_options=_INLINE, strict=False)(choose)
    return choose
