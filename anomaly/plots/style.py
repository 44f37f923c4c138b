"""The look that all figures share."""

from collections.abc import Sequence
from typing import Any

from matplotlib.figure import Figure
from matplotlib.lines import Line2D

# Okabe and Ito's colours, which colour-blind readers can tell apart; markers differ too.
_COLOURS = ("#0072B2", "#E69F00", "#009E73", "#000000", "#CC79A7", "#56B4E9", "#D55E00")
_MARKERS = "osD^vP<>X*"
_LINES = ("-", "--", ":")
MAX_DATASETS = 14


def look(index: int) -> dict[str, Any]:
    """Return the colour and marker of a dataset."""
    return {"color": _COLOURS[index % len(_COLOURS)], "marker": _MARKERS[index % len(_MARKERS)]}


def line(index: int) -> dict[str, Any]:
    """Return the colour and dashes of a dataset."""
    return {"color": look(index)["color"], "linestyle": _LINES[index % len(_LINES)]}


def panels(count: int, width: float = 4.0, height: float = 3.8) -> tuple[Figure, list[Any]]:
    """Return a row of axes, laid out by hand, which is several times faster than by solver."""
    total = width * count + 0.3
    figure = Figure(figsize=(total, height))
    margins = {"left": 0.75 / total, "right": 1 - 0.15 / total, "bottom": 0.55 / height}
    axes = figure.subplots(
        1, count, squeeze=False, gridspec_kw=margins | {"top": 1 - 0.65 / height, "wspace": 0.25}
    )
    for each in axes[0]:
        each.tick_params(which="both", direction="in", top=True, right=True)
    return figure, list(axes[0])


def legend(figure: Figure, handles: Sequence[Any], names: Sequence[str]) -> None:
    """Name the datasets above the axes, as plain text."""
    shown = [name if len(name) <= 24 else f"{name[:11]}…{name[-12:]}" for name in names]
    columns = max(1, int(figure.get_figwidth() // (0.75 + 0.075 * max(map(len, shown), default=0))))
    box = figure.legend(
        handles,
        [f" {name}" for name in shown],
        loc="upper center",
        ncols=columns,
        frameon=False,
        fontsize="small",
        handletextpad=0.2,
    )
    for text in box.get_texts():
        text.set_parse_math(False)


def chosen(histogram: Any, datasets: Sequence[str] | None) -> list[str]:
    """Return the datasets to draw: those asked for, or as many as stay legible."""
    return list(histogram.axes["dataset"])[:MAX_DATASETS] if datasets is None else list(datasets)


def line_handles(count: int) -> list[Line2D]:
    """Return what a legend shows for the first ``count`` lines."""
    return [Line2D([], [], **line(index)) for index in range(count)]
