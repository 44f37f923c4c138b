"""What a processor makes of a chunk, as plain arrays that can be stored and added."""

import io
import zlib
from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np

from anomaly.arrays import Columns


@dataclass(frozen=True)
class Summary:
    """``sums`` add up over chunks; ``rows`` are columns that are joined end to end.

    ``file`` is a whole output file, which is stored beside the rest.
    """

    sums: dict[str, Any]
    rows: Columns = field(default_factory=dict)
    file: bytes = b""

    @property
    def file_crc(self) -> int:
        """A checksum of the file, or 0 if there is none."""
        return zlib.crc32(self.file) + len(self.file)

    def to_bytes(self) -> bytes:
        """Pack the sums and rows as an npz archive, which holds no code and checks itself."""
        sums = self.sums | {"file_crc": self.file_crc}
        parts: dict[str, dict[str, Any]] = {"sums": sums, "rows": self.rows}
        arrays = {f"{part}:{k}": v for part, each in parts.items() for k, v in each.items()}
        archive = io.BytesIO()
        sparse = any(np.size(value) > 100_000 for value in self.sums.values())
        (np.savez_compressed if sparse else np.savez)(archive, allow_pickle=False, **arrays)
        return archive.getvalue()

    @classmethod
    def from_bytes(cls, data: bytes) -> Self:
        """Unpack what :meth:`to_bytes` packed."""
        parts: dict[str, Columns] = {"sums": {}, "rows": {}}
        with np.load(io.BytesIO(data), allow_pickle=False) as archive:
            for key, array in archive.items():
                part, _, name = key.partition(":")
                parts[part][name] = array
        return cls(parts["sums"], parts["rows"])
