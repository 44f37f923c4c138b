"""Efficiencies (Eq. 8) from the histograms of an evaluation."""

from __future__ import annotations

import itertools
from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from ..core.errors import InputError
from ..core.render import listed
from ..core.statistics import TOTAL, Sums, share

if TYPE_CHECKING:
    import hist


class Efficiency(NamedTuple):
    """One segment, or the total, of one dataset and selection.

    Attributes:
        jets: The raw count in the segment, of which some ``passed``.
        efficiency: The weighted fraction of the whole selection that passed here, within ``low``
            to ``high`` at 68%.
        occupancy: The fraction that lies here at all.
        sumw: The weights of those that passed; ``sumw2`` sums their squares.
        whole_sumw: The weights of the whole selection; ``whole_sumw2`` sums their squares.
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
    whole_sumw: float
    whole_sumw2: float


def sums_of(histogram: hist.Hist) -> tuple[Any, Any]:
    """Return the sums of weights and of their squares, with the flow bins."""
    view: Any = histogram.view(flow=True)
    return view.value, view.variance


def place_of(histogram: hist.Hist, dataset: str, selection: str) -> tuple[int, int]:
    """Return the indices of a dataset and a selection, or say which there are."""
    for name, wanted in [("dataset", dataset), ("selection", selection)]:
        if wanted not in (known := list(histogram.axes[name])):
            raise InputError(f"There is no {name} {wanted!r}, but {listed(known, 10)}.")
    return histogram.axes["dataset"].index(dataset), histogram.axes["selection"].index(selection)


def _with_total(by_segment: Any) -> Any:
    """Put the total in place of the overflow segment."""
    return np.concatenate([by_segment[:, :, :-1], by_segment.sum(axis=2, keepdims=True)], axis=2)


def efficiencies(histograms: Mapping[str, hist.Hist]) -> list[Efficiency]:
    """Return a row for each dataset, selection and segment, from ``segments`` and ``counts``."""
    weight, square = map(_with_total, sums_of(histograms["segments"]))
    counts = np.rint(_with_total(sums_of(histograms["counts"])[0])).astype(np.int64)
    passed = Sums(weight[..., 1], square[..., 1])
    whole = Sums(weight[:, :, -1:].sum(axis=-1), square[:, :, -1:].sum(axis=-1))
    occupancy = share(Sums(weight.sum(axis=-1), square.sum(axis=-1)), whole).value
    columns = np.broadcast_arrays(
        counts.sum(axis=-1), counts[..., 1], *share(passed, whole), occupancy, *passed, *whole
    )
    datasets, selections, segments, *_ = histograms["segments"].axes
    names = itertools.product(datasets, selections, [*segments, TOTAL])
    figures = zip(*(column.ravel().tolist() for column in columns), strict=True)
    return [Efficiency(*name, *own) for name, own in zip(names, figures, strict=True)]


def totals(rows: Iterable[Efficiency], selection: str) -> dict[str, Efficiency]:
    """Return each dataset's total in one selection."""
    return {row.dataset: row for row in rows if (row.selection, row.segment) == (selection, TOTAL)}


def by_dataset(rows: Iterable[Efficiency], selection: str) -> dict[str, dict[str, Efficiency]]:
    """Arrange one selection's rows by dataset, then segment."""
    table: dict[str, dict[str, Efficiency]] = {}
    for row in rows:
        if row.selection == selection:
            table.setdefault(row.dataset, {})[row.segment] = row
    return table
