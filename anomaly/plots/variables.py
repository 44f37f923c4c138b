"""Distributions of variables, responses and p-values."""

from collections.abc import Sequence

import numpy as np
from matplotlib.figure import Figure

from ..results.efficiency import place_of, sums_of
from . import style


def distributions(
    histograms: style.Histograms,
    names: Sequence[str],
    selection: str = "leading",
    datasets: Sequence[str] | None = None,
) -> Figure:
    """Draw the fraction of jets in each bin, with outliers in the end bins.

    ``names`` are variables, responses, "oddness", or p-values such as "p_qcd".
    """
    names = [names] if isinstance(names, str) else names
    datasets = style.chosen(style.named(histograms, names[0]), datasets)
    figure, all_axes = style.panels(len(names))
    for axes, name in zip(all_axes, names, strict=True):
        histogram = style.named(histograms, name)
        axis, (weights, _) = histogram.axes[name], sums_of(histogram)
        filled = np.zeros(len(axis), bool)
        for index, dataset in enumerate(datasets):
            own = weights[place_of(histogram, dataset, selection)]
            own = own.reshape(len(own), -1).sum(axis=1)
            fractions = np.add.reduceat(own, np.r_[0, 2 : len(axis) + 1]) / (own.sum() or 1)
            axes.stairs(fractions, axis.edges, linewidth=1.5, **style.line(index))
            filled |= fractions > 0
        axes.set(xlabel=axis.label, xlim=axis.edges[[0, -1]])
        if not np.allclose(axis.widths, axis.widths[0]):
            axes.set_xscale("log")
        if name.startswith("p_") and filled.any():
            # The tail is what matters, and it ends where the calibration sample does.
            axes.set(yscale="log", xlim=(axis.edges[max(filled.argmax() - 1, 0)], 1))
        else:
            axes.set_ylim(0, None)
    all_axes[0].set_ylabel("Fraction of jets")
    style.legend(figure, style.line_handles(len(datasets)), datasets)
    return figure
