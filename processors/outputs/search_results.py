"""What ``search`` returns and writes."""

import json
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any
from urllib.parse import quote

from anomaly.core.render import Table, listed, render
from anomaly.finder.finder import Finder
from anomaly.search import summary
from anomaly.search.analysis import Analysis
from anomaly.search.excess import Excess

from ..inputs.places import Place
from .record import RunRecord

if TYPE_CHECKING:
    from matplotlib.figure import Figure

SEARCH, PAGE = "search.json", "report.html"
SEARCH_FILES = (SEARCH, PAGE)
_NOTES_SHOWN = 20


@dataclass(frozen=True, repr=False)
class SearchResults:
    """A search's outcome. In Jupyter it shows its answers and limits.

    Attributes:
        folder: Where it was written.
        run: The contents of run.json.
        analysis: The histograms, the fits and the limits, as objects.
        excesses: What the excess of the ``bump`` hunt and of the ``count`` is, if they have one.
    """

    folder: Place
    run: RunRecord
    finder: Finder
    analysis: Analysis
    excesses: dict[str, Excess]

    @cached_property
    def record(self) -> dict[str, Any]:
        """The contents of search.json."""
        record = self.analysis.record()
        record["complete"] = self.run.complete
        for test, excess in self.excesses.items():
            record[test]["kinds"] = excess.kinds
            record[test]["extrapolated"] = excess.extrapolated
            record[test]["features"] = [each._asdict() for each in excess.features]
        for name, limit in record["limits"].items():
            if limit["status"] == "ok":
                limit["workspace"] = f"workspace_{quote(name, safe='')}.json"
        return record

    def figure(self) -> "Figure":
        """Draw the spectrum with the best window, beside the one that closes worst."""
        from anomaly.search.figures import spectra

        return spectra(self.analysis.hunt, self.analysis.data.kinds)

    def tables(self) -> list[Table]:
        """Return the limits, if there are signals."""
        return [summary.limit_table(self.record)] if self.record["limits"] else []

    def caveats(self) -> list[str]:
        """Say what qualifies this search's answers."""
        outside = [
            f"{name}: the finder does not fit ({'; '.join(about.outside)}). The search relies on "
            "its mistag rates, so an excess may be none."
            for name, about in self.run.datasets.items()
            if about.outside
        ]
        notes = [*outside, *self.run.notes]
        for name, about in self.run.datasets.items():
            if faulty := about.unphysical + about.not_finite + about.too_large:
                notes.append(f"{name}: {faulty:,} faulty jets were left out.")
        if len(notes) > _NOTES_SHOWN:
            notes[_NOTES_SHOWN:] = [f"{len(notes) - _NOTES_SHOWN:,} more notes are in run.json."]
        return [*notes, *summary.warnings(self.record)]

    def write(self, folder: Path) -> None:
        """Write search.json, the page, and a pyhf workspace for each limit."""
        from anomaly.search.page import page

        files = {SEARCH: self.record}
        for name, signal in self.analysis.limits.items():
            if signal.limit:
                about = self.record["limits"][name]
                unit = "pb" if self.analysis.lumi else "events"
                measurement = f"mu = 1 is {about[f'expected_{unit}']:.6g} {unit}"
                files[about["workspace"]] = signal.limit.workspace(measurement)
        for name, data in files.items():
            text = json.dumps(data, indent=1, allow_nan=False)
            (folder / name).write_text(text + "\n", encoding="utf-8")
        notes = self.caveats()
        if left_out := len(self.run.failed) + len(self.run.dropped):
            notes.insert(0, f"Files left out, as failed or as copies: {left_out:,}. See run.json.")
        html = page(
            self.analysis, self.record, self.excesses, self.finder.kinds, notes, self._provenance()
        )
        (folder / PAGE).write_text(html, encoding="utf-8")

    def _provenance(self) -> dict[str, str]:
        sizes = [f"{name} ({about.events:,})" for name, about in self.run.datasets.items()]
        return {
            "Finder": f"{self.finder.digest}, of the recipe {self.finder.recipe.name}",
            "Datasets, with their events": listed(sizes, _NOTES_SHOWN),
            "Versions": ", ".join(f"{name} {each}" for name, each in self.run.versions.items()),
        }

    def _repr_html_(self) -> str:
        answers = [*summary.answers(self.record), *summary.closure_answers(self.record)]
        return render("results", answers=answers, notes=self.caveats(), tables=self.tables())

    def __repr__(self) -> str:
        return f"<SearchResults in {self.folder}>"
