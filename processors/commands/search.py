"""``search``: from a finder and events to a significance, and to limits on signals."""

import functools
import math
import operator
from collections.abc import Iterable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Unpack

from anomaly.core.errors import InputError
from anomaly.core.render import listed
from anomaly.finder.finder import Finder
from anomaly.search.analysis import PER_FB_IN_PER_PB, analyse
from anomaly.search.counting import SYSTEMATIC
from anomaly.search.excess import describe_excesses
from anomaly.search.histograms import Histograms

from ..inputs.datasets import Input, classes_of, resolve
from ..inputs.filesets import Dataset
from ..inputs.metadata import Metadata
from ..outputs.search_results import SEARCH_FILES, SearchResults
from ..reading.reader import ReadingOptions
from ..running.options import Running
from ..stages.control_jets import class_scales
from ..stages.search import CONTROLS, SIGNAL, Search, is_data
from ..stages.totals import Total
from .folder_job import computed

Inputs = Input | Iterable[Input]


def search(
    finder: Finder | str | Path,
    inputs: Inputs,
    output: str | Path,
    *,
    controls: Inputs = (),
    signals: Inputs = (),
    lumi: float | None = None,
    systematic: float = SYSTEMATIC,
    extrapolate: bool = False,
    overwrite: bool = False,
    running: Running | None = None,
    **reading: Unpack[ReadingOptions],
) -> SearchResults:
    """Search the sum of the ``inputs`` for anomalous jets, and write to the folder ``output``.

    Args:
        finder: A finder, or the path of one.
        inputs: The data, or simulated backgrounds: filesets, files, globs, folders or URLs.
        output: The folder. Chunks that it already holds are not computed again.
        controls: Samples of every standard class, for the count of single jets.
        signals: Simulated signals to set limits on, as ``NAME=PATH`` or in any other way.
        lumi: In 1/fb: the data's luminosity, or that to which backgrounds with a cross section
            are projected.
        systematic: The relative error of the QCD controls' mistag rates.
        extrapolate: Search datasets that the finder does not fit.
        overwrite: Compute everything afresh, and replace other results in that folder.
        running: Where and how to run.
        reading: See :class:`ReadingOptions`.
    """
    if lumi is not None and not 0 < lumi < math.inf:
        raise InputError(f"A luminosity must be above 0, not {lumi:g}.")
    if not 0 <= systematic <= 1:
        raise InputError(f"The systematic error is a fraction from 0 to 1, not {systematic:g}.")
    stage = Search(finder, extrapolate=extrapolate, **reading)
    finder, data = stage.finder, resolve(inputs)
    if reserved := [name for name in data if not is_data(name)]:
        raise InputError(f"The name {reserved[0]!r} is kept for controls and signals. Rename it.")
    projected, notes = _is_projected(data, lumi)
    datasets = dict(data)
    if controls:
        datasets |= _control_datasets(resolve(controls), finder, notes)
    if signals:
        datasets |= {SIGNAL + name: each for name, each in resolve(signals).items()}
    elif lumi and not projected:
        notes.append("The luminosity (--lumi) has no effect without a --signal.")

    with computed(
        "search",
        stage,
        datasets,
        output,
        outputs=SEARCH_FILES,
        running=running,
        overwrite=overwrite,
    ) as (_, folder, totals, record):
        filled = stage.finish(totals)
        histograms = filled["histograms"]
        analysis = analyse(
            _data(totals, histograms, lumi if projected else None),
            controls=_controls(totals, histograms, finder) if controls else None,
            signals=_signals(totals, histograms),
            lumi=lumi,
            projected=projected,
            systematic=systematic,
        )
        about = {"datasets": filled["datasets"], "notes": [*record.notes, *notes], "lumi": lumi}
        record = record.model_copy(update=about)
        excesses = describe_excesses(analysis, finder, filled["examples"])
        results = SearchResults(folder.path, record, finder, analysis, excesses)
        with folder.publishing(record) as draft:
            results.write(draft.path)
    return replace(results, run=folder.record)


