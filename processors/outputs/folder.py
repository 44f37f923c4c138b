"""An output folder, whose results are replaced together, and only by the same command."""

import json
import os
import shutil
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from anomaly.core.atomic import replacing
from anomaly.core.errors import InputError

from ..running.store import Store
from ..version import versions

RECORD = "run.json"
RECORD_VERSION = 1
_OVERWRITE = "Choose another folder, or replace them with --overwrite."


def read_record(folder: Path) -> dict[str, Any] | None:
    """Return a folder's run.json, if one of our commands wrote it."""
    try:
        record = json.loads((folder / RECORD).read_bytes())
    except (OSError, ValueError):
        return None
    ours = (
        isinstance(record, dict) and {"command", "settings", "inputs", "outputs"} <= record.keys()
    )
    return record if ours else None


class Folder:
    """The place of one command's results.

    A run replaces earlier results if it is the same command, with the same settings, on
    the same inputs or more. Anything else needs ``overwrite``.
    """

    def __init__(
        self,
        path: str | Path,
        command: str,
        settings: dict[str, Any],
        inputs: dict[str, list[str]],
        *,
        overwrite: bool,
    ) -> None:
        self.path = Path(path).expanduser()
        if self.path.exists() and not self.path.is_dir():
            raise InputError(f"{self.path} is a file. Give a folder for the results.")
        self.store = Store(self.path / ".chunks")
        self._overwrite = overwrite
        # Through JSON, to compare equal with what was stored.
        self._identity = json.loads(
            json.dumps({"command": command, "settings": settings, "inputs": inputs})
        )
        self.check([RECORD])

    def _earlier_outputs(self) -> list[str]:
        record = read_record(self.path)
        return [Path(name).name for name in record["outputs"]] if record else []

    def check(self, outputs: Collection[str]) -> None:
        """Refuse to write these files over anything but this command's earlier results."""
        inputs = {Path(path) for paths in self._identity["inputs"].values() for path in paths}
        earlier, ours = read_record(self.path), self._earlier_outputs()
        for name in [*outputs, *ours]:
            if self.path.resolve() / name in inputs:
                raise InputError(f"{self.path / name} is an input. Choose another folder.")
        if self._overwrite:
            return
        if earlier and ours and not self._continues(earlier):
            raise InputError(
                f"{self.path} holds the results of another finder, input or setting. {_OVERWRITE}"
            )
        for name in outputs:
            if (self.path / name).exists() and not (name in ours or (earlier and name == RECORD)):
                raise InputError(f"{self.path} holds other files, such as {name}. {_OVERWRITE}")

    def check_not_fewer(self, events: int) -> None:
        """Refuse to replace simulated events by fewer of them."""
        earlier = (read_record(self.path) or {}).get("datasets", {})
        if not self._overwrite and sum(each["events"] for each in earlier.values()) > events:
            raise InputError(f"{self.path} holds more events than are asked for. {_OVERWRITE}")

    def _continues(self, earlier: dict[str, Any]) -> bool:
        now = self._identity
        return all(earlier[key] == now[key] for key in ("command", "settings")) and all(
            set(paths) <= set(now["inputs"].get(dataset, ()))
            for dataset, paths in earlier["inputs"].items()
        )

    def full_record(self, record: dict[str, Any], outputs: list[str]) -> dict[str, Any]:
        """Add to a command's record what every run.json has."""
        about = {"version": RECORD_VERSION, "versions": versions()}
        return about | record | {"outputs": outputs} | self._identity

    def _write_record(self, record: dict[str, Any], outputs: list[str]) -> None:
        with replacing(self.path / RECORD) as scratch:
            scratch.write_text(json.dumps(self.full_record(record, outputs), indent=2) + "\n")

    def record_failure(self, record: dict[str, Any]) -> None:
        """Write the ledger of a run that failed, unless that would disown earlier results."""
        if not self._earlier_outputs():
            self._write_record(record, [])

    @contextmanager
    def publishing(self, record: dict[str, Any], *, adding: bool = False) -> Iterator[Path]:
        """Yield a scratch folder. On success, its files and ``record`` replace the results.

        When ``adding``, earlier files that are not written again stay.
        """
        scratch = self.store.folder / "scratch"
        shutil.rmtree(scratch, ignore_errors=True)
        scratch.mkdir()
        try:
            yield scratch
            outputs, earlier = (
                sorted(each.name for each in scratch.iterdir()),
                self._earlier_outputs(),
            )
            self.check(outputs)
            for name in outputs:
                with (scratch / name).open("rb") as written:
                    os.fsync(written.fileno())
            if adding:
                for name in outputs:
                    (scratch / name).replace(self.path / name)
                self._write_record(record, sorted({*earlier, *outputs}))
                return
            # While the files change places, the record must not vouch for them.
            self._write_record({"complete": False}, sorted({*earlier, *outputs}))
            for name in set(earlier) - set(outputs):
                (self.path / name).unlink(missing_ok=True)
            for name in outputs:
                (scratch / name).replace(self.path / name)
            self._write_record(record, outputs)
        finally:
            shutil.rmtree(scratch, ignore_errors=True)
