"""The latency of the online calls, beside the fastjet and xgboost packages."""

import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import uproot
from analyst import Analyst
from samples import QCD, WHOLE_EVENTS
from timing import Cost, Row, row

from anomaly import Finder, online
from anomaly.core.typing import Floats


def _events(path: Path, *collections: str) -> list[list[Any]]:
    """Return the arguments of an online call, for each event."""
    with uproot.open(path) as file:
        stored = file["Events"].arrays(entry_stop=1000)

    def particles(event: Any, name: str) -> dict[str, Any]:
        own = (key for key in event.fields if key.startswith(f"{name}_"))
        return {key.split("_")[1]: event[key].to_numpy() for key in own}

    return [
        [*(particles(event, name) for name in collections), float(event.fixedGridRhoFastjetAll)]
        for event in stored
    ]


def _latencies(call: Callable[..., object], events: list[list[Any]]) -> Floats:
    """Return the median and the 99th percentile."""
    starts = [(time.perf_counter(), call(*each))[0] for each in events]
    return np.percentile(np.diff(starts), [50, 99])


def rows(*_: Path) -> Iterator[Row]:
    """Time the calls one event at a time, in the best of five rounds."""
    finder = Finder.load("paper")
    analyst = Analyst(finder)
    cases = {
        "jets": (
            _events(QCD, "Jet", "Constituent", "Track"),
            online.decide_jets,
            analyst.decide_jets,
        ),
        "towers": (
            _events(WHOLE_EVENTS, "Tower", "Track") * 4,
            online.decide_event,
            analyst.decide_event,
        ),
    }
    for name, (events, own, peer) in cases.items():
        rounds = [
            [_latencies(call, events) for call in (partial(own, finder), peer)]
            for _round in range(5)
        ]
        for label, ours, theirs in zip(
            ("median", "99th percentile"), *np.min(rounds, axis=0), strict=True
        ):
            yield row(
                f"Online from {name}, {label}", Cost(ours), "fastjet and xgboost", Cost(theirs)
            )
