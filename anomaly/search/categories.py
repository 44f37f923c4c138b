"""The fixed working points, mass bins and categories in which the search looks."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ..core.typing import Floats

QCD = "qcd"


class Rates(NamedTuple):
    """A working point: the largest mistag rate of QCD jets, and of every other standard class."""

    qcd: float
    others: float

    def of(self, name: str) -> float:
        """Return the mistag rate of a class."""
        return self.qcd if name == QCD else self.others

    def __str__(self) -> str:
        return f"{100 * self.qcd:g}%"


#: Each lies within the one before. The first only defines failing jets and the closure test.
WORKING_POINTS = (
    Rates(0.1, 0.3),
    Rates(0.03, 0.12),
    Rates(5e-3, 0.05),
    Rates(1e-3, 0.02),
    Rates(2e-4, 0.01),
)
LOOSE = 0

#: In GeV. A bin is 8% wide, about the resolution of a pair's mass.
MASS_EDGES: Floats = np.array([float(f"{edge:.3g}") for edge in np.geomspace(20, 14_000, 83)])
MASS_BINS = len(MASS_EDGES) - 1
#: Jets near each other are mistagged more often, so pairs are binned in their distance too.
SEPARATION_EDGES = (2.0, 2.5)
#: Lower edges in GeV. The data's mix of standard classes is fitted in each bin.
PT_EDGES = (0, 65, 100, 200, 400, 800, 1600)


class Category(NamedTuple):
    """Events with this number of anomalous jets, all of one ``kind`` or, with None, of any."""

    working_point: int
    tags: int
    kind: int | None

    def describe(self, kinds: Sequence[str]) -> str:
        """Name a category of pairs."""
        jets = "one anomalous jet" if self.tags == 1 else "two anomalous jets"
        return f"{jets}, {self.selection(kinds)}"

    def selection(self, kinds: Sequence[str]) -> str:
        """Name the kind of jet and the working point."""
        kind = "any kind" if self.kind is None else kinds[self.kind]
        only = " only" if self.working_point == LOOSE else ""
        return f"{kind}, at the {WORKING_POINTS[self.working_point]} working point{only}"


def categories(kinds: Sequence[str], tags: Sequence[int], *, closure: bool) -> list[Category]:
    """List the categories that are searched, or the looser ones that test the ``closure``."""
    points = [LOOSE] if closure else range(LOOSE + 1, len(WORKING_POINTS))
    each_kind = [None, *range(len(kinds))]
    return [Category(point, n, kind) for point in points for n in tags for kind in each_kind]


class Window(NamedTuple):
    """The mass bins from ``start`` up to, but without, ``stop``."""

    start: int
    stop: int

    @property
    def bins(self) -> slice:
        """The index of the window's bins."""
        return slice(self.start, self.stop)

    @property
    def low(self) -> float:
        """The lower edge, in GeV."""
        return float(MASS_EDGES[self.start])

    @property
    def high(self) -> float:
        """The upper edge, in GeV."""
        return float(MASS_EDGES[self.stop])

    def overlaps(self, other: "Window") -> bool:
        """Tell whether the two share a bin."""
        return self.start < other.stop and other.start < self.stop


def sliding_windows(widths: Sequence[int]) -> tuple[list[Window], Floats]:
    """Return every window of these widths, and the matrix that sums a spectrum over each."""
    windows = [Window(i, i + width) for width in widths for i in range(MASS_BINS - width + 1)]
    start, stop = np.transpose(windows)[..., None]
    bins = np.arange(MASS_BINS)
    return windows, ((start <= bins) & (bins < stop)).astype(float)
