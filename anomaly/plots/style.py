"""The look that all figures share."""

import base64
import io
from collections.abc import Mapping, Sequence
from typing import Any, Protocol

import hist
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import FuncFormatter, LogLocator, NullLocator

from ..core.errors import InputError, suggest
from ..core.render import clipped

# Okabe and Ito's colours, which colour-blind readers can tell apart; markers differ too.
_COLOURS = ("#0072B2", "#E69F00", "#009E73", "#000000", "#CC79A7", "#56B4E9", "#D55E00")
_MARKERS = "osD^vP<>X*"
_LINES = ("-", "--", ":")
MAX_DATASETS, MAX_COLOURS = 14, len(_COLOURS)
_NAME_LENGTH = 32


class _Results(Protocol):
    @property
    def histograms(self) -> Mapping[str, hist.Hist]: ...


#: The histograms of an evaluation, or the results that hold them.
Histograms = Mapping[str, hist.Hist] | _Results


def histograms_of(source: Histograms) -> Mapping[str, hist.Hist]:
    """Return the histograms themselves."""
    return source if isinstance(source, Mapping) else source.histograms


def named(source: Histograms, name: str) -> hist.Hist:
    """Return one histogram, or say which there are."""
    histograms = histograms_of(source)
    if name not in histograms:
        raise InputError(f"There is no histogram {name!r}. {suggest(name, histograms)}")
    return histograms[name]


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


def log_scale(axes: Any, name: str, subs: tuple[float, ...] = (1,)) -> None:
    """Make the axis "x" or "y" logarithmic, with plain numbers at these multiples of 10^n."""
    axes.set(**{f"{name}scale": "log"})
    axis = getattr(axes, f"{name}axis")
    axis.set_major_locator(LogLocator(subs=subs))
    axis.set_minor_locator(NullLocator())
    axis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:g}"))


def png(figure: Figure) -> bytes:
    """Return a figure as a page shows it."""
    image = io.BytesIO()
    figure.savefig(image, format="png", dpi=110)
    return image.getvalue()


def embedded(image: bytes) -> str:
    """Return a PNG as the source of an HTML image."""
    return f"data:image/png;base64,{base64.b64encode(image).decode()}"


def legend(figure: Figure, handles: Sequence[Any], names: Sequence[str]) -> None:
    """Name the datasets above the axes, as plain text."""
    shown = [clipped(name, _NAME_LENGTH) for name in names]
    columns = max(1, int(figure.get_figwidth() // (0.75 + 0.075 * max(map(len, shown), default=0))))
    box = figure.legend(
        handles,
        [f" {name}" for name in shown],
        loc="upper center",
        ncols=columns,
        frameon=False,
        fontsize="small",
        handlelength=3,
        handletextpad=0.2,
        columnspacing=1,
    )
    for text in box.get_texts():
        text.set_parse_math(False)


def chosen(histogram: Any, datasets: Sequence[str] | None) -> list[str]:
    """Return the datasets to draw: those asked for, or as many as stay legible."""
    known = list(histogram.axes["dataset"])
    if datasets is None:
        return known[:MAX_DATASETS]
    names = [datasets] if isinstance(datasets, str) else list(datasets)
    for name in names:
        if name not in known:
            raise InputError(f"There is no dataset {name!r}. {suggest(name, known)}")
    return names


def line_handles(count: int) -> list[Line2D]:
    """Return what a legend shows for the first ``count`` lines."""
    return [Line2D([], [], **line(index)) for index in range(count)]
