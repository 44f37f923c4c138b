"""The certified luminosity blocks of collision data."""

import hashlib
import json
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from pydantic import PositiveInt, TypeAdapter, ValidationError

from anomaly.core.errors import InputError
from anomaly.core.schema import read_text
from anomaly.core.typing import Mask


class GoldenBlocks:
    """The certified luminosity blocks of a golden JSON file."""

    def __init__(self, path: str | Path) -> None:
        # Its import compiles a kernel, which takes seconds.
        from coffea.lumi_tools import LumiMask
        from fsspec.implementations.memory import MemoryFileSystem

        schema = TypeAdapter(dict[PositiveInt, list[tuple[PositiveInt, PositiveInt]]])
        try:
            runs = schema.validate_json(read_text(Path(path), max_bytes=100_000_000))
        except ValidationError as error:
            raise InputError(
                f"{path}: not a golden JSON ({error.errors()[0]['msg']}). It must map each run to "
                'ranges of blocks, as in {"316569": [[1, 20], [25, 40]]}.'
            ) from None
        # LumiMask takes only a file, and is right only for ranges in order and apart.
        text = json.dumps({run: _joined(ranges) for run, ranges in sorted(runs.items())}).encode()
        self.digest = hashlib.sha256(text).hexdigest()
        MemoryFileSystem().pipe_file(f"/{self.digest}", text)
        self._mask = LumiMask(f"memory://{self.digest}")

    def __call__(self, runs: NDArray[Any], blocks: NDArray[Any]) -> Mask:
        """Mark the certified events."""
        return np.asarray(self._mask(runs.astype(np.uint32), blocks.astype(np.uint32)))


def _joined(ranges: list[tuple[int, int]]) -> list[list[int]]:
    joined: list[list[int]] = []
    for first, last in sorted(ranges):
        if joined and first <= joined[-1][1]:
            joined[-1][1] = max(last, joined[-1][1])
        else:
            joined.append([first, last])
    return joined
