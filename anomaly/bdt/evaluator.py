"""A finder's BDTs, laid out for the kernel that evaluates them together."""

from collections.abc import Mapping, Sequence

import numpy as np
from numpy.typing import NDArray

from ..core.typing import Floats, Mask
from ..kernels.forest import EVERY_BYTE, MAX_CUTS, TWIG_LEAVES, sum_trees
from .trees import BDT

# Jets whose columns stay in the cache.
_BLOCK = 2048


def _deciding(bdt: BDT) -> Mask:
    """Mark the nodes whose test matters: not the dummies under an early leaf."""
    trees, leaves = bdt.leaves.shape
    levels = (bdt.leaves.reshape(trees, 2**level, -1) for level in range(leaves.bit_length() - 1))
    return np.hstack([(below != below[..., :1]).any(axis=-1) for below in levels])


class Ensemble:
    """BDTs of one shape. They share a variable's column while its cuts fit in a byte."""

    def __init__(self, bdts: Sequence[BDT]) -> None:
        self._names: list[str] = []
        self._cuts: list[NDArray[np.float32]] = []
        if len({bdt.cuts.shape for bdt in bdts}) != 1:
            raise ValueError("the BDTs differ in size.")
        cuts = np.vstack([bdt.cuts for bdt in bdts])
        columns = np.full(cuts.shape, -1)
        for bdt, own_columns in zip(bdts, np.split(columns, len(bdts)), strict=True):
            deciding = _deciding(bdt)
            for feature, name in enumerate(bdt.variables):
                nodes = deciding & (bdt.features == feature)
                own_columns[nodes] = self._column(name, np.unique(bdt.cuts[nodes]))
        ranks = np.zeros(cuts.shape, np.uint32)
        for column, sorted_cuts in enumerate(self._cuts):
            nodes = columns == column
            ranks[nodes] = np.searchsorted(sorted_cuts, cuts[nodes])
        self._arrays = (
            np.cumsum([0, *map(len, self._cuts)]),
            np.concatenate(self._cuts),
            columns.clip(0).astype(np.uint32),
            ranks * np.uint32(EVERY_BYTE),
            np.vstack([bdt.leaves for bdt in bdts]),
            tuple(range(0, cuts.shape[-1], TWIG_LEAVES)),
            len(bdts),
        )

    def _column(self, name: str, cuts: NDArray[np.float32]) -> int:
        if len(cuts) > MAX_CUTS:
            raise ValueError(f"a BDT has over {MAX_CUTS} cuts on {name}.")
        for column, known in enumerate(self._names):
            if known == name and len(joined := np.union1d(self._cuts[column], cuts)) <= MAX_CUTS:
                self._cuts[column] = joined
                return column
        self._names.append(name)
        self._cuts.append(cuts)
        return len(self._names) - 1

    def margins(self, values: Mapping[str, Floats]) -> Floats:
        """Return the sum of each BDT's trees, as ``(BDTs, jets)``."""
        columns = [values[name] for name in self._names]
        if (jets := len(columns[0])) <= _BLOCK:
            return self._margins(columns)
        blocks = (slice(first, first + _BLOCK) for first in range(0, jets, _BLOCK))
        return np.hstack([self._margins([each[block] for each in columns]) for block in blocks])

    def _margins(self, columns: list[Floats]) -> Floats:
        return sum_trees(np.array(columns, np.float32), *self._arrays)
