"""What a finder promises, and whether some input bears that out."""

from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Any, NamedTuple

from ..core.statistics import Moments
from ..recipes.targets import Promise
from .efficiency import Efficiency

if TYPE_CHECKING:
    from ..finder.finder import Finder

#: A rate counts as broken when it lies this many standard errors above its target.
BROKEN_SIGMAS = 3


class Check(NamedTuple):
    """A promise beside what a dataset of its class showed."""

    promise: Promise
    seen: Efficiency

    @property
    def holds(self) -> bool:
        """Whether the rate is at or under its target, within statistical error."""
        seen = self.seen
        return seen.efficiency - BROKEN_SIGMAS * (seen.efficiency - seen.low) <= self.promise.target


def check_promises(
    promises: Iterable[Promise], rows: list[Efficiency], classes: Mapping[str, str]
) -> list[Check]:
    """Pair each promise with the rows of the datasets of its class."""
    return [
        Check(promise, row)
        for promise in promises
        for row in rows
        if (classes[row.dataset], row.selection, row.segment) == promise[:3]
    ]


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
