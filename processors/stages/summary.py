"""What a processor makes of a chunk, as plain arrays that can be stored and added."""

import gzip
import io
import json
import math
import zlib
from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np

from anomaly.core.typing import Columns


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
        """Pack the sums and rows: a JSON line that lists the arrays, then their bytes, as gzip.

        That holds no code and checks itself, and spares the client a zip member for each array.
        """
        sums = self.sums | {"file_crc": self.file_crc}
        parts: dict[str, dict[str, Any]] = {"sums": sums, "rows": self.rows}
        arrays = {(part, k): np.asarray(v) for part, each in parts.items() for k, v in each.items()}
        listing = [(*key, array.dtype.str, array.shape) for key, array in arrays.items()]
        data = [
            json.dumps(listing).encode(),
            b"\n",
            *(array.tobytes() for array in arrays.values()),
        ]
        sparse = any(np.size(value) > 100_000 for value in self.sums.values())
        return gzip.compress(b"".join(data), compresslevel=int(sparse), mtime=0)

    @classmethod
    def from_bytes(cls, data: bytes) -> Self:
        """Unpack what :meth:`to_bytes` packed."""
        stream = io.BytesIO(gzip.decompress(data))
        parts: dict[str, Columns] = {"sums": {}, "rows": {}}
        for part, name, dtype, shape in json.loads(stream.readline()):
            size = math.prod(shape) * np.dtype(dtype).itemsize
            parts[part][name] = np.frombuffer(stream.read(size), dtype).reshape(shape)
        return cls(parts["sums"], parts["rows"])
