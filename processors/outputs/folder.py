"""An output folder, and the one rule on deleting.

We remove or replace only what our record shows that we wrote and that is unchanged since, and
never what cannot be made again, unless ``overwrite`` says so. Nothing replaces an input.
"""

import json
import os
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager, suppress
from typing import Any

from anomaly.core.errors import InputError

from ..inputs.listing import RECORD
from ..inputs.places import Place, RemotePath, place_of, write_whole
from ..running.checksums import Checksum
from ..running.ledger import Ledger
from ..running.store import Store
from ..version import versions
from .draft import Draft
from .record import RECORD_VERSION, RunRecord

_OVERWRITE = "Choose another folder, or allow this with --overwrite."
_DRAFT = ".anomaly-draft"
# Copying a folder gives its files times that lie this close, in nanoseconds.
_SAME_MOMENT = 2e9


def refuse_to_replace_inputs(targets: Iterable[Place], inputs: Iterable[str | Place]) -> None:
    """Refuse to write over an input, whatever links lead to it."""
    existing = {identity: path for path in targets if (identity := _identity(path))}
    for each in inputs if existing else ():
        if target := existing.get(_identity(each)):
            raise InputError(f"{target} is an input, and would be replaced. Write elsewhere.")


def _identity(path: str | Place) -> Any:
    if isinstance(path, RemotePath):
        return str(path)
    with suppress(OSError, ValueError):
        status = os.stat(os.path.expanduser(path))  # noqa: PTH111, PTH116
        return status.st_dev, status.st_ino
    return None


def _is_taken(path: Place) -> bool:
    return path.is_symlink() or path.exists()


