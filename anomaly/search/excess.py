"""What an excess is made of: a bounded choice of its jets, and what sets them apart."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import awkward as ak
import numpy as np

from ..core.typing import Columns, Indices, Mask
from ..finder.finder import Finder
from ..results.explanation import Explanation, Outlier, explain
from .analysis import Analysis
from .categories import LOOSE, MASS_BINS, WORKING_POINTS, Category, Window
from .histograms import Histograms, TaggedJets

_JETS_PER_CELL = 4
#: The most jets that :func:`choose_examples` keeps, for each kind.
MAX_EXAMPLES_PER_KIND = _JETS_PER_CELL * (len(WORKING_POINTS) - 1) * 2 * (MASS_BINS + 1)
_JETS_EXPLAINED, _VARIABLES_SHOWN = 40, 6
# An excess is described from this global significance on.
_WORTH_A_LOOK = 2.0
#: The mass bin of a jet that is not one of its event's two hardest.
UNPAIRED = -1


def example_columns(jets: TaggedJets) -> Columns:
    """Return, by jet, what decides the categories and windows that it lies in."""
    pairs = jets.pairs()
    mass_bin, partner = np.full(len(jets.pt), UNPAIRED), np.zeros(len(jets.pt), np.int64)
    mass_bin[pairs], partner[pairs] = jets.pair_bins(pairs)[1], jets.passed[pairs[::-1]]
    return {"passed": jets.passed, "kind": jets.kind, "mass_bin": mass_bin, "partner": partner}


def choose_examples(rows: Mapping[str, Any]) -> Indices:
    """Pick the few oddest anomalous jets of each cell, from :func:`example_columns` and oddness.

    Choosing from parts, and again from their union, gives what choosing from the whole would.
    """
    passed, partner = rows["passed"], rows["partner"]
    cells = np.array([passed, partner > LOOSE + 1, rows["kind"], rows["mass_bin"]])
    order = np.lexsort((-rows["oddness"], -partner, *cells))
    order = order[passed[order] > LOOSE + 1]
    position = np.arange(len(order))
    is_first = np.diff(cells[:, order], prepend=-2).any(axis=0)
    return order[position - np.maximum.accumulate(position * is_first) < _JETS_PER_CELL]


def in_excess(rows: Mapping[str, Any], category: Category, window: Window | None) -> Mask:
    """Mark the example jets of a category: of its pairs in a ``window``, or all its single jets."""
    chosen = rows["passed"] > category.working_point
    if category.kind is not None:
        chosen &= rows["kind"] == category.kind
    if window:
        chosen &= (window.start <= rows["mass_bin"]) & (rows["mass_bin"] < window.stop)
        chosen &= (rows["partner"] > category.working_point) == (category.tags == 2)
    return chosen


class Feature(NamedTuple):
    """A variable that stands out in ``jets`` of an excess: their median, and a class's range."""

    name: str
    meaning: str
    jets: int
    median: float
    nearest: str
    low: float
    high: float


class Excess(NamedTuple):
    """The weights of an excess's events by kind, what sets its jets apart, and those jets."""

    kinds: dict[str, float]
    features: list[Feature]
    jets: list[Explanation]

    @property
    def extrapolated(self) -> float:
        """The fraction of the jets that lie beyond the finder's calibrated range."""
        return sum(each.jet["extrapolated"] for each in self.jets) / max(len(self.jets), 1)


def describe_excesses(
    analysis: Analysis, finder: Finder, examples: Mapping[str, Any]
) -> dict[str, Excess]:
    """Say what the excess of the ``bump`` hunt and that of the ``count`` are, if they have one."""
    hunt, counting = analysis.hunt, analysis.counting
    places: dict[str, tuple[Category, Window | None]] = {}
    if hunt.global_z >= _WORTH_A_LOOK:
        places["bump"] = hunt.bumps[0].category, hunt.bumps[0].window
    if counting and counting.global_z >= _WORTH_A_LOOK:
        places["count"] = counting.counts[0].category, None

    excesses = {}
    for test, place in places.items():
        inside = np.flatnonzero(in_excess(examples, *place))
        oddest = inside[np.argsort(-examples["oddness"][inside])[:_JETS_EXPLAINED]]
        # The search has already admitted the jets' datasets.
        jets = explain(finder, ak.Array(dict(examples))[oddest], extrapolate=True)
        excesses[test] = _describe(analysis.data, *place, jets)
    return excesses


def _describe(
    data: Histograms, category: Category, window: Window | None, jets: Sequence[Explanation]
) -> Excess:
    names = [*data.kinds, "two unlike jets"]
    kinds = range(len(data.kinds) + (category.tags == 2))
    weights = {}
    for kind in kinds if category.kind is None else [category.kind]:
        part = category._replace(kind=kind)
        sums = data.spectrum(part)[0, window.bins] if window else data.tail(part)[0]
        if sums.sum() > 0:
            weights[names[kind]] = float(sums.sum())

    outliers: dict[tuple[str, str], list[Outlier]] = defaultdict(list)
    for jet in jets:
        for outlier in jet.outliers:
            outliers[outlier.name, jet.nearest].append(outlier)
    features = [
        Feature(
            name=name,
            meaning=seen[0].meaning,
            jets=len(seen),
            median=float(np.median([each.value for each in seen])),
            nearest=nearest,
            low=seen[0].low,
            high=seen[0].high,
        )
        for (name, nearest), seen in outliers.items()
    ]
    return Excess(
        dict(sorted(weights.items(), key=lambda item: -item[1])),
        sorted(features, key=lambda each: -each.jets)[:_VARIABLES_SHOWN],
        list(jets),
    )
