"""ROC curves, and the significance improvement along them."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import hist
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from ..results.efficiency import efficiencies, totals
from ..results.roc import roc_curve
from . import style

_DASHES = ("-", "--", ":", "-.")


def roc(
    results: style.Histograms | Mapping[str, style.Histograms],
    signals: Sequence[str] | None = None,
    background: str = "qcd",
    selection: str = "leading",
) -> Figure:
    """Draw efficiency and significance improvement against the mistag rate, for cuts on oddness.

    A marker shows each finder's own working point. A curve ends at ten background jets.

    Args:
        results: One evaluation, or one for each finder's name.
        signals: The datasets to draw; by default, those not named after a standard class.
        background: The dataset whose mistag rate is drawn.
        selection: "leading" or "all".
    """
    finders = _by_finder(results)
    first = next(iter(finders.values()))
    if signals is None:
        others = (name for name in first["counts"].axes["dataset"] if f"p_{name}" not in first)
        signals = [name for name in others if name != background][: style.MAX_COLOURS]
    signals = style.chosen(first["counts"], signals)
    figure, (left, right) = style.panels(2, width=5)
    for number, histograms in enumerate(finders.values()):
        dashes = _DASHES[number % len(_DASHES)]
        working_point = totals(efficiencies(histograms), selection)
        for index, signal in enumerate(signals):
            curve, colour = roc_curve(histograms, signal, background, selection), _colour(index)
            mistag, (value, low, high) = 100 * curve.mistag.value, curve.efficiency
            left.plot(mistag, 100 * value, dashes, color=colour)
            left.fill_between(mistag, 100 * low, 100 * high, color=colour, alpha=0.15, linewidth=0)
            right.plot(mistag, curve.significance_improvement, dashes, color=colour)
            if rate := working_point[background].efficiency:
                kept = working_point[signal].efficiency
                left.plot(100 * rate, 100 * kept, color=colour, marker=_marker(number))
                right.plot(100 * rate, kept / math.sqrt(rate), color=colour, marker=_marker(number))
    for axes in (left, right):
        axes.set_xlim(min(axes.dataLim.x0, 1) * 0.8 if axes.dataLim.x0 > 0 else 0.8, 100)
        style.log_scale(axes, "x")
        axes.set_xlabel(f"Mistag rate of {background} ({selection} jets) [%]", parse_math=False)
        axes.grid(alpha=0.3)
    left.set(ylim=(0, 102), ylabel="Efficiency [%]")
    right.set(ylim=(0, None), ylabel="Significance improvement")
    _legend(figure, signals, list(finders))
    return figure


def _by_finder(results: Any) -> dict[str, Mapping[str, hist.Hist]]:
    if isinstance(results, Mapping) and not isinstance(results.get("counts"), hist.Hist):
        return {name: style.histograms_of(each) for name, each in results.items()}
    return {"working point": style.histograms_of(results)}


def _colour(index: int) -> str:
    return style.look(index)["color"]


def _marker(index: int) -> str:
    return style.look(index)["marker"]


def _legend(figure: Figure, signals: Sequence[str], finders: Sequence[str]) -> None:
    handles = [Line2D([], [], color=_colour(index)) for index in range(len(signals))]
    for number in range(len(finders)):
        dashes: Any = _DASHES[number % len(_DASHES)] if len(finders) > 1 else ""
        handles.append(Line2D([], [], color="0.4", linestyle=dashes, marker=_marker(number)))
    style.legend(figure, handles, [*signals, *finders])
