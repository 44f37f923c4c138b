"""run.json: what a command was asked, what it counted, and which files it wrote."""

import json
from typing import Annotated, Any, Self

from pydantic import StringConstraints

from anomaly.core.errors import InputError
from anomaly.core.schema import Model

from ..inputs.listing import RECORD
from ..inputs.places import Place
from ..running.checksums import Checksum
from ..running.ledger import Ledger, LeftOut
from ..stages.totals import DatasetRecord

RECORD_VERSION = 2
#: A file in the folder, or in one below it.
OutputName = Annotated[str, StringConstraints(pattern=r"^[^/.][^/]*(/[^/.][^/]*)?$")]


class Chunks(Model):
    """The ledger's counts."""

    planned: int = 0
    computed: int = 0
    reused: int = 0


class FinderRecord(Model):
    """The finder that was applied, and the rates that it promises."""

    digest: str
    recipe: str
    scope: str
    promises: list[dict[str, Any]]


class RunRecord(Model):
    """A folder's run.json.

    Attributes:
        inputs: Each dataset's files, as they were listed.
        outputs: The files that were written. A checksum is None if the format had none.
        incoming: While new files take the place of the ``outputs``, those.
        sources: Of a skim, the fingerprint of each file that it holds the events of.
        programs: Of a simulation, the generator's and the detector's builds.
    """

    version: int = RECORD_VERSION
    versions: dict[str, str]
    command: str
    settings: dict[str, Any]
    complete: bool = False
    chunks: Chunks = Chunks()
    failed: list[LeftOut] = []
    dropped: list[LeftOut] = []
    notes: list[str] = []
    datasets: dict[str, DatasetRecord] = {}
    finder: FinderRecord | None = None
    lumi: float | None = None
    peak_lumi: float | None = None
    programs: list[str] = []
    inputs: dict[str, list[str]]
    sources: list[str] = []
    outputs: dict[OutputName, Checksum | None] = {}
    incoming: dict[OutputName, Checksum] = {}

    @classmethod
    def read(cls, folder: Place) -> Self | None:
        """Return a folder's run.json, if one of our commands wrote it."""
        try:
            data = json.loads((folder / RECORD).read_bytes())
            version = data["version"] if data.keys() >= {"command", "settings", "outputs"} else 0
            if version == 1:
                data["outputs"] = dict.fromkeys(data["outputs"])
            if version <= RECORD_VERSION:
                return cls.model_validate(data) if version else None
        except (OSError, ValueError, TypeError, KeyError, AttributeError, RecursionError):
            return None
        raise InputError(f"{folder} was written by a newer release. Upgrade anomaly-finder.")

    def with_ledger(self, ledger: Ledger) -> Self:
        """Return a copy that says what a run did."""
        chunks = Chunks(planned=ledger.planned, computed=ledger.computed, reused=ledger.reused)
        left_out = {"failed": ledger.failed, "dropped": ledger.dropped, "notes": ledger.notes}
        return self.model_copy(update={"complete": ledger.complete, "chunks": chunks, **left_out})

    def to_ledger(self) -> Ledger:
        """Return what the run did."""
        return Ledger(
            **dict(self.chunks), failed=self.failed, dropped=self.dropped, notes=self.notes
        )

    def as_json(self) -> dict[str, Any]:
        """Return the file's data."""
        return self.model_dump(mode="json")
