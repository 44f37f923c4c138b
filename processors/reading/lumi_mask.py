"""The certified luminosity blocks of collision data."""

import hashlib
import json
from pathlib import Path
from typing import Annotated

import numpy as np
from pydantic import Field, TypeAdapter

from anomaly.core.errors import InputError
from anomaly.core.schema import read_text
from anomaly.core.typing import Columns, Mask

from .event_ids import block_numbers

_LAST_BLOCK = 2**32 - 1
_Run = Annotated[int, Field(ge=1, lt=2**32)]
_Block = Annotated[int, Field(ge=1, strict=True)]


class GoldenBlocks:
    """The ranges of blocks in a golden JSON file. A run that is listed twice has them all."""

    def __init__(self, path: str | Path) -> None:
        self.path = Path(path)
        text = read_text(self.path, max_bytes=100_000_000)
        try:
            # As pairs, since a mapping would keep only the last of a repeated run.
            pairs = json.loads(text, object_pairs_hook=lambda pairs: {"runs": pairs})
            schema = TypeAdapter(dict[str, list[tuple[_Run, list[tuple[_Block, _Block]]]]])
            runs = schema.validate_python(pairs)["runs"]
        except (ValueError, RecursionError):
            raise InputError(
                f"{path}: not a golden JSON. It must map each run to ranges of blocks, as in "
                '{"316569": [[1, 20], [25, 40]]}.'
            ) from None
        ranges = sorted((run, first, last) for run, own in runs for first, last in own)
        for run, first, last in ranges:
            if first > last:
                raise InputError(
                    f"{path}: run {run} has the range [{first}, {last}]. Turn it round."
                )
        # An open end is often written as a huge number.
        kept = [
            (run, first, min(last, _LAST_BLOCK))
            for run, first, last in ranges
            if first <= _LAST_BLOCK
        ]
        run_of, firsts, lasts = np.array([(0, 1, 0), *kept], np.uint64).T
        self._firsts = block_numbers(run_of, firsts)
        self._reach = np.maximum.accumulate(block_numbers(run_of, lasts))
        self.digest = hashlib.sha256(self._firsts.tobytes() + self._reach.tobytes()).hexdigest()

    def __call__(self, ids: Columns) -> Mask:
        """Mark the certified events."""
        blocks = block_numbers(ids["run"], ids["luminosityBlock"])
        last_begun = self._firsts.searchsorted(blocks, side="right") - 1
        return np.asarray((last_begun >= 0) & (blocks <= self._reach[last_begun]))