def _is_projected(data: Mapping[str, Dataset], lumi: float | None) -> tuple[bool, list[str]]:
    """Tell whether the inputs are backgrounds to scale to ``lumi``, with notes if they are not."""
    bare = [name for name, each in data.items() if Metadata.of(name, each.metadata).xsec is None]
    if len(bare) == len(data):
        return False, []
    if lumi is None:
        return False, ["Without --lumi, cross sections are not used: events count as they are."]
    if bare:
        raise InputError(
            f"The dataset {bare[0]!r} has no metadata.xsec but others have, so they cannot be "
            "scaled to one luminosity. Give it for all, or search the data by themselves."
        )
    return True, []


def _control_datasets(
    given: Mapping[str, Dataset], finder: Finder, notes: list[str]
) -> dict[str, Dataset]:
    classes, standard = classes_of(given), finder.recipe.classes
    _require_classes(classes.values(), finder)
    if others := [name for name in given if classes[name] not in standard]:
        notes.append(f"Of the controls, those of no standard class are unused: {listed(others)}.")
    labelled = {}
    for name, dataset in given.items():
        if classes[name] in standard:
            metadata = {
                key: each for key, each in dataset.metadata.items() if key.lower() != "label"
            }
            labelled[CONTROLS + name] = replace(
                dataset, metadata=metadata | {"label": classes[name]}
            )
    return labelled


def _require_classes(present: Iterable[str], finder: Finder) -> None:
    if missing := sorted(set(finder.recipe.classes) - set(present)):
        raise InputError(
            f"The controls lack {', '.join(missing)}; such jets in the data would pass for an "
            "excess. Give a dataset of that name or label, as for `anomaly train`."
        )


def _data(
    totals: Mapping[str, Total], histograms: Mapping[str, Histograms], lumi: float | None
) -> dict[str, Histograms]:
    """Return the datasets to search, as events at ``lumi`` if that is given."""
    data = {name: total for name, total in totals.items() if is_data(name)}
    if not data:
        raise InputError("Every file of the data failed, so there is nothing to search.")
    if len({total.dataset.is_simulation for total in data.values() if total.sums["events"]}) > 1:
        simulated = next(name for name, total in data.items() if total.dataset.is_simulation)
        if data[simulated].dataset.metadata.xsec:
            raise InputError(
                f"The simulated background {simulated!r} would be added to collision data. Search "
                "each by itself; the bump hunt needs no simulation."
            )
    if lumi is None:
        return {name: histograms[name] for name in data}
    return {
        name: histograms[name].scaled(PER_FB_IN_PER_PB * lumi * (total.picobarns_per_weight() or 0))
        for name, total in data.items()
    }


def _controls(
    totals: Mapping[str, Total], histograms: Mapping[str, Histograms], finder: Finder
) -> dict[str, Histograms]:
    """Add up the control samples of each class."""
    own = {name: total for name, total in totals.items() if name.startswith(CONTROLS)}
    scales = class_scales(own, finder.recipe)
    _require_classes(scales, finder)
    return {
        name: functools.reduce(operator.add, (histograms[k].scaled(v) for k, v in parts.items()))
        for name, parts in scales.items()
    }


def _signals(
    totals: Mapping[str, Total], histograms: Mapping[str, Histograms]
) -> dict[str, Histograms]:
    """Scale each signal to one generated event."""
    signals = {}
    for name, total in totals.items():
        if name.startswith(SIGNAL):
            if total.generated_sumw <= 0:
                raise InputError(
                    f"The weights of {name!r} sum to {total.generated_sumw:g}, so it has no "
                    "efficiency. Add events, or give metadata.sumw."
                )
            signals[name.removeprefix(SIGNAL)] = histograms[name].scaled(1 / total.generated_sumw)
    return signals
