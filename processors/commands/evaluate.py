"""``evaluate``: from a finder and events to efficiencies, histograms and anomalous jets."""

import math
from collections.abc import Iterable
from pathlib import Path
from typing import Any, Unpack

from anomaly.controls import CONDITIONS
from anomaly.errors import InputError
from anomaly.finder import Finder
from anomaly.promises import compare_conditions
from anomaly.statistics import Moments

from ..evaluation import EvaluationProcessor
from ..filesets import Input
from ..outputs.anomalies import ANOMALIES, AnomalyWriter
from ..outputs.figures import write_figures
from ..outputs.histograms import HISTOGRAMS, write_histograms
from ..outputs.results import Results
from ..outputs.spreadsheets import EFFICIENCIES, YIELDS, write_efficiencies, write_yields
from ..reading import ReadingOptions
from ..running.job import Job
from ..running.options import Running
from .folder_job import computed, dataset_records


def evaluate(
    finder: Finder | str | Path,
    inputs: Input | Iterable[Input],
    output: str | Path,
    *,
    lumi: float | None = None,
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
        overwrite: Replace the results of another command in that folder.
        running: Where and how to run.
        reading: See :class:`ReadingOptions`.
    """
    if lumi is not None and not 0 < lumi < math.inf:
        raise InputError(f"The luminosity must be above 0, in 1/fb, not {lumi:g}.")
    processor = EvaluationProcessor(finder, **reading)
    finder, record = processor.finder, dict[str, Any]()
    with (
        computed(
            *("evaluate", processor, inputs, output),
            running=running,
            overwrite=overwrite,
            outputs=[EFFICIENCIES, HISTOGRAMS, ANOMALIES],
        ) as (job, folder),
        folder.publishing(record) as scratch,
    ):
        with AnomalyWriter(scratch / ANOMALIES, finder.recipe.segment_names) as anomalies:
            for chunk, summary in job.summaries(folder.store):
                anomalies.add(chunk.file.dataset, chunk.file.path, summary.rows)
        record |= job.ledger.record() | _describe(job, finder, lumi)
        results = Results(
            folder.path, folder.full_record(record, []), processor.histograms(job.sums)
        )
        write_histograms(scratch / HISTOGRAMS, results.histograms)
        write_efficiencies(scratch / EFFICIENCIES, results.efficiencies)
        if results.scales:
            write_yields(scratch / YIELDS, results.efficiencies, results.scales, lumi)
        write_figures(scratch, results)
    return results


def _describe(job: Job, finder: Finder, lumi: float | None) -> dict[str, Any]:
    datasets = dataset_records(job)
    for name, about in datasets.items():
        seen = {key: Moments.from_array(job.sums[name][f"moments:{key}"]) for key in CONDITIONS}
        about["anomalous_extrapolated"] = int(job.sums[name]["extrapolated"])
        about["conditions"] = compare_conditions(finder, about["class"], seen)
    return {
        "datasets": datasets,
        "lumi": lumi,
        "finder": {
            "digest": finder.digest,
            "recipe": finder.recipe.name,
            "scope": finder.scope,
            "promises": [promise._asdict() for promise in finder.promises],
        },
    }
