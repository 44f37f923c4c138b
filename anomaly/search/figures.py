"""The search's figures. Each shows a result on the left, and its closure test on the right."""

import textwrap
from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, NullFormatter, StrMethodFormatter
from scipy.special import gammaincinv, ndtr

from .bumps import Bump, Hunt
from .categories import MASS_EDGES, WORKING_POINTS
from .counting import Count, Counting

_BACKGROUND, _WINDOW, _PEAKS = "#0072B2", "#E69F00", "#009E73"


def _two_panels(height: float) -> tuple[Figure, Any]:
    figure = Figure(figsize=(10, height), layout="constrained")
    return figure, figure.subplots(1, 2)


def _title(axes: Any, text: str) -> None:
    axes.set_title(textwrap.fill(text, 58), fontsize="medium", loc="left", parse_math=False)


def spectra(hunt: Hunt, kinds: Sequence[str]) -> Figure:
    """Draw the category with the best window, and the looser one that closes worst."""
    figure, panels = _two_panels(4.2)
    sides = [("Best window", hunt.bumps), ("Worst closure", hunt.closure)]
    for axes, (role, bumps) in zip(panels, sides, strict=True):
        if bumps:
            _spectrum(axes, bumps[0])
            _title(axes, f"{role}: {bumps[0].category.describe(kinds)}")
        else:
            axes.set_axis_off()
    return figure


def _spectrum(axes: Any, bump: Bump) -> None:
    spectrum, smooth = bump.spectrum, bump.fit.smooth
    events, unit, filled = spectrum.events, spectrum.unit, spectrum.events > 0
    low = gammaincinv(events[filled], ndtr(-1))
    high = gammaincinv(events[filled] + 1, ndtr(1))
    axes.errorbar(
        np.sqrt(MASS_EDGES[:-1] * MASS_EDGES[1:])[filled],
        spectrum.observed[filled],
        np.abs([low, high] - events[filled]) * unit[filled],
        fmt="o",
        color="black",
        markersize=3.5,
        linewidth=1,
        label="Observed",
    )
    axes.stairs(smooth, MASS_EDGES, color=_BACKGROUND, linewidth=1.5, label="Background")
    down, up = spectrum.peak_range(smooth)
    axes.stairs(
        smooth + up,
        MASS_EDGES,
        baseline=smooth + down,
        fill=True,
        color=_PEAKS,
        alpha=0.25,
        label="Room for standard peaks",
    )
    label = f"{bump.window.low:g} to {bump.window.high:g} GeV: {bump.local_z:.1f} sigma local"
    axes.axvspan(bump.window.low, bump.window.high, color=_WINDOW, alpha=0.25, label=label)

    bins = np.flatnonzero(filled | (spectrum.failing > 0))
    top = max((high * unit[filled]).max(), (smooth + up).max())
    bottom = min(0.3 * unit[filled].min(), max(0.1 * smooth.max(), 1e-6 * top))
    axes.set(xscale="log", yscale="log", xlim=MASS_EDGES[[bins[0], bins[-1] + 1]])
    axes.set(ylim=(bottom, top * (top / bottom) ** 0.45))
    axes.set(xlabel="Mass of the two hardest jets [GeV]", ylabel="Events per bin")
    axes.xaxis.set_major_locator(LogLocator(subs=(1, 2, 5)))
    axes.xaxis.set_major_formatter(StrMethodFormatter("{x:g}"))
    axes.xaxis.set_minor_formatter(NullFormatter())
    axes.legend(frameon=False, fontsize="small", loc="upper right")


def counts(counting: Counting, kinds: Sequence[str]) -> Figure:
    """Draw the best kind of jet at each working point, and every kind in the looser category."""
    figure, (left, right) = _two_panels(3.8)
    kind = counting.counts[0].category.kind
    tail = [each for each in counting.counts if each.category.kind == kind]
    tail.sort(key=lambda each: each.category.working_point)
    _counts(left, tail, [str(WORKING_POINTS[each.category.working_point]) for each in tail])
    _title(left, f"Single jets: {'any kind' if kind is None else kinds[kind]}")
    left.set_xlabel("Working point")

    loose = {each.category.kind: each for each in counting.closure + counting.spills}
    _counts(right, [loose[index] for index in range(len(kinds))], kinds)
    _title(right, f"Closure: jets that pass only the {WORKING_POINTS[0]} working point")
    right.tick_params(axis="x", labelrotation=20)
    return figure


def _counts(axes: Any, rows: Sequence[Count], names: Sequence[str]) -> None:
    x = np.arange(len(rows))
    observed, expected, error = np.array([(r.observed, r.expected, r.error) for r in rows]).T
    axes.bar(x, 2 * error, 0.6, expected - error, color=_BACKGROUND, alpha=0.3, label="Its error")
    axes.hlines(expected, x - 0.3, x + 0.3, color=_BACKGROUND, label="Predicted")
    axes.plot(x, observed, "o", color="black", label="Observed", clip_on=False)
    axes.set_xticks(x, names, parse_math=False)
    axes.set_yscale("symlog", linthresh=1)
    axes.set(ylabel="Jets", ylim=(0, 30 * max(observed.max(), expected.max(), 1)))
    axes.legend(frameon=False, fontsize="small", ncols=3)
