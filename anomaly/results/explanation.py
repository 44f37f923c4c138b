"""Why a jet is anomalous."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import awkward as ak
import numpy as np

from ..core.errors import InputError
from ..core.render import render
from ..finder.file import QUANTILES
from ..finder.finder import Finder
from ..jets.awkward import origin_of, to_jets
from ..variables import VARIABLES

_OUTLIERS_SHOWN, _DISPLAYS_SHOWN = 4, 20
# Where a jet is, not what it is.
_CONTEXT = ("jet_pt", "uncorrected_pt", "abs_eta", "pileup")
# What a jet is made of, whatever its shape.
_COMPOSITION = ("theta_j", "n_tracks", "track_share")
# How much the distance from a class's median counts, beside that from its central 68%.
_MEDIAN_WEIGHT = 0.3
_LOW, _MEDIAN, _HIGH = (QUANTILES.index(level) for level in (0.16, 0.5, 0.84))
_LEVELS = np.array(QUANTILES)

#: A class's quantiles of each variable.
Quantiles = Mapping[str, list[float]]


class Outlier(NamedTuple):
    """A variable, its central 68% in a class, and at most how much of the class is as far out."""

    name: str
    value: float
    low: float
    high: float
    tail: float

    @property
    def meaning(self) -> str:
        """What the variable tells, in plain words, with its unit."""
        variable = VARIABLES[self.name]
        return ", in ".join(filter(None, [variable.meaning or variable.label, variable.unit]))


@dataclass(frozen=True)
class Explanation:
    """A jet's p-value under each class, and what sets it apart from the ``nearest`` of them.

    ``kind`` is in plain words. A jet that is not judged has no segment, kind or outliers.
    In Jupyter it shows the jet's ECAL and HCAL deposits and its tracks, too.
    """

    jet: Mapping[str, Any] = field(repr=False)
    radius: float = field(repr=False)
    segment: str | None
    kind: str | None
    anomalous: bool
    oddness: float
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
            if each["pt"] > 0 and math.isfinite(each["pt"] + each["eta"] + each["phi"])
        ]
        return sorted(around, key=lambda each: -each["pt"])

    def _repr_html_(self) -> str:
        return render("explanation", explanation=self)


class Explanations(list):
    """A list of explanations, or of such lists. Jupyter shows the first twenty jets."""

    def _flat(self) -> list[Explanation]:
        lists = (each._flat() if isinstance(each, Explanations) else [each] for each in self)
        return [each for own in lists for each in own if each is not None]

    def _repr_html_(self) -> str:
        flat = self._flat()
        shown = "".join(each._repr_html_() for each in flat[:_DISPLAYS_SHOWN])
        return f"{shown}<p>{min(len(flat), _DISPLAYS_SHOWN)} of {len(flat):,} shown.</p>"


def explain(finder: Finder, jets: ak.Array | ak.Record, *, extrapolate: bool = False) -> Any:
    """Say what sets jets apart from the standard class that each is most like.

    Args:
        finder: The finder that judges them.
        jets: One jet, or jets in lists of any depth, as ``Finder.score`` takes them and
            ``Results.anomalies`` gives them. They may be picked in any way.
        extrapolate: Accept jets of another kind or detector than the finder's.

    Returns:
        An :class:`Explanation` for one jet, and else lists of them, nested as the jets are.
    """
    if isinstance(jets, ak.Record | Mapping):
        one = ak.Record(jets)
        alone = ak.Array(one.layout.array[[one.layout.at]], behavior=one.behavior)
        return explain(finder, alone, extrapolate=extrapolate)[0]
    flat = jets = ak.Array(jets)
    while flat.ndim > 1:
        flat = ak.flatten(flat)
    flat = ak.drop_none(flat, axis=0)
    found = iter(_explain_flat(finder, flat, extrapolate) if len(flat) else ())

    def nested(places: list) -> Explanations:
        return Explanations(
            None if each is None else nested(each) if isinstance(each, list) else next(found)
            for each in places
        )

    return nested((jets.pt if len(flat) else jets).to_list())


def _explain_flat(finder: Finder, records: ak.Array, extrapolate: bool) -> list[Explanation]:
    conditions, origin = finder.conditions, origin_of(records)
    if origin and not extrapolate and (fault := conditions.foreign(origin)):
        raise InputError(f"The finder does not fit: {fault}. To go on, pass extrapolate=True.")
    # The pile-up and the tracks of a few chosen jets say nothing about their dataset.
    jets = conditions.admitted(to_jets(records), origin, extrapolate=True, representative=False)
    decisions = finder.decide(jets)
    findings = finder.findings(decisions, np.arange(len(jets)))
    quantiles, kinds = finder.contents.fit.quantiles, list(finder.kinds.values())

    explanations = []
    for index, jet in enumerate(records.to_list()):
        values = {name: column[index].item() for name, column in findings.items()}
        judged, anomalous = bool(decisions.judged[index]), bool(decisions.anomalous[index])
        segment = finder.recipe.segment_names[decisions.location.segment[index]]
        p_values = {name: values[f"p_{name}"] for name in finder.recipe.classes}
        by_p_value = sorted(p_values, key=lambda name: -p_values[name])
        nearest = _most_alike(values, by_p_value, quantiles) if anomalous else by_p_value[0]
        explanations.append(
            Explanation(
                jet=jet,
                radius=finder.recipe.jets.radius,
                segment=segment if judged else None,
                kind=kinds[values["kind"]] if judged else None,
                anomalous=anomalous,
                oddness=values["oddness"],
                p_values=p_values,
                nearest=nearest,
                outliers=_outliers(values, quantiles[nearest]) if judged else [],
            )
        )
    return explanations


def _most_alike(
    values: Mapping[str, float], classes: list[str], quantiles: Mapping[str, Quantiles]
) -> str:
    """Return the class of the most similar composition; of equals, the first.

    Far from every class, p-values only reflect the sizes of the calibration samples.
    """
    distances = np.zeros(len(classes))
    for name in _COMPOSITION:
        if name in values:
            marks = np.array([quantiles[each][name] for each in classes])
            low, median, high, value = *marks.T[[_LOW, _MEDIAN, _HIGH]], values[name]
            outside = np.abs(value - np.clip(value, low, high))
            span = high.max() - low.min() or 1
            distances += (outside + _MEDIAN_WEIGHT * np.abs(value - median)) / span
    return classes[distances.argmin()]


def _outliers(values: Mapping[str, float], quantiles: Quantiles) -> list[Outlier]:
    """Return the variables that lie in the rarest tails and, within a tail, farthest out."""
    found = []
    for name, marks in quantiles.items():
        # Rounded as the quantiles are.
        value, low, high = float(f"{values[name]:.4g}"), marks[_LOW], marks[_HIGH]
        if name not in _CONTEXT and (value < low or value > high):
            beyond = np.array(marks) > value if value < low else np.array(marks[::-1]) < value
            tail = float(_LEVELS[beyond].min())
            distance = max(low - value, value - high) / (marks[-2] - marks[1] or 1)
            found.append((tail, -distance, Outlier(name, value, low, high, tail)))
    return [outlier for _, _, outlier in sorted(found)[:_OUTLIERS_SHOWN]]
