"""The paper's figures: variables, response planes and sorted cells."""

from collections.abc import Sequence
from typing import Any

import hist
import numpy as np
from matplotlib.colors import LogNorm
from matplotlib.figure import Figure

from ..core.errors import InputError
from . import style
from .variables import distributions

_VARIABLE_PAIRS = {
    (1, 8): ("theta_j", "n_tracks"),
    (2, 9): ("lambda_j", "epsilon_j"),
    (3, None): ("tau1", "tau31"),
    (4, 10): ("e2", "e3"),
    (5, 11): ("r2", "C2"),
}


def response_planes(
    histograms: style.Histograms,
    selection: str = "leading",
    datasets: Sequence[str] | None = None,
) -> Figure:
    """Draw the jets' fractions in the planes of the first response with each of the others."""
    histograms = style.histograms_of(histograms)
    planes = [name for name in histograms if "__" in name]
    if not planes:
        raise InputError("Only the paper's method has planes of responses. Try `distributions`.")
    planes = [name for name in planes if name.split("__")[0] == planes[0].split("__")[0]]
    datasets = style.chosen(histograms[planes[0]], datasets)
    figure = Figure(figsize=(3.2 * len(datasets) + 1.2, 3.1 * len(planes)), layout="constrained")
    grid = figure.subplots(len(planes), len(datasets), squeeze=False, sharex=True, sharey=True)
    norm = LogNorm(1e-4, 1)
    for row, plane in zip(grid, planes, strict=True):
        _, _, x, y = histograms[plane].axes
        for axes, dataset in zip(row, datasets, strict=True):
            own: Any = histograms[plane][dataset, selection, ...]
            shares = own.values() / (own.values().sum() or 1)
            mesh = axes.pcolormesh(x.edges, y.edges, shares.T, norm=norm, cmap="cividis")
        row[0].set_ylabel(y.label)
    for top, bottom, dataset in zip(grid[0], grid[-1], datasets, strict=True):
        top.set_title(dataset, parse_math=False)
        bottom.set_xlabel(x.label)
    figure.colorbar(mesh, ax=grid, label="Fraction of jets")
    return figure


def sorted_cells(cells: hist.Hist, segment: str, target: float) -> Figure:
    """Draw P_b and C_b (Eqs. 10 to 13) of a histogram with the axes ``segment`` and ``cell``.

    The last panel marks where Eq. 14 would end the segment's veto for this ``target``.
    """
    shares = cells.values() / cells.values().sum()
    own = shares[cells.axes["segment"].index(segment)]
    figure, all_axes = style.panels(3)
    parts = [("All segments", shares.sum(axis=0), 1000), (segment, own, 300), (segment, own, 1500)]
    for axes, (title, weights, shown) in zip(all_axes, parts, strict=True):
        ordered = np.sort(weights)[::-1]
        for index, curve in enumerate((ordered, np.cumsum(ordered))):
            axes.plot(np.where(curve > 0, curve, np.nan)[:shown], **style.line(index))
        axes.set(title=title, xlabel="Cells, fullest first", yscale="log")
    vetoed = own.sum() - target
    axes.axhline(vetoed, **style.line(2))
    axes.axvline(np.searchsorted(np.cumsum(ordered), vetoed), **style.line(2))
    all_axes[0].set_ylabel("Fraction of the class")
    style.legend(figure, style.line_handles(3), ["P_b", "C_b", "end of the veto"])
    return figure


def paper_figures(
    histograms: style.Histograms,
    standard: Sequence[str],
    signals: Sequence[str],
    qcd_cells: hist.Hist | None = None,
) -> dict[int, Figure]:
    """Return those of the paper's twelve figures that the input allows, by their numbers."""
    histograms, figures = style.histograms_of(histograms), {}
    for numbers, names in _VARIABLE_PAIRS.items():
        for number, datasets in zip(numbers, (standard, signals), strict=True):
            if number and datasets:
                figures[number] = distributions(histograms, names, datasets=datasets)
    if any("__" in name for name in histograms):
        for number, datasets in [(6, standard), (12, signals)]:
            if datasets:
                figures[number] = response_planes(histograms, datasets=datasets)
    if qcd_cells is not None and "HC2" in list(qcd_cells.axes["segment"]):
        figures[7] = sorted_cells(qcd_cells, "HC2", 0.005)
    return dict(sorted(figures.items()))
