"""Efficiencies (Eq. 8) from the histograms of an evaluation."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from ..core.statistics import TOTAL, Share, Sums, share

if TYPE_CHECKING:
    import hist


class Efficiency(NamedTuple):
    """One segment, or the total, of one dataset and selection.

    ``jets`` and ``passed`` are raw counts. ``efficiency`` is the weighted share of the
    whole selection that passed here, within ``low`` to ``high`` at 68%; ``occupancy``
    is the share that lies here at all. ``sumw`` and ``sumw2`` are of those that passed.
    """

    dataset: str
    selection: str
    segment: str
    jets: int
    passed: int
    efficiency: float
    low: float
    high: float
    occupancy: float
    sumw: float
    sumw2: float


def _with_total(histogram: hist.Hist) -> tuple[Any, Any]:
    """Return sums of weights and of squares, with the total in place of the overflow segment."""
    view: Any = histogram.view(flow=True)
    value, variance = (
        np.concatenate([each[:, :, :-1], each.sum(axis=2, keepdims=True)], axis=2)
        for each in (view.value, view.variance)
    )
    return value, variance


def efficiencies(histograms: Mapping[str, hist.Hist]) -> list[Efficiency]:
    """Return a row for each dataset, selection and segment, from ``segments`` and ``counts``."""
    weight, square = _with_total(histograms["segments"])
    counts, _ = _with_total(histograms["counts"])
    whole = Sums(weight[:, :, -1:].sum(axis=-1), square[:, :, -1:].sum(axis=-1))
    passing = share(Sums(weight[..., 1], square[..., 1]), whole)
    occupancy = share(Sums(weight.sum(axis=-1), square.sum(axis=-1)), whole).value
    datasets, selections, segments, _ = histograms["segments"].axes
    names = list(datasets), list(selections), [*segments, TOTAL]
    return [
        Efficiency(
            *(names[0][at[0]], names[1][at[1]], names[2][at[2]]),
            round(counts[at].sum()),
            round(counts[at][1]),
            *(float(each[at]) for each in (*passing, occupancy, weight[..., 1], square[..., 1])),
        )
        for at in np.ndindex(occupancy.shape)
    ]


def by_dataset(rows: Iterable[Efficiency], selection: str) -> dict[str, dict[str, Efficiency]]:
    """Arrange one selection's rows by dataset, then segment."""
    table: dict[str, dict[str, Efficiency]] = {}
    for row in rows:
        if row.selection == selection:
            table.setdefault(row.dataset, {})[row.segment] = row
    return table


def efficiency_curve(histogram: hist.Hist) -> Share:
    """Return the share that passed in each bin of a histogram whose last axis is ``passed``."""
    weight, square = histogram.values(), np.asarray(histogram.variances())
    return share(Sums(weight[..., 1], square[..., 1]), Sums(weight.sum(-1), square.sum(-1)))
