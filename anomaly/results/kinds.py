"""The anomalous jets, counted by kind."""

from collections.abc import Mapping
from typing import NamedTuple

import hist
import numpy as np

from .efficiency import sums_of
from .scores import KINDS


class Kind(NamedTuple):
    """A kind of jet in plain words, and its anomalous jets in each dataset, most first."""

    name: str
    meaning: str
    by_dataset: dict[str, int]

    @property
    def jets(self) -> int:
        """The anomalous jets of this kind in all datasets."""
        return sum(self.by_dataset.values())


def anomalous_kinds(histograms: Mapping[str, hist.Hist], meanings: Mapping[str, str]) -> list[Kind]:
    """Return the kinds of which some jet is anomalous, commonest first."""
    # In results of format 1, the kinds are the segments.
    histogram = histograms.get(KINDS, histograms["counts"])
    datasets, selections, names, *_ = histogram.axes
    counts = np.rint(sums_of(histogram)[0][:, selections.index("all"), :, 1]).astype(np.int64)
    kinds = []
    for name, own in zip(names, counts.T, strict=False):
        most_first = np.argsort(-own, kind="stable")[: np.count_nonzero(own)].tolist()
        kinds.append(Kind(name, meanings[name], {datasets[at]: int(own[at]) for at in most_first}))
    return sorted((kind for kind in kinds if kind.jets), key=lambda kind: -kind.jets)
