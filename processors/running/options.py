"""Where and how a command runs."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from anomaly.core.errors import InputError

_UNSTATED: Any = object()


@dataclass(frozen=True, kw_only=True)
class Running:
    """Where and how a command runs. By default, that is in this process.

    Attributes:
        workers: Local processes. The default, 1, is this one; None starts a local cluster if the
            input is large enough to gain from it. With ``condor``, the most jobs; by default, as
            many as the site allows.
        scheduler: The address of a running dask scheduler.
        client: A ``distributed.Client`` of your own. It is left open.
        condor: Start workers as HTCondor jobs.
        site: A TOML file of settings for HTCondor.
        skip_bad_files: Leave out files that fail, instead of failing the run.
        chunk_size: Events that are read at a time. By default, it follows from the events' size.
        worker_timeout: Seconds to wait while no worker is connected.
        progress: Show progress bars on standard error.
    """

    workers: int | None = _UNSTATED
    scheduler: str | None = None
    client: Any = None
    condor: bool = False
    site: str | Path | None = None
    skip_bad_files: bool = False
    chunk_size: int | None = None
    worker_timeout: float = 1800
    progress: bool = True

    def __post_init__(self) -> None:
        if self.workers is _UNSTATED:
            object.__setattr__(self, "workers", None if self.condor else 1)
        if sum(map(bool, (self.scheduler, self.client, self.condor))) > 1:
            raise InputError("Choose only one of a scheduler, a client and HTCondor.")
        if self.site and not self.condor:
            raise InputError("Site settings apply to HTCondor only. Add --condor.")
        for name in ("workers", "chunk_size", "worker_timeout"):
            if (value := getattr(self, name)) is not None and not value > 0:
                raise InputError(f"{name} must be above 0, not {value}.")

    @property
    def is_local(self) -> bool:
        """Whether the work stays on this machine."""
        return not (self.scheduler or self.client or self.condor)