class Folder:
    """The place of one command's results. Enter its ``store`` before anything is written.

    Args:
        path: The folder, or its URL.
        command: With the ``settings`` and the ``inputs``' names by dataset, what is asked for.
        reads: Every file that the command reads.
        overwrite: Allow the loss of whatever stands in the way, but for an input.
    """

    def __init__(
        self,
        path: str | Place,
        command: str,
        settings: dict[str, Any],
        inputs: dict[str, list[str]],
        *,
        reads: Collection[str | Place] = (),
        overwrite: bool,
    ) -> None:
        self.path = place_of(path)
        if self.path.exists() and not self.path.is_dir():
            raise InputError(f"{self.path} is a file. Give a folder for the results.")
        self.store = Store(self.path / ".chunks")
        self.overwrite, self._reads = overwrite, reads
        self.record = RunRecord(
            versions=versions(),
            command=command,
            # Through JSON, to compare equal with what was stored.
            settings=json.loads(json.dumps(settings)),
            inputs=inputs,
        )

    def earlier(self) -> RunRecord | None:
        """Return the record of the results that the folder holds, if any."""
        record = RunRecord.read(self.path)
        return record if record and (record.outputs or record.incoming) else None

    def check(self, outputs: Collection[str] = ()) -> None:
        """Refuse, before any work is done, what :meth:`publishing` these ``outputs`` would."""
        earlier, now = self.earlier(), self.record
        self._check_targets(outputs, earlier)
        if not earlier or self.overwrite:
            return
        same = (earlier.command, earlier.settings) == (now.command, now.settings)
        if not same or any(
            set(files) - set(now.inputs.get(k, ())) for k, files in earlier.inputs.items()
        ):
            raise InputError(
                f"{self.path} holds the results of another finder, input or setting. {_OVERWRITE}"
            )

    def check_nothing_lost(self, record: RunRecord) -> None:
        """Refuse to replace results by ones without events that can no longer be read."""
        earlier = self.earlier()
        if not earlier or self.overwrite:
            return
        counted = {(dataset, file) for dataset, files in earlier.inputs.items() for file in files}
        counted -= {(each.dataset, each.file) for each in (*earlier.failed, *earlier.dropped)}
        for each in record.failed:
            if (each.dataset, each.file) in counted:
                raise InputError(
                    f"{self.path} holds results from {each.file}, which now fails ({each.reason}) "
                    f"They could not be made again. {_OVERWRITE}"
                )
        if set(earlier.sources) - set(record.sources):
            raise InputError(
                f"{self.path} holds events of a file that has since been replaced, so they could "
                f"not be made again. {_OVERWRITE}"
            )

    def _check_targets(self, outputs: Collection[str], earlier: RunRecord | None) -> None:
        written = [*earlier.outputs, *earlier.incoming] if earlier else []
        refuse_to_replace_inputs((self.path / n for n in (RECORD, *outputs, *written)), self._reads)
        if self.overwrite:
            return
        if _is_taken(self.path / RECORD) and not RunRecord.read(self.path):
            raise InputError(f"{self.path} holds other files, such as {RECORD}. {_OVERWRITE}")
        for name in self._in_the_way(outputs):
            if not (earlier and self._is_ours(name, earlier)):
                fault = (
                    f"{name} has been changed"
                    if name in written
                    else f"holds other files, such as {name}"
                )
                where = f"In {self.path}," if name in written else self.path
                raise InputError(f"{where} {fault}. {_OVERWRITE}")

    def _in_the_way(self, outputs: Collection[str]) -> Iterator[str]:
        """Yield what has the name of an output, or lies in a folder that has."""
        for name in {output.partition("/")[0] for output in outputs}:
            path = self.path / name
            if path.is_dir() and not path.is_symlink():
                yield from (f"{name}/{inner.name}" for inner in path.iterdir())
            elif _is_taken(path):
                yield name

    def _is_ours(self, name: str, earlier: RunRecord) -> bool:
        """Tell whether the record shows that we wrote a file, and it is unchanged since."""
        path = self.path / name
        if name in earlier.outputs and earlier.outputs[name] is None and path.is_file():
            recorded = (self.path / RECORD).lstat().st_mtime_ns
            return not path.is_symlink() and path.lstat().st_mtime_ns <= recorded + _SAME_MOMENT
        checksums = earlier.outputs.get(name), earlier.incoming.get(name)
        return any(each and each.matches(path) for each in checksums)

    def _write(self, record: RunRecord) -> None:
        write_whole(self.path / RECORD, f"{record.model_dump_json(indent=1)}\n".encode())

    def record_failure(self, ledger: Ledger) -> None:
        """Write the ledger of a run that failed, unless that would disown earlier results."""
        if not self.earlier():
            self._write(self.record.with_ledger(ledger))

    @contextmanager
    def publishing(self, record: RunRecord, *, adding: bool = False) -> Iterator[Draft]:
        """Yield a draft. On success, its files and ``record``, as ``self.record``, are the results.

        When ``adding``, earlier files that are not written again stay.
        """
        self.check_nothing_lost(record)
        with Draft(self.path / _DRAFT) as draft:
            yield draft
            self._publish(draft, record, adding=adding)

    def _publish(self, draft: Draft, record: RunRecord, *, adding: bool) -> None:
        new, earlier = draft.checksums(), self.earlier()
        self._check_targets(new, earlier)
        ours: dict[str, Checksum] = {}
        for name in {*earlier.outputs, *earlier.incoming} if earlier else ():
            if earlier and self._is_ours(name, earlier):
                known = None if name in earlier.incoming else earlier.outputs[name]
                ours[name] = known or Checksum.of(self.path / name)

        # While the files change places, the record must own both, and vouch for neither.
        unfinished = {} if adding else {"complete": False, "finder": None}
        record = record.model_copy(update={"version": RECORD_VERSION})
        self._write(record.model_copy(update={"outputs": ours, "incoming": new, **unfinished}))
        for name in {*self._in_the_way(new), *(() if adding else ours)} - new.keys():
            (self.path / name).unlink()
            if "/" in name:
                with suppress(OSError):
                    (self.path / name).parent.rmdir()
        for name in new:
            if "/" in name:
                (self.path / name).parent.mkdir(exist_ok=True)
            (draft.place / name).replace(self.path / name)  # type: ignore[arg-type]
        kept = {name: each for name, each in ours.items() if adding}
        self.record = record.model_copy(update={"outputs": kept | new, "incoming": {}})
        self._write(self.record)
