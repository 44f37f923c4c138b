"""What a run planned and did, and what it left out."""

from dataclasses import dataclass, field

from anomaly.core.errors import InputError
from anomaly.core.schema import Model

_FAILURES_SHOWN = 10


class LeftOut(Model):
    """A file that is not counted, and why."""

    dataset: str
    file: str
    reason: str


@dataclass
class Ledger:
    """Chunks planned against those computed or reused.

    ``failed`` files could not be read, and ``dropped`` ones are copies. ``notes`` tell of input
    and options that had no effect.
    """

    planned: int = 0
    computed: int = 0
    reused: int = 0
    failed: list[LeftOut] = field(default_factory=list)
    dropped: list[LeftOut] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    @property
    def complete(self) -> bool:
        """Whether every event was counted."""
        return not self.failed and self.computed + self.reused == self.planned

    def fail(self, dataset: str, file: str, reason: str) -> None:
        """Note a file that is left out."""
        self.failed.append(LeftOut(dataset=dataset, file=file, reason=reason))

    def remarks(self) -> list[str]:
        """Word each file that was left out, and the notes."""
        left_out = (*self.failed, *self.dropped)
        return [*(f"Left out {each.file}: {each.reason}" for each in left_out), *self.notes]

    def failure_message(self) -> str:
        """Name the first few files that failed, each with its reason."""
        lines = [f"{each.file}: {each.reason}" for each in self.failed[:_FAILURES_SHOWN]]
        if len(self.failed) > _FAILURES_SHOWN:
            lines.append(f"{len(self.failed) - _FAILURES_SHOWN:,} more files failed.")
        return "\n".join(lines)


class FailedFilesError(InputError):
    """Files failed while the run was under way. What was finished is kept."""
