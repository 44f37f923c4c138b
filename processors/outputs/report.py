"""The page that a person reads, with its figures and its tables in LaTeX."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from anomaly import plots
from anomaly.core.render import clipped, counted, latex, listed, render, shortened
from anomaly.finder.summary import finder_tables
from anomaly.plots import style
from anomaly.results.explanation import Explanation, explain
from anomaly.results.scores import LOGIT
from anomaly.results.tables import kinds_table

from .anomalies import ANOMALIES
from .anomaly_reading import examples
from .record import RunRecord
from .results import Results

REPORT, _TABLES = "report.html", "tables.tex"
REPORT_FILES = REPORT, _TABLES
# These keep the page small for any size of run.
_NOTES_SHOWN, _ITEMS_SHOWN, _TEXT_SHOWN = 20, 10, 800


class _Figure(NamedTuple):
    name: str
    caption: str
    figure: Any


class _Image(NamedTuple):
    caption: str
    source: str


class _KindSection(NamedTuple):
    title: str
    datasets: str
    examples: list[Explanation]


def has_paper_figures(record: RunRecord | None) -> bool:
    """Tell whether a folder's results include the paper's figures, which then stay current."""
    return record is not None and any(name.startswith("figure_") for name in record.outputs)


def write_report(folder: Path, results: Results, *, paper_figures: bool = False) -> None:
    """Write report.html, tables.tex, and each figure as PNG and PDF."""
    images = {}
    for name, caption, figure in _figures(results, paper_figures):
        image = style.png(figure)
        (folder / f"{name}.png").write_bytes(image)
        figure.savefig(folder / f"{name}.pdf", metadata={"CreationDate": None})
        images[name] = _Image(caption, style.embedded(image))
    summary, by_segment = results.summary_tables(), results.segment_tables()
    kinds = [kinds_table(results.kinds)] if results.kinds else []
    (folder / _TABLES).write_text(latex([*summary, *kinds, *by_segment]), encoding="utf-8")
    sections, chosen_from = _kind_sections(results)
    page = render(
        "report",
        answers=results.answers(),
        notes=_notes(results),
        summary=[shortened(table) for table in summary],
        scope=results.finder.scope,
        kinds=sections,
        sampled=chosen_from if chosen_from < sum(kind.jets for kind in results.kinds) else None,
        images=images,
        by_segment=[shortened(table) for table in by_segment],
        provenance=_provenance(results),
        finder_tables=finder_tables(results.finder.contents),
    )
    (folder / REPORT).write_text(page, encoding="utf-8")


def _kind_sections(results: Results) -> tuple[list[_KindSection], int]:
    finder = results.finder
    found = examples(results.folder / ANOMALIES, finder.recipe.classes, results.standard_datasets)
    sections = []
    for kind in results.kinds:
        counts = [f"{count:,} in {name}" for name, count in kind.by_dataset.items()]
        sections.append(
            _KindSection(
                f"{kind.meaning[:1].upper()}{kind.meaning[1:]}: {counted(kind.jets, 'jet')}",
                clipped(listed(counts, _ITEMS_SHOWN), _TEXT_SHOWN),
                explain(finder, found.jets[kind.name]) if kind.name in found.jets else [],
            )
        )
    return sections, found.chosen_from


def _figures(results: Results, paper_figures: bool) -> Iterator[_Figure]:
    datasets, standard = results.run.datasets, results.standard_datasets
    others = sorted(datasets.keys() - standard)
    qcd = [name for name in standard if datasets[name].jet_class == "qcd" and datasets[name].jets]
    if qcd and others and LOGIT.name in results.histograms:
        background = max(qcd, key=lambda name: datasets[name].jets)
        yield _Figure(
            "roc",
            "What a cut on the oddness keeps, with 68% bands. The significance improvement is the "
            "efficiency over the root of the mistag rate. A curve ends at ten background jets."
            + _first(style.MAX_COLOURS, len(others)),
            plots.roc(results, others[: style.MAX_COLOURS], background),
        )
    first = _first(style.MAX_DATASETS, len(datasets))
    yield _Figure(
        "efficiency_curves",
        f"The fraction of all jets that pass, with 68% intervals.{first}",
        plots.efficiency_curves(results),
    )
    yield _Figure(
        "efficiency_by_segment",
        f"The fraction of leading jets that pass in each segment.{first}",
        plots.efficiency_by_segment(results),
    )
    if paper_figures:
        most, cells = style.MAX_DATASETS, results.finder.occupancy("qcd")
        drawn = plots.paper_figures(results, standard[:most], others[:most], cells)
        for number, figure in drawn.items():
            yield _Figure(f"figure_{number:02}", f"As the paper's Figure {number}.", figure)


def _first(shown: int, datasets: int) -> str:
    return f" The first {shown} of {datasets:,} datasets are drawn." if datasets > shown else ""


def _notes(results: Results) -> list[str]:
    left_out = [*results.run.failed, *results.run.dropped]
    notes = []
    for own in [f"Left out {e.file}: {e.reason}" for e in left_out], list(results.caveats()):
        notes += [clipped(note, _TEXT_SHOWN) for note in own[:_NOTES_SHOWN]]
        if len(own) > _NOTES_SHOWN:
            notes.append(f"See run.json for {len(own) - _NOTES_SHOWN:,} more.")
    return notes


def _provenance(results: Results) -> dict[str, str]:
    run, finder = results.run, results.finder
    files = [path for paths in run.inputs.values() for path in paths]
    selections = [f"{name}: {each}" for name, each in run.settings["selections"].items()]
    return {
        "Finder": f"{finder.digest}, of the recipe {finder.recipe.name}",
        "Files": listed(files, _ITEMS_SHOWN),
        "Selections": listed(selections, _ITEMS_SHOWN) or "none",
        "Chunks": ", ".join(f"{count:,} {what}" for what, count in run.chunks),
        "Versions": ", ".join(f"{name} {each}" for name, each in run.versions.items()),
    }
