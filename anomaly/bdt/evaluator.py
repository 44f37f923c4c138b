"""A finder's BDTs, laid out for the kernel that evaluates them together."""

from collections.abc import Mapping, Sequence

import numpy as np

from ..core.typing import Floats, Mask
from ..kernels.forest import Forests, sum_trees
from .trees import BDT

# Jets whose columns stay in the cache.
_BLOCK = 2048


def _deciding(bdt: BDT) -> Mask:
    """Mark the nodes whose test matters: not the dummies under an early leaf."""
    trees, leaves = bdt.leaves.shape
    levels = (bdt.leaves.reshape(trees, 2**level, -1) for level in range(leaves.bit_length() - 1))
    return np.hstack([(below != below[..., :1]).any(axis=-1) for below in levels])


class Ensemble:
    """BDTs of one shape. A cut that several nodes make is tested once."""

    def __init__(self, bdts: Sequence[BDT]) -> None:
        if len({bdt.cuts.shape for bdt in bdts}) != 1:
            raise ValueError("the BDTs differ in size.")
        names = list(dict.fromkeys(name for bdt in bdts for name in bdt.variables))
        variables = np.vstack(
            [np.array([names.index(name) for name in bdt.variables])[bdt.features] for bdt in bdts]
        )
        cuts = np.vstack([bdt.cuts for bdt in bdts])
        deciding = np.vstack([_deciding(bdt) for bdt in bdts])
        # The dummies all take the first root's test.
        deciding[0, 0] = True
        keys = variables[deciding].astype(np.int64) << 32 | cuts[deciding].view(np.uint32)
        _, distinct, places = np.unique(keys, return_index=True, return_inverse=True)
        tests = np.full(cuts.shape, places[0], np.uint32)
        tests[deciding] = places
        used, cut_counts = np.unique(variables[deciding][distinct], return_counts=True)
        self._names = [names[variable] for variable in used]
        self._forests = Forests(
            cut_bounds=np.cumsum([0, *cut_counts]),
            cuts=cuts[deciding][distinct],
            tests=tests,
            leaves=np.vstack([bdt.leaves for bdt in bdts]),
            levels=tuple(range(cuts.shape[1].bit_length())),
            forests=len(bdts),
        )

    def margins(self, values: Mapping[str, Floats]) -> Floats:
        """Return the sum of each BDT's trees, as ``(BDTs, jets)``."""
        columns = [values[name] for name in self._names]
        if (jets := len(columns[0])) <= _BLOCK:
            return self._margins(columns)
        blocks = (slice(first, first + _BLOCK) for first in range(0, jets, _BLOCK))
        return np.hstack([self._margins([each[block] for each in columns]) for block in blocks])

    def _margins(self, columns: list[Floats]) -> Floats:
        return sum_trees(np.array(columns, np.float32), self._forests)
