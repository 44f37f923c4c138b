"""A scan's table and figure."""

import csv
from collections.abc import Sequence
from pathlib import Path

from anomaly.plots.scan import scan_curves
from anomaly.results.scan import ScanPoint

_TABLE, *_FIGURES = SCAN_FILES = ("scan.csv", "scan.png", "scan.pdf")


def write_scan(folder: Path, points: Sequence[ScanPoint], title: str) -> None:
    """Write a line for each point, and draw them."""
    with (folder / _TABLE).open("w", newline="", encoding="utf-8") as stream:
        writer = csv.writer(stream)
        writer.writerow([*points[0].parameters, *ScanPoint._fields[1:]])
        writer.writerows([*point.parameters.values(), *point[1:]] for point in points)
    figure = scan_curves(points, title)
    for name in _FIGURES:
        figure.savefig(folder / name, dpi=150)
