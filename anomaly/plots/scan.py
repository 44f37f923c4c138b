"""The figure of a scan."""

from collections.abc import Sequence

import numpy as np
from matplotlib.figure import Figure

from ..results.scan import PARAMETER_LABELS, ScanPoint
from .style import log_scale, look, panels

# Values that span more than this factor get a logarithmic axis.
_WIDE_RANGE = 8


def scan_curves(points: Sequence[ScanPoint], title: str = "") -> Figure:
    """Draw acceptance times efficiency against the parameter that has the most values.

    Each combination of the other parameters is a curve.
    """
    values = {name: {p.parameters[name] for p in points} for name in points[0].parameters}
    along = max(values, key=lambda name: len(values[name]))
    curves: dict[str, list[ScanPoint]] = {}
    for point in sorted(points, key=lambda each: each.parameters[along]):
        others = (f"{k} = {value:g}" for k, value in point.parameters.items() if k != along)
        curves.setdefault(", ".join(others), []).append(point)

    figure, (axes,) = panels(1, width=5.5, height=4.2)
    for index, (label, curve) in enumerate(curves.items()):
        tagged = np.array([point.acceptance_x_efficiency for point in curve])
        bounds = np.array([(point.low, point.high) for point in curve]).T
        x = [point.parameters[along] for point in curve]
        axes.errorbar(x, 100 * tagged, 100 * abs(bounds - tagged), label=label, **look(index))
    if max(values[along]) > _WIDE_RANGE * min(values[along]) > 0:
        log_scale(axes, "x", subs=(1, 2, 5))
    axes.set(xlabel=PARAMETER_LABELS[along], ylabel="Acceptance x efficiency [%]", ylim=(0, None))
    axes.set_title(title, parse_math=False)
    if len(values) > 1:
        axes.legend(frameon=False, fontsize="small")
    return figure
