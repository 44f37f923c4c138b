"""A scan's table and figure."""

from collections.abc import Sequence
from pathlib import Path

from anomaly.plots.scan import scan_curves
from anomaly.results.scan import ScanPoint

from .csv_file import write_csv

_TABLE, *_FIGURES = SCAN_FILES = ("scan.csv", "scan.png", "scan.pdf")


def write_scan(folder: Path, points: Sequence[ScanPoint], title: str) -> None:
    """Write a line for each point, and draw them."""
    header = [*points[0].parameters, *ScanPoint._fields[1:]]
    write_csv(folder / _TABLE, header, ([*each.parameters.values(), *each[1:]] for each in points))
    figure = scan_curves(points, title)
    for name in _FIGURES:
        figure.savefig(folder / name, dpi=150)
