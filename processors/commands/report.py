"""``report``: the page, tables and figures of a results folder, made anew."""

from pathlib import Path

from ..outputs.folder import Folder
from ..outputs.report import has_paper_figures, write_report
from ..outputs.results import Results


def report(folder: str | Path, *, paper_figures: bool = False, overwrite: bool = False) -> None:
    """Rebuild ``report.html``; with ``paper_figures``, add those of the paper's twelve.

    A page, table or figure that has been edited is replaced only with ``overwrite``.
    """
    results = Results.load(folder)
    run = results.run
    place = Folder(folder, run.command, run.settings, run.inputs, overwrite=overwrite)
    with place.store, place.publishing(run, adding=True) as draft:
        write_report(draft.path, results, paper_figures=paper_figures or has_paper_figures(run))
