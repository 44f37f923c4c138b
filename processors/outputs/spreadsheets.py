"""Efficiencies, event counts and yields as CSV."""

import math
from collections.abc import Iterable, Mapping
from pathlib import Path

from anomaly.results.cutflow import Cutflow
from anomaly.results.efficiency import Efficiency

from .csv_file import write_csv
from .results import Results

EFFICIENCIES, CUTFLOW, YIELDS = "efficiencies.csv", "cutflow.csv", "yields.csv"
#: Those that every evaluation writes.
SPREADSHEETS = EFFICIENCIES, CUTFLOW
_COLUMNS = ("dataset", "selection", "segment", "jets", "passed", "efficiency", "low", "high")


def write_spreadsheets(folder: Path, results: Results) -> None:
    """Write the efficiencies, the cutflow and, if a dataset has a cross section, the yields."""
    _write_efficiencies(folder / EFFICIENCIES, results.efficiencies)
    _write_cutflows(folder / CUTFLOW, results.cutflows)
    if results.scales:
        _write_yields(folder / YIELDS, results.efficiencies, results.scales, results.run.lumi)


def _write_efficiencies(path: Path, rows: Iterable[Efficiency]) -> None:
    """Write a line for each dataset, selection and segment."""
    write_csv(path, _COLUMNS, (row[: len(_COLUMNS)] for row in rows))


def _write_cutflows(path: Path, cutflows: Mapping[str, Cutflow]) -> None:
    header = ["dataset", "generated", "read", "kept", "tagged"]
    for name in ("efficiency", "acceptance_x_efficiency"):
        header += [name, f"{name}_low", f"{name}_high"]
    lines = [
        [name, *each[:4], *each.efficiency, *each.acceptance_x_efficiency]
        for name, each in cutflows.items()
    ]
    write_csv(path, header, lines)


def _write_yields(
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
    write_csv(path, header, lines)
