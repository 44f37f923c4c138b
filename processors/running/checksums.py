"""Telling whether a file is still as we wrote it."""

import stat
import zlib
from typing import NamedTuple, Self

from ..inputs.places import Place

# A larger file whose size and time are unchanged is not read again.
_ALWAYS_READ_BYTES = 1 << 20


class Checksum(NamedTuple):
    """A file's size, its CRC-32, and when it was written, in nanoseconds."""

    size: int
    crc: int
    written: int

    @classmethod
    def of(cls, path: Place) -> Self:
        """Read a file."""
        status, crc = path.lstat(), 0
        with path.open("rb") as stream:
            while block := stream.read(1 << 24):
                crc = zlib.crc32(block, crc)
        return cls(status.st_size, crc, status.st_mtime_ns)

    def matches(self, path: Place) -> bool:
        """Tell whether ``path`` is a plain file with these bytes."""
        try:
            status = path.lstat()
            if not stat.S_ISREG(status.st_mode) or status.st_size != self.size:
                return False
            untouched = status.st_mtime_ns == self.written and self.size > _ALWAYS_READ_BYTES
            return untouched or self.of(path).crc == self.crc
        except OSError:
            return False
