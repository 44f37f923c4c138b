"""Which code is running."""

import hashlib
from functools import cache
from importlib import metadata
from pathlib import Path

import anomaly

PACKAGES = {"anomaly": Path(anomaly.__file__).parent, "anomaly_processors": Path(__file__).parent}
_LIBRARIES = ("awkward", "coffea", "fastjet", "hist", "numba", "numpy", "uproot")


@cache
def code_version() -> str:
    """Return the release and a hash of the source, which tells checkouts of one release apart."""
    digest = hashlib.sha256()
    for root in PACKAGES.values():
        for path in sorted(root.rglob("*")):
            if path.suffix in (".py", ".toml", ".tcl", ".cmnd"):
                digest.update(path.read_bytes())
    return f"{anomaly.__version__}+{digest.hexdigest()[:12]}"


@cache
def versions() -> dict[str, str]:
    """Return the versions that a result records."""
    return {"anomaly-finder": code_version()} | {
        name: metadata.version(name) for name in _LIBRARIES
    }
