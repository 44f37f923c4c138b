"""Faults of single files, which a run can record and go on from."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Self

from anomaly.core.errors import InputError


class FileError(InputError):
    """A file cannot be used. The message does not name it: whoever reports it does."""


class ReadError(FileError):
    """A file could not be read, perhaps only for the moment."""

    @classmethod
    def about(cls, what: str, cause: object) -> Self:
        """Word a library's complaint, on one line."""
        return cls(
            f"cannot read {what} ({' '.join(str(cause).split()):.300}). "
            "Check that the file is whole and reachable, or make it again."
        )


@contextmanager
def naming(file: str) -> Iterator[None]:
    """Report a file's fault with its name, where there is no run to record it in."""
    try:
        yield
    except FileError as error:
        raise InputError(f"{file}: {error}") from error.__cause__
