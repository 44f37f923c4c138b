"""Joining the histograms of several variations along one axis."""

from collections.abc import Mapping
from typing import Any

import hist
import numpy as np

from anomaly.results.histograms import variation_axis


def joined_by_variation(histograms: Mapping[str, Mapping[str, hist.Hist]]) -> dict[str, hist.Hist]:
    """Give each histogram that all variations have a last axis, ``variation``."""
    axis, joined = variation_axis(list(histograms)), {}
    for name, first in next(iter(histograms.values())).items():
        joined[name] = hist.Hist(*first.axes, axis, storage=hist.storage.Weight())
        view: Any = joined[name].view(flow=True)
        view[...] = np.stack([own[name].view(flow=True) for own in histograms.values()], axis=-1)
    return joined
