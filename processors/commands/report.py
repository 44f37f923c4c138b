"""``report``: the page, tables and figures of a results folder, made anew."""

from pathlib import Path

from ..outputs.folder import Folder
from ..outputs.report import write_report
from ..outputs.results import Results


def report(folder: str | Path, *, paper_figures: bool = False) -> None:
    """Rebuild ``report.html``; with ``paper_figures``, add those of the paper's twelve."""
    results = Results.load(folder)
    record = results.record
    identity = record["command"], record["settings"], record["inputs"]
    place = Folder(folder, *identity, overwrite=False)
    with place.store, place.publishing(record, adding=True) as scratch:
        write_report(scratch, results, paper_figures=paper_figures)
