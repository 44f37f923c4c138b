"""The result of a scan over a signal's masses and lifetime."""

from collections.abc import Sequence
from typing import NamedTuple

from ..core.render import Table, percent

PARAMETER_LABELS = {
    "mass": "Scalar mass [GeV]",
    "parent_mass": "Parent scalar mass [GeV]",
    "higgs_mass": "Higgs boson mass [GeV]",
    "lifetime": "Lifetime c tau [mm]",
    "min_pt_hat": "Least pT of the hard process [GeV]",
}


class ScanPoint(NamedTuple):
    """One signal: its events that were generated, kept for having a jet, and tagged.

    An event is tagged if it has an anomalous jet. ``efficiency`` is the tagged fraction of the
    kept events. ``acceptance_x_efficiency`` is that of the generated ones, within ``low``
    to ``high`` at 68%.
    """

    parameters: dict[str, float]
    generated: int
    kept: int
    tagged: int
    efficiency: float
    acceptance_x_efficiency: float
    low: float
    high: float


def scan_table(points: Sequence[ScanPoint]) -> Table:
    """Return a row for each point."""
    header = [PARAMETER_LABELS[name] for name in points[0].parameters]
    header += ["generated", "with a jet", "tagged", "efficiency", "acceptance x efficiency"]
    rows = [
        [
            *(f"{value:g}" for value in point.parameters.values()),
            *(f"{count:,}" for count in (point.generated, point.kept, point.tagged)),
            percent(point.efficiency),
            percent(point.acceptance_x_efficiency),
        ]
        for point in points
    ]
    return Table("Events with an anomalous jet", header, rows)
