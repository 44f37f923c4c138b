"""From the histograms of data, control samples and signals to everything that the search says."""

import math
import operator
from collections.abc import Mapping
from dataclasses import dataclass
from functools import reduce
from typing import Any, NamedTuple

from .background import BIN_SYSTEMATIC
from .bumps import Bump, Hunt, hunt
from .counting import SYSTEMATIC, Count, Counting, count
from .histograms import Histograms, event_weight
from .limits import Limit, LimitSetter, untagged_limit
from .projection import project
from .significance import DISCOVERY, local_significance

FORMAT = 1
PER_FB_IN_PER_PB = 1000.0
_LIMITS = ("expected", "expected_low", "expected_high", "observed", "discovery")


class SignalLimit(NamedTuple):
    """What can be said of one signal. Amounts are events produced, before any selection.

    Attributes:
        limit: The limit, unless no window holds enough signal and background.
        untagged: The expected limit without the finder, on an exactly known background.
        untagged_systematic: The same, with the bump hunt's systematic error in each bin.
        simulated_jets: How many simulated jets the category's mistag rate rests on, if projected.
    """

    limit: Limit | None
    untagged: float | None
    untagged_systematic: float | None
    simulated_jets: float | None


@dataclass(frozen=True)
class Analysis:
    """The outcome of a search.

    Attributes:
        data: The histograms that were searched.
        hunt: The bump hunt.
        counting: The count of single jets, if there were control samples.
        limits: By signal.
        lumi: The luminosity in 1/fb, if it is known.
        projected: Whether the limits are those that a simulated background lets one expect.
    """

    data: Histograms
    hunt: Hunt
    counting: Counting | None
    limits: dict[str, SignalLimit]
    lumi: float | None
    projected: bool

    def record(self) -> dict[str, Any]:
        """Return the contents of search.json."""
        return {
            "format": FORMAT,
            "lumi": self.lumi,
            "projected": self.projected,
            "bump": self._bump_record(),
            "count": self.counting and self._count_record(self.counting),
            "limits": {name: self._limit_record(each) for name, each in self.limits.items()},
        }

    def _window(self, bump: Bump) -> dict[str, Any]:
        return {
            "local_z": bump.local_z,
            "category": bump.category.describe(self.data.kinds),
            "low": bump.window.low,
            "high": bump.window.high,
            "observed": bump.observed,
            "expected": bump.expected,
        }

    def _bump_record(self) -> dict[str, Any]:
        nothing = dict.fromkeys(("category", "low", "high"))
        nothing |= dict.fromkeys(("local_z", "observed", "expected"), 0.0)
        windows = [self._window(each) for each in self.hunt.bumps]
        return {
            **_verdict(self.hunt),
            **(windows[0] if windows else nothing),
            "trials": self.hunt.trials,
            "categories": windows,
            "closure": [self._window(each) for each in self.hunt.closure],
            "spills": [self._window(each) for each in self.hunt.spills],
        }

    def _count_record(self, counting: Counting) -> dict[str, Any]:
        def row(each: Count) -> dict[str, Any]:
            return each._asdict() | {"category": each.category.selection(self.data.kinds)}

        rows = [row(each) for each in counting.counts]
        return {
            **_verdict(counting),
            **(rows[0] if rows else {}),
            "systematic": counting.systematic,
            "mix": counting.mix,
            "jets_left_out": float(self.data.all_jets[0, ~counting.covered].sum()),
            "categories": rows,
            "closure": [row(each) for each in counting.closure],
            "spills": [row(each) for each in counting.spills],
        }

    def _picobarns(self, events: float | None) -> float | None:
        return events / (PER_FB_IN_PER_PB * self.lumi) if events and self.lumi else None

    def _limit_record(self, signal: SignalLimit) -> dict[str, Any]:
        limit = signal.limit
        record: dict[str, Any] = {"status": "ok" if limit else "too few events"}
        events: dict[str, float | None] = dict.fromkeys(_LIMITS)
        events.update(untagged=signal.untagged, untagged_systematic=signal.untagged_systematic)
        if limit:
            events.update(
                expected=limit.expected(),
                expected_low=limit.expected(-1),
                expected_high=limit.expected(+1),
                observed=limit.observed if self.hunt.closes and not self.projected else None,
                discovery=limit.discovery(local_significance(DISCOVERY, self.hunt.trials)),
            )
            record.update(
                category=limit.category.describe(self.data.kinds),
                low=limit.window.low,
                high=limit.window.high,
                background=limit.experiment.background,
                background_error=limit.experiment.error,
                efficiency=limit.efficiency,
                simulated_jets=signal.simulated_jets,
            )
        for name, value in events.items():
            record |= {f"{name}_pb": self._picobarns(value), f"{name}_events": value}
        return record


def _verdict(test: Hunt | Counting) -> dict[str, Any]:
    status = "ok" if test.closes else "closure fails"
    return {
        "status": status if test.enough_events else "too few events",
        "global_z": test.global_z,
        "closure_z": test.closure_z,
    }


def analyse(
    datasets: Mapping[str, Histograms],
    *,
    controls: Mapping[str, Histograms] | None = None,
    signals: Mapping[str, Histograms] | None = None,
    lumi: float | None = None,
    projected: bool = False,
    systematic: float = SYSTEMATIC,
) -> Analysis:
    """Search the sum of the ``datasets``.

    Args:
        datasets: The data, or simulated backgrounds scaled to events at the luminosity.
        controls: By standard class, for the count of single jets.
        signals: By name, each scaled so that its generated weights sum to 1.
        lumi: The luminosity in 1/fb, which turns limits into cross sections.
        projected: Set limits on what the simulated ``datasets`` predict, not on their own events.
        systematic: The count's relative systematic error.
    """
    data = reduce(operator.add, datasets.values())
    bumps = hunt(data)
    limits = dict.fromkeys(signals or (), SignalLimit(None, None, None, None))
    if signals and bumps.enough_events:
        expected = reduce(operator.add, map(project, datasets.values())) if projected else data
        setter = LimitSetter(expected, simulated=data if projected else None)
        for name, signal in signals.items():
            limit = setter.limit(signal)
            limits[name] = SignalLimit(
                limit,
                untagged_limit(data, signal, projected=projected),
                untagged_limit(data, signal, projected=projected, bin_systematic=BIN_SYSTEMATIC),
                _simulated_jets(data, limit) if limit and projected else None,
            )
    counting = count(data, controls, systematic) if controls else None
    return Analysis(data, bumps, counting, limits, lumi, projected)


def _simulated_jets(data: Histograms, limit: Limit) -> float:
    tail = data.tail(limit.category).sum(axis=1)
    return math.floor(max(tail[0], 0) / event_weight(tail) + 0.5)
