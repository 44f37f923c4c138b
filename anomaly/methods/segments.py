"""Segments (section 4.1): boxes in the variables that together hold every jet once."""

import itertools
from collections.abc import Mapping, Sequence

import numpy as np
from pydantic import Field

from ..bdt.trees import VariableName
from ..core.schema import Model
from ..core.typing import Floats, Indices
from ..variables import VARIABLES

_MAX_BOXES = 100_000


class Segment(Model):
    """The jets with every variable ``at_least`` one bound and ``below`` another.

    A segment that ``overrides`` takes its jets from the others. Its ``meaning`` says in
    plain words what kind of jet it holds.
    """

    name: str = Field(pattern=r"^\w[\w+.-]*$")
    at_least: dict[VariableName, float] = {}
    below: dict[VariableName, float] = {}
    overrides: bool = False
    meaning: str = ""

    @property
    def description(self) -> str:
        """The bounds, as in ``theta_j below 0.25, n_tracks from 1 to below 2``."""
        bounds = []
        for name in dict.fromkeys([*self.at_least, *self.below]):
            low, high = self.at_least.get(name), self.below.get(name)
            if low is None:
                bounds.append(f"{name} below {high:g}")
            elif high is None:
                bounds.append(f"{name} at least {low:g}")
            else:
                bounds.append(f"{name} from {low:g} to below {high:g}")
        return self.meaning or ", ".join(bounds) or "every jet"

    def holds(self, point: Mapping[str, float]) -> bool:
        """Tell whether a jet with these values lies in the segment."""
        return all(point[name] >= cut for name, cut in self.at_least.items()) and all(
            point[name] < cut for name, cut in self.below.items()
        )


class Segmentation:
    """Finds each jet's segment on the grid that all the segments' bounds make."""

    def __init__(self, segments: Sequence[Segment]) -> None:
        cuts: dict[str, set[float]] = {}
        for segment in segments:
            for name, cut in [*segment.at_least.items(), *segment.below.items()]:
                cuts.setdefault(name, {VARIABLES[name].minimum}).add(cut)
        self.edges = {
            name: sorted(edge for edge in edges if edge >= VARIABLES[name].minimum)
            for name, edges in cuts.items()
        }
        if np.prod([float(len(edges)) for edges in self.edges.values()]) > _MAX_BOXES:
            raise ValueError(f"the bounds cut out over {_MAX_BOXES} boxes. Use fewer.")
        self._inner = {name: np.array(edges[1:]) for name, edges in self.edges.items()}
        corners = itertools.product(*self.edges.values())
        self.boxes = np.array(
            [_only_holder(segments, dict(zip(cuts, corner, strict=True))) for corner in corners]
        )

    def __call__(self, values: Mapping[str, Floats]) -> Indices:
        """Return the index of each jet's segment."""
        box = np.zeros(len(next(iter(values.values()))), np.int64)
        for name, edges in self.edges.items():
            box = box * len(edges) + self._inner[name].searchsorted(values[name], side="right")
        return self.boxes[box]


def _only_holder(segments: Sequence[Segment], point: Mapping[str, float]) -> int:
    holders = [index for index, segment in enumerate(segments) if segment.holds(point)]
    holders = [index for index in holders if segments[index].overrides] or holders
    if len(holders) != 1:
        where = ", ".join(f"{name} = {value:g}" for name, value in point.items())
        names = " and ".join(segments[index].name for index in holders) or "no segment"
        raise ValueError(f"a jet with {where} lies in {names}. Each jet must lie in exactly one.")
    return holders[0]
