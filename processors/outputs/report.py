"""The page that a person reads, with its figures and its tables in LaTeX."""

import base64
import itertools
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from anomaly import plots
from anomaly.core.render import Table, latex, render
from anomaly.finder.summary import finder_tables
from anomaly.plots.style import MAX_DATASETS
from anomaly.results.explanation import explain

from .anomalies import ANOMALIES, most_anomalous
from .record import RunRecord
from .results import Results

REPORT, _TABLES = "report.html", "tables.tex"
REPORT_FILES = REPORT, _TABLES
# These keep the page small for any size of run.
_JETS_SHOWN, _ROWS_SHOWN, _NOTES_SHOWN, _TEXT_SHOWN = 12, 200, 40, 400


class _Answer(NamedTuple):
    headline: str
    detail: str
    good: bool = True


def has_paper_figures(record: RunRecord | None) -> bool:
    """Tell whether a folder's results include the paper's figures, which then stay current."""
    return record is not None and any(name.startswith("figure_") for name in record.outputs)


def write_report(folder: Path, results: Results, *, paper_figures: bool = False) -> None:
    """Write report.html, tables.tex, and each figure as PNG and PDF."""
    shown = []
    for name, caption, figure in _figures(results, paper_figures):
        figure.savefig(folder / f"{name}.png", dpi=110)
        figure.savefig(folder / f"{name}.pdf", metadata={"CreationDate": None})
        shown.append((caption, base64.b64encode((folder / f"{name}.png").read_bytes()).decode()))
    all_tables, finder = results.tables(), results.finder
    (folder / _TABLES).write_text(latex(all_tables), encoding="utf-8")
    jets = most_anomalous(results.folder / ANOMALIES, finder.recipe.classes, _JETS_SHOWN)
    page = render(
        "report",
        answers=list(_answers(results)),
        notes=_notes(results),
        tables=[_shortened(table) for table in all_tables],
        figures=shown,
        explanations=explain(finder, jets) if len(jets) else [],
        provenance=_provenance(results.record),
        finder_tables=finder_tables(finder.contents),
    )
    (folder / REPORT).write_text(page, encoding="utf-8")


def _figures(results: Results, paper_figures: bool) -> Iterator[tuple[str, str, Any]]:
    histograms, finder = results.histograms, results.finder
    yield (
        "efficiency_by_segment",
        "The share of leading jets that pass in each segment.",
        plots.efficiency_by_segment(histograms),
    )
    yield (
        "efficiency_curves",
        "The share of all jets that pass.",
        plots.efficiency_curves(histograms),
    )
    if paper_figures:
        datasets = results.record["datasets"]
        standard = [k for k, about in datasets.items() if about["class"] in finder.recipe.classes]
        signals = [name for name in datasets if name not in standard]
        cells = finder.occupancy("qcd")
        drawn = plots.paper_figures(
            histograms, standard[:MAX_DATASETS], signals[:MAX_DATASETS], cells
        )
        for number, figure in drawn.items():
            yield f"figure_{number:02}", f"As the paper's Figure {number}.", figure


def _answers(results: Results) -> Iterator[_Answer]:
    record, rows = results.record, results.efficiencies
    events = sum(about["events"] for about in record["datasets"].values())
    if record["complete"]:
        yield _Answer("The run is complete", f"Each of {events:,} events was counted once.")
    else:
        detail = f"Files left out: {len(record['failed']):,}. The others hold {events:,} events."
        yield _Answer("The run is not complete", detail, good=False)

    totals = [row for row in rows if (row.selection, row.segment) == ("all", "total")]
    beyond = sum(about["anomalous_extrapolated"] for about in record["datasets"].values())
    detail = f"of {sum(row.jets for row in totals):,} that were judged."
    if beyond:
        detail += f" Of them, {beyond:,} lie beyond the calibrated range."
    yield _Answer(f"{sum(row.passed for row in totals):,} jets are anomalous", detail)

    checks = results.checks
    if broken := sum(not check.holds for check in checks):
        yield _Answer("Promised rates are broken", f"in {broken} of {len(checks)} checks.", False)
    elif checks:
        yield _Answer("The promised rates hold", f"in all {len(checks)} checks, within error.")
    else:
        yield _Answer("The promised rates were not checked", "No dataset is of a standard class.")


def _notes(results: Results) -> list[str]:
    record = results.record
    left_out = (
        f"Left out {e['file']}: {e['reason']}" for e in record["failed"] + record["dropped"]
    )
    notes = list(itertools.chain([record["finder"]["scope"]], left_out, results.caveats()))
    more = [f"{len(notes) - _NOTES_SHOWN} more are in run.json."] * (len(notes) > _NOTES_SHOWN)
    return [note[: 2 * _TEXT_SHOWN] for note in notes[:_NOTES_SHOWN]] + more


def _shortened(table: Table) -> Table:
    cut = f" (the first {_ROWS_SHOWN} rows)" * (len(table.rows) > _ROWS_SHOWN)
    rows = [[cell[:_TEXT_SHOWN] for cell in row] for row in table.rows[:_ROWS_SHOWN]]
    return Table(table.title + cut, table.header, rows)


def _provenance(record: dict[str, Any]) -> dict[str, str]:
    files = [path for paths in record["inputs"].values() for path in paths]
    selections = record["settings"]["selections"].items()
    return {
        "Finder": f"{record['finder']['digest']}, of the recipe {record['finder']['recipe']}",
        "Files": ", ".join(files[:10]) + f", and {len(files) - 10:,} more" * (len(files) > 10),
        "Selections": ", ".join(f"{name}: {each}" for name, each in selections) or "none",
        "Chunks": ", ".join(f"{count:,} {what}" for what, count in record["chunks"].items()),
        "Versions": ", ".join(f"{name} {each}" for name, each in record["versions"].items()),
    }
