"""Faults of single files, which a run can record and go on from."""

from anomaly.core.errors import InputError


class FileError(InputError):
    """A file cannot be used. The message does not name it: whoever reports it does."""


class ReadError(FileError):
    """A file could not be read, perhaps only for the moment."""

    @classmethod
    def from_cause(cls, error: BaseException, reading: str = "it") -> "ReadError":
        """Word a library's exception, on one line."""
        cause = " ".join(f"{type(error).__name__}: {error}".split())
        return cls(
            f"cannot read {reading} ({cause:.300}). "
            "Check that the file is whole and reachable, or make it again."
        )
