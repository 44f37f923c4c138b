"""Whether some input bears out the mistag rates that a finder promises."""

import itertools
import math
from collections.abc import Collection, Iterable, Mapping, Sequence
from enum import StrEnum
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from ..core.statistics import TOTAL, Moments, Share, Sums, share, upper_limit
from ..core.typing import Floats
from ..recipes.targets import Promise
from .efficiency import Efficiency, sums_of

if TYPE_CHECKING:
    import hist

    from ..finder.finder import Finder

#: A rate is broken when it lies this many standard errors above its target.
BROKEN_SIGMAS = 3
# A rate holds when it is at most this far above its target, both in errors and as a ratio,
_HOLDS_SIGMAS, _HOLDS_RATIO = 2, 1.1
# and the jets are enough to exclude this ratio with this confidence.
_EXCLUDED_RATIO, _CONFIDENCE = 2, 0.95
# In GeV. They are edges of the histogram of pT.
_PT_EDGES = (100, 200, 400, 800, 1600)
_PT_RANGES = [
    f"under {_PT_EDGES[0]} GeV",
    *(f"{low} to {high} GeV" for low, high in itertools.pairwise(_PT_EDGES)),
    f"over {_PT_EDGES[-1]} GeV",
]


class Verdict(StrEnum):
    """What the evidence says of a rate, from the worst to the best."""

    BROKEN = "BROKEN"
    NO_CLAIM = "no claim"
    TOO_FEW = "too few jets to tell"
    HOLDS = "holds"


class Check(NamedTuple):
    """A promise beside what a dataset of its class showed.

    Attributes:
        verdict: Broken also if the rate was to be flat in pT, and there are ``excesses``.
        excesses: The rate in each range of pT where it lies well above the target.
    """

    promise: Promise
    seen: Efficiency
    verdict: Verdict
    excesses: dict[str, Share]

    @property
    def holds(self) -> bool:
        """Whether the jets show that the rate holds. Too few jets do not."""
        return self.verdict is Verdict.HOLDS

    @property
    def broken(self) -> bool:
        """Whether they show that it does not."""
        return self.verdict is Verdict.BROKEN

    @property
    def broken_overall(self) -> bool:
        """Whether they show that without a division into ranges of pT."""
        passed, whole = _sums([self.seen])
        return self.broken and bool(
            _lower_limit(passed, whole, BROKEN_SIGMAS) > self.promise.target
        )


def _lower_limit(passed: Sums, whole: Sums, sigmas: float) -> Floats:
    return share(passed, whole, math.erf(sigmas / math.sqrt(2))).low


def _sums(rows: Sequence[Efficiency]) -> tuple[Sums, Sums]:
    sums = np.array([(row.sumw, row.sumw2, row.whole_sumw, row.whole_sumw2) for row in rows])
    weight, square, whole_weight, whole_square = sums.reshape(-1, 4).T
    return Sums(weight, square), Sums(whole_weight, whole_square)


def verdicts(passed: Sums, whole: Sums, target: float) -> list[Verdict]:
    """Judge some measurements of one rate."""
    broken = _lower_limit(passed, whole, BROKEN_SIGMAS) > target
    holds = (
        (_lower_limit(passed, whole, _HOLDS_SIGMAS) <= target)
        & (share(passed, whole).value <= _HOLDS_RATIO * target)
        # With no jet the limit is 1, which no target may take for evidence.
        & (upper_limit(passed, whole, _CONFIDENCE) < min(_EXCLUDED_RATIO * target, 1))
    )
    found = np.select([broken, holds], [Verdict.BROKEN, Verdict.HOLDS], Verdict.TOO_FEW)
    return [Verdict(each) for each in found.ravel()]


def _excesses(pt: "hist.Hist", promise: Promise, datasets: list[str]) -> list[dict[str, Share]]:
    """Return, for each dataset, the ranges of pT in which a total rate is broken."""
    # Bins count from the underflow, and an edge may be stored a last digit too high.
    starts = [0, *(pt.axes["pt"].index(1.001 * edge) + 1 for edge in _PT_EDGES)]
    own = pt.axes["dataset"].index(datasets), pt.axes["selection"].index(promise.selection)
    weight, square = (np.add.reduceat(each[own], starts, axis=1) for each in sums_of(pt))
    passed, whole = Sums(weight[..., 1], square[..., 1]), Sums(weight.sum(-1), square.sum(-1))
    broken = _lower_limit(passed, whole, BROKEN_SIGMAS) > promise.target
    rates = np.stack(share(passed, whole), axis=-1)
    return [
        {_PT_RANGES[index]: Share(*own_rates[index]) for index in np.flatnonzero(own_broken)}
        for own_rates, own_broken in zip(rates, broken, strict=True)
    ]


def check_promises(
    promises: Iterable[Promise],
    rows: Sequence[Efficiency],
    pt: "hist.Hist",
    classes: Mapping[str, str | None],
    *,
    flat_in_pt: bool,
    outside: Collection[str],
) -> list[Check]:
    """Judge each promise on each dataset of its class.

    Args:
        promises: The finder's.
        rows: An evaluation's efficiencies.
        pt: Its histogram of pT.
        classes: The class of each dataset.
        flat_in_pt: Whether the total rates were set for each range of pT.
        outside: The datasets outside the finder's conditions, for which nothing is claimed.
    """
    checks = []
    for promise in promises:
        seen = [row for row in rows if (classes[row.dataset], *row[1:3]) == promise[:3]]
        excesses: list[dict[str, Share]] = [{} for _ in seen]
        if seen and promise.segment == TOTAL:
            excesses = _excesses(pt, promise, [row.dataset for row in seen])
        overall = verdicts(*_sums(seen), promise.target)
        for row, verdict, own in zip(seen, overall, excesses, strict=True):
            if row.dataset in outside:
                checks.append(Check(promise, row, Verdict.NO_CLAIM, {}))
            elif own and flat_in_pt:
                checks.append(Check(promise, row, Verdict.BROKEN, own))
            else:
                checks.append(Check(promise, row, verdict, own))
    return checks


def compare_conditions(finder: "Finder", name: str, seen: Mapping[str, Moments]) -> dict[str, Any]:
    """Say how far a dataset lies from its class's control sample, or from all of them.

    ``shift`` is the difference of the means, in standard deviations of the control jets.
    """
    controls = [finder.controls[name]] if name in finder.controls else finder.controls.values()
    comparison = {}
    for key, moments in seen.items():
        trained = sum((control.conditions[key] for control in controls), Moments())
        shift = None
        if moments.mean is not None and trained.mean is not None and trained.deviation > 0:
            shift = (moments.mean - trained.mean) / trained.deviation
        comparison[key] = {"mean": moments.mean, "training_mean": trained.mean, "shift": shift}
    return comparison
