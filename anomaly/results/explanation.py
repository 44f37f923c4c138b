"""Why a jet is anomalous."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

import awkward as ak
import numpy as np

from ..core.render import render
from ..finder.file import QUANTILES
from ..finder.finder import Finder

_SHOWN = 4
# Where a jet is, not what it is.
_CONTEXT = ("jet_pt", "abs_eta", "pileup")


class Outlier(NamedTuple):
    """A variable, its central 68% in a class, and at most how much of the class is as far out."""

    name: str
    value: float
    low: float
    high: float
    tail: float


@dataclass(frozen=True)
class Explanation:
    """A jet's p-value under each class, and what sets it apart from the ``nearest`` of them.

    In Jupyter it shows the jet's ECAL and HCAL deposits and its tracks, too.
    """

    jet: Mapping[str, Any]
    radius: float
    segment: str | None
    anomalous: bool
    p_values: dict[str, float]
    nearest: str
    outliers: list[Outlier]

    def offsets(self, particles: str) -> list[dict[str, float]]:
        """Return the ``constituents`` or ``tracks``, hardest first, around the jet's axis."""
        around = [
            each
            | {
                "x": each["eta"] - self.jet["eta"],
                "y": math.remainder(each["phi"] - self.jet["phi"], math.tau),
            }
            for each in self.jet[particles]
            if math.isfinite(each["pt"] + each["eta"] + each["phi"])
        ]
        return sorted(around, key=lambda each: -each["pt"])

    def _repr_html_(self) -> str:
        return render("explanation", explanation=self)


def explain(finder: Finder, jets: ak.Array) -> list[Explanation]:
    """Explain ``[jet]`` records, as ``Finder.score`` takes them and ``anomalies.parquet`` has."""
    explanations = []
    for jet, score in zip(jets.to_list(), finder.score(jets).to_list(), strict=True):
        p_values = {name: score[f"p_{name}"] for name in finder.recipe.classes}
        nearest = max(p_values, key=p_values.__getitem__)
        outliers = _outliers(score, finder.contents.fit.quantiles[nearest])
        verdict = score["segment"], score["anomalous"], p_values, nearest, outliers
        explanations.append(Explanation(jet, finder.recipe.jets.radius, *verdict))
    return explanations


def _outliers(values: Mapping[str, float], quantiles: Mapping[str, list[float]]) -> list[Outlier]:
    found, levels = [], np.array(QUANTILES)
    for name, marks in quantiles.items():
        value, low, high = values[name], marks[3], marks[5]
        if name not in _CONTEXT and (value < low or value > high):
            tails = np.r_[levels[value < np.array(marks)], 1 - levels[value > np.array(marks)]]
            distance = max(low - value, value - high) / (marks[-2] - marks[1] or 1)
            found.append(
                (tails.min().round(6), -distance, Outlier(name, value, low, high, tails.min()))
            )
    return [outlier for _, _, outlier in sorted(found)[:_SHOWN]]
