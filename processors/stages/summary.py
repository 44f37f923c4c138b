"""What a stage makes of some events. Summaries add up."""

import functools
import operator
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import pyarrow as pa


@dataclass(frozen=True)
class Summary:
    """Plain arrays, which can be stored without pickling.

    Attributes:
        sums: Numbers and arrays that add up.
        sample: The columns of a bounded sample of jets, as numpy or awkward arrays. A stage that
            has one says how it adds.
        rows: Arrow tables with a row for each jet. In a command they stay on disk.
        files: The bytes of whole output files. In a command they stay on disk.
    """

    sums: Mapping[str, Any]
    sample: dict[str, Any] = field(default_factory=dict)
    rows: tuple[pa.Table, ...] = ()
    files: tuple[bytes, ...] = ()

    @property
    def output_bytes(self) -> int:
        """The memory that the rows and the files take."""
        return sum(table.nbytes for table in self.rows) + sum(map(len, self.files))

    @property
    def sample_size(self) -> int:
        """The number of jets in the sample."""
        return len(next(iter(self.sample.values()), ()))


def added(summaries: Sequence[Summary]) -> Summary:
    """Add up the sums, and join the rows and the files."""
    names = dict.fromkeys(name for each in summaries for name in each.sums)
    return Summary(
        sums={
            name: functools.reduce(
                operator.add, (s.sums[name] for s in summaries if name in s.sums)
            )
            for name in names
        },
        rows=tuple(table for each in summaries for table in each.rows),
        files=tuple(file for each in summaries for file in each.files),
    )
