"""The error that a user can mend, and help in wording it."""

import difflib
from collections.abc import Iterable


class InputError(ValueError):
    """Bad input or usage. The message names the cause and the remedy."""


class MissingInputError(InputError):
    """Jets lack an optional input that a finder was trained with."""


def suggest(unknown: str, known: Iterable[str]) -> str:
    """Return a sentence that offers the nearest known name, or else all of them."""
    names = {name.lower(): name for name in known}
    nearest = difflib.get_close_matches(unknown.lower(), names, n=1)
    if nearest:
        return f"Did you mean {names[nearest[0]]!r}?"
    return f"Choose from: {', '.join(names.values())}."
