"""Histograms in a ROOT file.

Uproot writes three axes at most, so ``dataset`` and ``selection`` share the first,
with labels such as ``qcd/leading``.
"""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import hist
import numpy as np
import uproot

from anomaly.core.errors import InputError
from anomaly.results.histograms import passed_axis, to_hist

from ..errors import ReadError
from ..inputs.places import Place, local_copy, place_of

HISTOGRAMS = "histograms.root"
_CELLS_AT_ONCE = 500_000


def write_histograms(path: Path, histograms: Mapping[str, hist.Hist]) -> None:
    """Write histograms that begin with the axes ``dataset`` and ``selection``."""
    with path.open("w+b") as stream, uproot.recreate(stream) as file:
        # Each write rewrites the file's directory, so many go at once, as far as memory allows.
        waiting, cells = {}, 0
        for name, histogram in histograms.items():
            waiting[name], cells = _folded(histogram), cells + histogram.size
            if cells > _CELLS_AT_ONCE:
                file.update(waiting)
                waiting, cells = {}, 0
        file.update(waiting)


def _folded(histogram: hist.Hist) -> Any:
    datasets, selections, *others = histogram.axes
    labels = [f"{dataset}/{selection}" for dataset in datasets for selection in selections]
    first = hist.axis.StrCategory(labels, name="dataset_selection", label="Dataset/selection")
    axes = [first, *others]
    # Uproot drops all flow bins unless each axis has both, as only regular ones do.
    regular = [
        axis if isinstance(axis, hist.axis.Regular) else hist.axis.Regular(len(axis), 0, len(axis))
        for axis in axes
    ]
    folded = hist.Hist(*regular, storage=hist.storage.Weight())
    view: Any = histogram.view(flow=True)
    sums = view.reshape(len(labels), *view.shape[2:])
    starts = [int(not axis.traits.underflow) for axis in axes]
    place = tuple(slice(start, start + n) for start, n in zip(starts, sums.shape, strict=True))
    folded.view(flow=True)[place] = sums

    writable = uproot.to_writable(folded)
    for letter, axis in zip("XYZ", axes, strict=False):
        stored = writable.member(f"f{letter}axis")
        stored.bases[0].members.update(fName=axis.name, fTitle=axis.label)
        if isinstance(axis, hist.axis.StrCategory):
            labelled = uproot.to_writable(hist.Hist(axis)).member("fXaxis")
            stored.members["fLabels"] = labelled.member("fLabels")
    return writable


def load_histograms(path: str | Place) -> dict[str, hist.Hist]:
    """Read a results folder's histograms, with the axes that the processor gives them."""
    path = place_of(path)
    path = path / HISTOGRAMS if path.is_dir() else path
    try:
        with local_copy(path) as local, uproot.open(local) as file:
            return {
                name: _unfolded(each)
                for name, each in file.items(cycle=False, filter_classname="TH*")
            }
    except Exception as error:  # Each way to be damaged has its own.
        raise InputError(f"{path}: {ReadError.about('it', repr(error))}") from error


def _unfolded(stored: Any) -> hist.Hist:
    sums = np.stack([stored.values(flow=True), stored.variances(flow=True)], axis=-1)[1:-1]
    axes = []
    for number, axis in enumerate(stored.axes[1:], start=1):
        about = {"name": axis.member("fName"), "label": axis.member("fTitle")}
        if about["name"] == "passed":
            sums, made = sums.take([1, 2], axis=number), passed_axis()
        elif labels := axis.labels():
            sums, made = np.delete(sums, 0, axis=number), hist.axis.StrCategory(labels, **about)
        else:
            # Only logarithmic axes are written with their edges.
            transform = hist.axis.transform.log if len(axis.member("fXbins")) else None
            made = hist.axis.Regular(len(axis), axis.low, axis.high, transform=transform, **about)
        axes.append(made)
    datasets = list(dict.fromkeys(label.rpartition("/")[0] for label in stored.axes[0].labels()))
    return to_hist(dict(zip(datasets, np.split(sums, len(datasets)), strict=True)), axes)
