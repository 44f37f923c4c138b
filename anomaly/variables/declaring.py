"""Short ways to declare the kinds of variable that the extended recipe has many of."""

from typing import Any

from .definitions import Variable

_BINS = 25


def quantity(name: str, meaning: str, definition: str, high: float = 1.25, **more: Any) -> Variable:
    """Declare a variable whose histogram runs from 0 to ``high``."""
    label = name.replace("_", " ")
    return Variable(name, label, 0, high, _BINS, meaning=meaning, definition=definition, **more)


def in_gev(name: str, meaning: str, definition: str, **more: Any) -> Variable:
    """Declare a mass or a momentum."""
    return quantity(name, meaning, definition, high=50, unit="GeV", **more)


def integer(name: str, meaning: str, definition: str, bins: int = _BINS, **more: Any) -> Variable:
    """Declare a count or a charge, with a bin for each value from -1 on."""
    label, low = name.replace("_", " "), -1.5
    return Variable(
        name, label, low, low + bins, bins, meaning=meaning, definition=definition, **more
    )
