"""Efficiencies and yields as CSV."""

import csv
import math
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

from anomaly.results.efficiency import Efficiency

from .results import Results

EFFICIENCIES, YIELDS = "efficiencies.csv", "yields.csv"
#: Those that every evaluation writes.
SPREADSHEETS = (EFFICIENCIES,)
_COLUMNS = ("dataset", "selection", "segment", "jets", "passed", "efficiency", "low", "high")


def _as_text(cell: Any) -> Any:
    """Keep a spreadsheet from running a name as a formula."""
    risky = isinstance(cell, str) and cell.lstrip().startswith(("=", "+", "-", "@"))
    return f"'{cell}" if risky else cell


def _write(path: Path, header: Sequence[str], rows: Iterable[Sequence[Any]]) -> None:
    with path.open("w", newline="", encoding="utf-8") as stream:
        csv.writer(stream).writerows([header, *(map(_as_text, row) for row in rows)])


def write_efficiencies(path: Path, rows: Iterable[Efficiency]) -> None:
    """Write a line for each dataset, selection and segment."""
    _write(path, _COLUMNS, (row[: len(_COLUMNS)] for row in rows))


def write_yields(
    path: Path, rows: Iterable[Efficiency], scales: Mapping[str, float], lumi: float | None
) -> None:
    """Write what passes in pb and, with a luminosity in 1/fb, as a count.

    ``scales`` holds the pb of a unit of weight, for the datasets that have a cross section.
    """
    header = [*_COLUMNS[:3], "cross_section_pb", "cross_section_error_pb", "yield", "yield_error"]
    lines = []
    for row in rows:
        if row.dataset in scales:
            picobarns = [each * scales[row.dataset] for each in (row.sumw, math.sqrt(row.sumw2))]
            counts = [each * lumi * 1000 if lumi else "" for each in picobarns]
            lines.append([*row[:3], *picobarns, *counts])
    _write(path, header, lines)


def write_spreadsheets(folder: Path, results: Results) -> None:
    """Write the efficiencies and, if a dataset has a cross section, the yields."""
    write_efficiencies(folder / EFFICIENCIES, results.efficiencies)
    if results.scales:
        write_yields(folder / YIELDS, results.efficiencies, results.scales, results.run.lumi)
