"""``evaluate``: from a finder and events to efficiencies, histograms and anomalous jets."""

import math
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Unpack

import hist

from anomaly.core.errors import InputError
from anomaly.core.render import listed
from anomaly.finder.finder import Finder

from ..inputs.datasets import Input
from ..outputs.anomalies import ANOMALIES, publish_anomalies
from ..outputs.histograms import HISTOGRAMS, write_histograms
from ..outputs.record import FinderRecord
from ..outputs.report import REPORT_FILES, has_paper_figures, write_report
from ..outputs.results import FINDER, Results
from ..outputs.spreadsheets import SPREADSHEETS, write_spreadsheets
from ..outputs.variations import VARIATIONS, variation_totals, write_variations
from ..reading.reader import ReadingOptions
from ..reading.variations import NOMINAL
from ..running.options import Running
from ..stages.evaluation import Evaluation
from .folder_job import computed

PEAK_LUMI = 2e34


def evaluate(
    finder: Finder | str | Path,
    inputs: Input | Iterable[Input],
    output: str | Path,
    *,
    rates: Mapping[str, float] | None = None,
    vary: Iterable[str] = (),
    lumi: float | None = None,
    peak_lumi: float = PEAK_LUMI,
    extrapolate: bool = False,
    overwrite: bool = False,
    running: Running | None = None,
    **reading: Unpack[ReadingOptions],
) -> Results:
    """Apply a finder, and write the results to the folder ``output``.

    Args:
        finder: A finder, or the path of one.
        inputs: Filesets, files, globs, folders or URLs.
        output: The folder, or its URL. Chunks that it already holds are not computed again.
        rates: Other mistag rates than the finder's, by class.
        vary: Systematic variations: ``jes=0.03``, ``tracking=0.02`` or ``weight=BRANCH``.
        lumi: The luminosity, in 1/fb, for the yields of datasets with a cross section.
        peak_lumi: The luminosity, in 1/(cm2 s), for their trigger rates.
        extrapolate: Measure datasets that the finder does not fit, and claim no rate for them.
        overwrite: Compute everything afresh, and replace other results in that folder.
        running: Where and how to run.
        reading: See :class:`ReadingOptions`.
    """
    for each in (lumi, peak_lumi):
        if each is not None and not 0 < each < math.inf:
            raise InputError(f"A luminosity must be above 0, not {each:g}.")
    # Applied as it is, a finder is written back as it is, so it may lie in the folder.
    finder_file = [finder] if rates and not isinstance(finder, Finder) else []
    finder = finder if isinstance(finder, Finder) else Finder.load(finder)
    finder = finder.with_rates(**rates) if rates else finder
    stage = Evaluation(finder, extrapolate=extrapolate, vary=vary, **reading)
    with computed(
        "evaluate",
        stage,
        inputs,
        output,
        outputs=[*SPREADSHEETS, HISTOGRAMS, ANOMALIES, FINDER, *REPORT_FILES],
        running=running,
        overwrite=overwrite,
        also_reads=finder_file,
    ) as (job, folder, totals, record):
        histograms = stage.finish(totals)
        datasets, variations = histograms.pop("datasets"), histograms.pop("variations", None)
        notes = [*record.notes, *(_cut_short(variations) if variations else ())]
        bare = [name for name, each in datasets.items() if each.pb_per_weight is None]
        if bare and (lumi or peak_lumi != PEAK_LUMI):
            notes.append(_no_yields(bare))
        about = {"datasets": datasets, "finder": _described(finder), "notes": notes}
        record = record.model_copy(update=about | {"lumi": lumi, "peak_lumi": peak_lumi})
        paper_figures = has_paper_figures(folder.earlier())
        with folder.publishing(record) as draft:
            results = Results(draft.place, record, histograms, finder)
            parts = [folder.store.rows(each) for own in job.loop.done.values() for each in own]
            publish_anomalies(draft, parts)
            finder.save(draft.path / FINDER)
            write_histograms(draft.path / HISTOGRAMS, histograms)
            write_spreadsheets(draft.path, results)
            if variations:
                write_variations(draft.path, variations)
                draft.send(VARIATIONS)
            write_report(draft.path, results, paper_figures=paper_figures)
    return replace(results, folder=folder.path, run=folder.record)


def _cut_short(variations: Mapping[str, hist.Hist]) -> Iterator[str]:
    """Say which datasets lose jets across the pT cut, but gain none, as when they were skimmed."""
    jets = {
        (name, row.dataset): row.jets
        for name, row in variation_totals(variations)
        if row.selection == "all"
    }
    for (name, dataset), lowered in jets.items():
        if name == "jes_down" and lowered + 5 < jets[NOMINAL, dataset] == jets["jes_up", dataset]:
            yield (
                f"{dataset}: it holds no jets below the pT cut, so jes_up lacks those that would "
                "cross it. That makes its yields too low."
            )


def _no_yields(datasets: list[str]) -> str:
    return (
        f"The luminosity (--lumi) has no effect on {listed(datasets)}: "
        "yields need a cross section, as metadata.xsec."
    )


def _described(finder: Finder) -> FinderRecord:
    return FinderRecord(
        digest=finder.digest,
        recipe=finder.recipe.name,
        scope=finder.scope,
        promises=[promise._asdict() for promise in finder.promises],
    )
