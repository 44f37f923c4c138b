"""New outputs, while they are not yet the results."""

import os
import shutil
import tempfile
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Self

from ..inputs.places import Place, copy_file, remove_tree
from ..running.checksums import Checksum


class Draft(ExitStack):
    """A scratch folder at ``place``, beside the results. Write new files to the local ``path``."""

    def __init__(self, place: Place) -> None:
        super().__init__()
        self.place = place
        self._known: dict[str, Checksum] = {}

    def __enter__(self) -> Self:
        remove_tree(self.place)
        self.place.mkdir()
        self.callback(remove_tree, self.place)
        if isinstance(self.place, Path):
            self.path = self.place
        else:
            self.path = Path(self.enter_context(tempfile.TemporaryDirectory()))
        return self

    def link(self, name: str, stored: Place, checksum: Checksum) -> None:
        """Give a stored file a second name, so that being able to resume costs no space."""
        target = self.place / name
        if "/" in name:
            target.parent.mkdir(exist_ok=True)
        if isinstance(target, Path) and isinstance(stored, Path):
            try:
                target.hardlink_to(stored)
            except OSError:  # AFS and EOS have no such links.
                shutil.copy2(stored, target)
                return
        else:
            # Nor has a server, and a copy would pass through this process.
            stored.replace(target)  # type: ignore[arg-type]
            self.callback(_return_unpublished, target, stored)
        self._known[name] = checksum

    def send(self, name: str) -> None:
        """Make a file that was written to ``path`` safe, at ``place``."""
        local, target = self.path / name, self.place / name
        if target == local:
            with local.open("rb") as written:
                os.fsync(written.fileno())
        else:
            target.parent.mkdir(exist_ok=True)
            copy_file(local, target)
        self._known[name] = Checksum.of(local)._replace(written=target.lstat().st_mtime_ns)

    def checksums(self) -> dict[str, Checksum]:
        """:meth:`send` every file, and return the checksums."""
        for path in self.path.rglob("*"):
            name = path.relative_to(self.path).as_posix()
            if name not in self._known and path.is_file():
                self.send(name)
        return dict(sorted(self._known.items()))


def _return_unpublished(moved: Place, stored: Place) -> None:
    with suppress(OSError):
        moved.replace(stored)  # type: ignore[arg-type]
