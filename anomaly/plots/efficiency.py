"""Efficiencies with their 68% intervals."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from ..core.statistics import Sums, effective_count, share
from ..results.efficiency import by_dataset, efficiencies, place_of, sums_of, totals
from . import style

# An efficiency from fewer jets than this is all interval.
_MIN_JETS = 10
# Without TeX, whose parser takes as long to start as the figure takes to draw.
_CURVES = {
    "pt": "Jet pT [GeV]",
    "eta": "Jet \N{GREEK SMALL LETTER ETA}",
    "rho": "Pile-up density \N{GREEK SMALL LETTER RHO} [GeV]",
}


def _points(axes: Any, x: Any, shares: Any, index: int) -> Any:
    value, low, high = 100 * np.asarray(shares)
    errors = np.maximum([value - low, high - value], 0)
    return axes.errorbar(x, value, errors, ls="", ms=4, elinewidth=1, **style.look(index))


def _percent_scale(axes: Any, least: float) -> None:
    axes.set_ylim(least, 150)
    style.log_scale(axes, "y")
    axes.grid(axis="y", alpha=0.3)


def efficiency_by_segment(
    histograms: style.Histograms,
    selection: str = "leading",
    datasets: Sequence[str] | None = None,
) -> Figure:
    """Draw Tables 4 and 5: the fraction of each dataset that passes in each segment."""
    histograms = style.histograms_of(histograms)
    names = style.chosen(histograms["segments"], datasets)
    table = by_dataset(efficiencies(histograms), selection)
    segments = list(table[names[0]])
    figure, (axes,) = style.panels(1, width=10)
    handles = []
    for index, name in enumerate(names):
        shares = [(row.efficiency, row.low, row.high) for row in table[name].values()]
        x = np.arange(len(segments)) + 0.8 * ((index + 0.5) / len(names) - 0.5)
        handles.append(_points(axes, x, np.transpose(shares), index))
    axes.vlines(np.arange(1, len(segments)) - 0.5, 1e-9, 150, color="0.85", linewidth=0.8)
    axes.set_xticks(range(len(segments)), segments)
    axes.set(xlim=(-0.5, len(segments) - 0.5), xlabel="Segment", ylabel=f"Pass ({selection}) [%]")
    seen = [row.efficiency for name in names for row in table[name].values() if row.efficiency]
    _percent_scale(axes, 50 * min(seen, default=0.01))
    style.legend(figure, handles, names)
    return figure


def efficiency_curves(
    histograms: style.Histograms,
    selection: str = "all",
    datasets: Sequence[str] | None = None,
) -> Figure:
    """Draw the fraction of jets that pass against pT, eta and pile-up density."""
    histograms = style.histograms_of(histograms)
    names = style.chosen(histograms["pt"], datasets)
    figure, all_axes = style.panels(3)
    least = 0.01
    for axes, quantity in zip(all_axes, _CURVES, strict=True):
        histogram, handles = histograms[quantity], []
        sums, centres = sums_of(histogram), histogram.axes[quantity].edges[1::2]
        for index, name in enumerate(names):
            own = place_of(histogram, name, selection)
            # In pairs of bins, without the flow bins.
            weight, square = (each[own][1:-1].reshape(-1, 2, 2).sum(axis=1) for each in sums)
            whole = Sums(weight.sum(axis=1), square.sum(axis=1))
            filled = effective_count(whole) > _MIN_JETS
            shares = np.array(share(Sums(weight[:, 1], square[:, 1]), whole))[:, filled]
            handles.append(_points(axes, centres[filled], shares, index))
            least = shares[0].min(initial=least, where=shares[0] > 0)
        axes.set_xlabel(_CURVES[quantity])
    for axes in all_axes:
        _percent_scale(axes, 50 * least)
    all_axes[0].set_xlim(np.maximum(all_axes[0].get_xlim(), (10, 100)))
    style.log_scale(all_axes[0], "x", (1, 2, 5))
    all_axes[0].set_ylabel(f"Pass ({selection}) [%]")
    style.legend(figure, handles, names)
    return figure


def efficiency_against_leakage(
    working_points: Mapping[str, Sequence[style.Histograms]],
    signals: Sequence[str],
    standard: str = "qcd",
    selection: str = "leading",
) -> Figure:
    """Draw each signal's efficiency against a standard dataset's, with a curve for each recipe.

    ``working_points`` maps recipes to the histograms of evaluations at several rates.
    """
    figure, all_axes = style.panels(len(signals))
    handles = []
    for index, evaluations in enumerate(working_points.values()):
        tables = [
            totals(efficiencies(style.histograms_of(each)), selection) for each in evaluations
        ]
        tables.sort(key=lambda table: table[standard].efficiency)
        leakage = [100 * table[standard].efficiency for table in tables]
        for axes, signal in zip(all_axes, signals, strict=True):
            rows = [table[signal] for table in tables]
            shares = np.transpose([(row.efficiency, row.low, row.high) for row in rows])
            axes.plot(leakage, 100 * shares[0], **style.line(index))
            handle = _points(axes, leakage, shares, index)
        handles.append(handle)
    for axes, signal in zip(all_axes, signals, strict=True):
        axes.set_title(signal, parse_math=False)
        axes.set_xlabel(f"Mistag rate of {standard} [%]", parse_math=False)
        axes.set_ylim(0, 100)
        style.log_scale(axes, "x", (1, 2, 5))
    all_axes[0].set_ylabel(f"Pass ({selection}) [%]")
    style.legend(figure, handles, list(working_points))
    return figure
