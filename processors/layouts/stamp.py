"""What a native file says of itself, in its tree's title."""

import json
from typing import Any, NamedTuple

from anomaly.core.schema import Model
from anomaly.jets.arrays import JetDefinition

from ..errors import FileError

NATIVE_VERSION = 2
_PREFIX = "anomaly-finder "
_TOWERS_OF_VERSION_1 = {
    "paper": {"ecal_tower": (0.087, 0.087), "hcal_tower": (0.087, 0.087)},
    "cms": {"ecal_tower": (0.0174, 0.0174), "hcal_tower": (0.087, 0.087)},
}


class Ancestor(NamedTuple):
    """A range of entries of the file with this ``fingerprint``."""

    fingerprint: str
    start: int
    stop: int


class Stamp(Model):
    """A native file's jets, its ``source``, and what it was skimmed from, oldest first."""

    version: int = NATIVE_VERSION
    jets: JetDefinition
    source: dict[str, Any] = {}
    ancestors: tuple[Ancestor, ...] = ()

    def title(self) -> str:
        """Write the stamp as a title."""
        return _PREFIX + self.model_dump_json()


def read_stamp(title: str) -> Stamp | None:
    """Return the stamp in a tree's title, if it has one."""
    if not title.startswith(_PREFIX + "{"):
        return None
    try:
        data = json.loads(title.removeprefix(_PREFIX))
        if data["version"] == 1 and (name := data["source"].get("detector")):
            data["jets"]["detector"] = {"name": name, **_TOWERS_OF_VERSION_1[name]}
        stamp = None if data["version"] > NATIVE_VERSION else Stamp.parse(data, "title")
    except (ValueError, KeyError, TypeError, AttributeError, RecursionError) as error:
        raise FileError(f"its metadata is damaged ({error}). Make it again.") from None
    if stamp is None:
        raise FileError("it was written by a newer release. Upgrade anomaly-finder.")
    return stamp
