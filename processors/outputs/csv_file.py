"""CSV files in which users' names stay text."""

import csv
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any


def _as_text(cell: Any) -> Any:
    """Keep a spreadsheet from running a name as a formula."""
    risky = isinstance(cell, str) and cell.lstrip().startswith(("=", "+", "-", "@"))
    return f"'{cell}" if risky else cell


def write_csv(path: Path, header: Sequence[str], rows: Iterable[Sequence[Any]]) -> None:
    """Write a header and rows."""
    with path.open("w", newline="", encoding="utf-8") as stream:
        csv.writer(stream).writerows([header, *(map(_as_text, row) for row in rows)])
