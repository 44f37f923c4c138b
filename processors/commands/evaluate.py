"""``evaluate``: from a finder and events to efficiencies, histograms and anomalous jets."""

import math
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from typing import Any, Unpack

from anomaly.controls.counts import CONDITIONS
from anomaly.core.errors import InputError
from anomaly.core.statistics import Moments
from anomaly.finder.finder import Finder
from anomaly.results.rate_checks import compare_conditions

from ..inputs.filesets import Input
from ..outputs.anomalies import ANOMALIES, AnomalyWriter
from ..outputs.histograms import HISTOGRAMS, write_histograms
from ..outputs.report import REPORT, write_report
from ..outputs.results import FINDER, Results
from ..outputs.spreadsheets import EFFICIENCIES, YIELDS, write_efficiencies, write_yields
from ..reading.chunk import ReadingOptions
from ..running.job import Job
from ..running.options import Running
from ..stages.evaluation import EvaluationProcessor
from ..stages.jet_records import to_table
from .folder_job import computed, dataset_records


def evaluate(
    finder: Finder | str | Path,
    inputs: Input | Iterable[Input],
    output: str | Path,
    *,
    lumi: float | None = None,
    peak_lumi: float = 2e34,
    overwrite: bool = False,
    running: Running | None = None,
    **reading: Unpack[ReadingOptions],
) -> Results:
    """Apply a finder, and write the results to the folder ``output``.

    Args:
        finder: A finder, or the path of one.
        inputs: Filesets, files, globs, folders or URLs.
        output: The folder. Chunks that it already holds are not computed again.
        lumi: The luminosity, in 1/fb, for the yields of datasets with a cross section.
        peak_lumi: The luminosity, in 1/(cm2 s), for their trigger rates.
        overwrite: Replace the results of another command in that folder.
        running: Where and how to run.
        reading: See :class:`ReadingOptions`.
    """
    for each in (lumi, peak_lumi):
        if each is not None and not 0 < each < math.inf:
            raise InputError(f"A luminosity must be above 0, not {each:g}.")
    processor = EvaluationProcessor(finder, **reading)
    finder, record = processor.finder, dict[str, Any]()
    with (
        computed(
            *("evaluate", processor, inputs, output),
            running=running,
            overwrite=overwrite,
            outputs=[EFFICIENCIES, HISTOGRAMS, ANOMALIES, REPORT],
        ) as (job, folder),
        folder.publishing(record) as scratch,
    ):
        with AnomalyWriter(scratch / ANOMALIES) as anomalies:
            for (file, *_), summary in job.summaries(folder.store):
                segments = finder.recipe.segment_names
                anomalies.add(
                    to_table(summary.rows, segments, dataset=file.dataset, file=file.path)
                )
        record |= (
            job.ledger.record() | _describe(job, finder) | {"lumi": lumi, "peak_lumi": peak_lumi}
        )
        histograms = processor.histograms(job.sums)
        results = Results(scratch, folder.full_record(record, []), histograms, finder)
        finder.save(scratch / FINDER)
        write_histograms(scratch / HISTOGRAMS, results.histograms)
        write_efficiencies(scratch / EFFICIENCIES, results.efficiencies)
        if results.scales:
            write_yields(scratch / YIELDS, results.efficiencies, results.scales, lumi)
        write_report(scratch, results)
    return replace(results, folder=folder.path)


def _describe(job: Job, finder: Finder) -> dict[str, Any]:
    datasets = dataset_records(job)
    for name, about in datasets.items():
        seen = {key: Moments.from_array(job.sums[name][f"moments:{key}"]) for key in CONDITIONS}
        about["anomalous_extrapolated"] = int(job.sums[name]["extrapolated"])
        about["conditions"] = compare_conditions(finder, about["class"], seen)
    return {
        "datasets": datasets,
        "finder": {
            "digest": finder.digest,
            "recipe": finder.recipe.name,
            "scope": finder.scope,
            "promises": [promise._asdict() for promise in finder.promises],
        },
    }
