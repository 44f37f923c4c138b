"""Event weights, and each event's part of what was generated before any skim."""

import math
from typing import NamedTuple, Self

import numpy as np

from anomaly.core.typing import Floats
from anomaly.jets.arrays import floats

from ..errors import FileError
from ..inputs.event_file import Generated
from ..layouts.branches import Branches
from ..layouts.schema import Layout

_ROUNDING = 1e-3
# With negative weights, the events that a skim dropped may sum to a little under 0.
_SIGMAS = 5
_REMEDY = (
    "Was it merged from files with and without Runs? Make it again, or give the dataset's "
    "metadata.sumw."
)


def event_weights(branches: Branches, layout: Layout, first_entry: int) -> Floats:
    """Return each event's weight, which is 1 if the file has none."""
    weight = floats(branches.scalar(layout.event.weight, 1.0))
    if not np.isfinite(weight).all():
        entry = first_entry + np.isfinite(weight).argmin()
        raise FileError(f"the weight of entry {entry} is not finite. Correct or remove that event.")
    return weight


class WeightSums(NamedTuple):
    """The number of some events, and their sums of weights, absolute weights and squares."""

    events: int = 0
    weight: float = 0.0
    absolute: float = 0.0
    square: float = 0.0

    @classmethod
    def of(cls, weights: Floats) -> Self:
        """Sum some events' weights."""
        sums = weights.sum(), np.abs(weights).sum(), np.square(weights).sum()
        return cls(len(weights), *map(float, sums))

    def __add__(self, other: Self) -> Self:  # type: ignore[override]
        return type(self)(
            self.events + other.events,
            self.weight + other.weight,
            self.absolute + other.absolute,
            self.square + other.square,
        )


class Normalisation(NamedTuple):
    """The events that a file or dataset ``holds``, and those that were generated for them."""

    holds: WeightSums
    generated_sumw: float
    generated_events: float

    @classmethod
    def of(cls, holds: WeightSums, runs: Generated) -> Self:
        """Take what a ``Runs`` tree says; what it does not say follows from the events."""
        sumw = holds.weight if runs.sumw is None else runs.sumw
        if runs.events is not None:
            return cls(holds, sumw, runs.events)
        has_scale = holds.weight > 0 and math.isfinite(sumw)
        return cls(holds, sumw, holds.events * sumw / holds.weight if has_scale else holds.events)

    def __add__(self, other: Self) -> Self:  # type: ignore[override]
        return type(self)(
            self.holds + other.holds,
            self.generated_sumw + other.generated_sumw,
            self.generated_events + other.generated_events,
        )

    def part(self, some: WeightSums) -> Self:
        """Share out what was dropped, so that any part of the events gives one cross section."""
        by_count = some.events / self.holds.events if self.holds.events else 1.0
        by_weight = some.absolute / self.holds.absolute if self.holds.absolute else by_count
        return self._replace(
            holds=some,
            generated_sumw=some.weight + by_weight * (self.generated_sumw - self.holds.weight),
            generated_events=by_count * self.generated_events,
        )

    def check(self, *, counted: bool) -> None:
        """Refuse sums that cannot be right. ``counted`` says that the events' number is exact."""
        holds, sumw = self.holds, self.generated_sumw
        if not math.isfinite(sumw):
            raise FileError(f"its Runs/genEventSumw is {sumw}. {_REMEDY}")
        slack = _ROUNDING * holds.absolute
        has_negative = holds.absolute - holds.weight > slack
        wrong = sumw < holds.weight - slack - has_negative * _SIGMAS * math.sqrt(holds.square)
        if counted and self.generated_events <= holds.events:
            # Nothing was dropped, so the sums must agree.
            wrong = self.generated_events < holds.events or abs(sumw - holds.weight) > slack
        if wrong:
            raise FileError(
                f"its Runs tree says that {self.generated_events:,.0f} events of total weight "
                f"{sumw:g} were generated, but it holds {holds.events:,} of {holds.weight:g}. "
                f"{_REMEDY}"
            )
