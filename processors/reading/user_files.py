"""Running a user's Python file, and pointing into it when it fails."""

import runpy
import sys
import sysconfig
import threading
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import invalidate_caches
from pathlib import Path
from typing import Any

from anomaly.core.errors import InputError

from ..inputs.addresses import local_path, public
from ..version import PACKAGES

_importing = threading.RLock()


@contextmanager
def beside(path: Path) -> Iterator[None]:
    """Let code import the modules that lie beside a file, as they are now.

    They are forgotten afterwards. So the next run sees their changes, and what uses them
    travels to workers with them.
    """
    folder = str(path.parent)
    with _importing:
        known, writes_bytecode = set(sys.modules), sys.dont_write_bytecode
        sys.path.insert(0, folder)
        # Cached bytecode would miss a change of the same size within a second.
        sys.dont_write_bytecode = True
        try:
            yield
        finally:
            sys.path.remove(folder)
            sys.dont_write_bytecode = writes_bytecode
            new = set(sys.modules) - known
            local = {name for name in new if _lies_in(sys.modules[name], path.parent)}
            for name in new:
                if name.partition(".")[0] in local:
                    del sys.modules[name]


def _lies_in(module: Any, folder: Path) -> bool:
    about = getattr(module, "__dict__", {})
    places = [about.get("__file__"), *about.get("__path__", ())]
    return any(place and Path(place).parent == folder for place in places)


def run_file(name: str | Path) -> dict[str, Any]:
    """Run a user's file, and return what it defines."""
    path = local_path(name).absolute()
    if not path.is_file():
        raise InputError(f"{name}: no such file. Check the path.")
    invalidate_caches()
    try:
        with beside(path):
            return runpy.run_path(str(path))
    except (Exception, SystemExit) as error:
        raise InputError(f"{name} does not run: {explained(error)}") from error


def explained(error: BaseException) -> str:
    """Word an exception, with the last line of the user's own code that it passed."""
    libraries = [sysconfig.get_path(name) for name in ("stdlib", "purelib", "platlib")]
    foreign = ("<frozen", *libraries, *map(str, PACKAGES.values()))
    frames = traceback.extract_tb(error.__traceback__)
    own = [frame for frame in frames if not frame.filename.startswith(foreign)]
    where = f" at {own[-1].filename}, line {own[-1].lineno}" if own else ""
    cause = " ".join(public(str(error)).split())
    return f"{type(error).__name__}{where}: {cause:.300}"
