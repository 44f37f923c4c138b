"""The histograms on which the whole search works.

Every array begins with an axis of two: the sum of weights, and the sum of their squares.
"""

from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np

from ..core.statistics import Sums, effective_count
from ..core.typing import Floats, Indices, Mask
from ..jets import geometry
from .categories import (
    LOOSE,
    MASS_BINS,
    MASS_EDGES,
    PT_EDGES,
    SEPARATION_EDGES,
    WORKING_POINTS,
    Category,
)

#: The states of a pair. Both jets fail, and none, one or two of them look like a standard object
#: other than a QCD jet; or else one or both pass the loose working point.
FAILING, ONE_LOOSE, TWO_LOOSE = slice(0, 3), 3, 4
SEPARATIONS = len(SEPARATION_EDGES) + 1


class TaggedJets(NamedTuple):
    """Judged jets, in the order of their events and hardest first.

    Attributes:
        event: The index of the jet's event.
        weight: The event's weight.
        passed: How many of the working points the jet passes.
        kind: The index of its kind of anomaly.
        nearest: The index of the standard class that it resembles.
        unlike_qcd: Whether that class is another than QCD.
    """

    event: Indices
    weight: Floats
    pt: Floats
    eta: Floats
    phi: Floats
    passed: Indices
    kind: Indices
    nearest: Indices
    unlike_qcd: Mask

    def pairs(self) -> Indices:
        """Return the two hardest jets of each event that has two, as ``[2, pair]``."""
        leading = np.diff(self.event, prepend=-1) != 0
        first = np.flatnonzero(leading[:-1] & ~leading[1:])
        return np.array([first, first + 1])

    def pair_bins(self, pairs: Indices) -> tuple[Indices, Indices]:
        """Return each pair's bin of separation and of mass.

        The jets count as massless: a jet's own mass goes with its tag, and would shape the
        spectrum of tagged pairs where it turns on.
        """
        delta_eta = np.subtract(*self.eta[pairs])
        delta_phi = geometry.delta_phi(*self.phi[pairs])
        mass = np.sqrt(2 * self.pt[pairs].prod(axis=0) * (np.cosh(delta_eta) - np.cos(delta_phi)))
        separation = np.digitize(np.hypot(delta_eta, delta_phi), SEPARATION_EDGES)
        return separation, np.digitize(mass, MASS_EDGES[1:-1])


def effective_events(sums: Floats) -> Floats:
    """Return the effective count, rounded so that no scale moves a whole number over a limit."""
    return effective_count(Sums(*sums)).round(6)


def event_weight(sums: Floats, otherwise: Floats | float = 1.0) -> Floats:
    """Return the weight of unweighted events that would have the same sum and variance."""
    weight, square = sums
    return np.where(weight > 0, square / np.where(weight > 0, weight, 1), otherwise)


def _fill(shape: tuple[int, ...], index: tuple, weight: Floats) -> Floats:
    cells = np.ravel_multi_index(index, shape)
    sums = [np.bincount(cells, each, minlength=np.prod(shape)) for each in (weight, weight**2)]
    return np.reshape(sums, (2, *shape)).astype(np.float64)


@dataclass(frozen=True)
class Histograms:
    """What one pass over the events leaves. Histograms add up.

    Attributes:
        kinds: The names of the kinds of anomalous jet.
        pairs: Every pair, by separation, state and mass.
        tagged_pairs: By working point, number of tags less one, kind and mass. The last kind is
            that of two unlike jets. The loose working point holds no pair that a tighter one has.
        failing_jets: Jets that fail the loose working point, by pT and nearest class.
        tagged_jets: The other jets, by pT, tightest working point and kind.
    """

    kinds: tuple[str, ...]
    pairs: Floats
    tagged_pairs: Floats
    failing_jets: Floats
    tagged_jets: Floats

    ARRAYS = ("pairs", "tagged_pairs", "failing_jets", "tagged_jets")

    @classmethod
    def fill(cls, jets: TaggedJets, kinds: tuple[str, ...], classes: int) -> Self:
        """Histogram some events' jets. An event enters a category at most once."""
        pt = np.digitize(jets.pt, PT_EDGES[1:])
        fails, tagged = jets.passed == 0, jets.passed > 0
        return cls(
            kinds,
            *_fill_pairs(jets, len(kinds)),
            failing_jets=_fill(
                (len(PT_EDGES), classes), (pt[fails], jets.nearest[fails]), jets.weight[fails]
            ),
            tagged_jets=_fill(
                (len(PT_EDGES), len(WORKING_POINTS), len(kinds)),
                (pt[tagged], jets.passed[tagged] - 1, jets.kind[tagged]),
                jets.weight[tagged],
            ),
        )

    def arrays(self) -> dict[str, Floats]:
        """Return the four arrays by name."""
        return {name: getattr(self, name) for name in self.ARRAYS}

    def __add__(self, other: Self) -> Self:
        sums = {name: array + getattr(other, name) for name, array in self.arrays().items()}
        return type(self)(self.kinds, **sums)

    def scaled(self, factor: float) -> Self:
        """Multiply every weight."""
        scaled = {name: (array.T * [factor, factor**2]).T for name, array in self.arrays().items()}
        return type(self)(self.kinds, **scaled)

    def with_signal(self, signal: Self, events: float) -> Self:
        """Add what is expected from unweighted ``events`` of a signal whose weights sum to 1."""
        return replace(
            self,
            pairs=self.pairs + events * np.maximum(signal.pairs[0], 0),
            tagged_pairs=self.tagged_pairs + events * np.maximum(signal.tagged_pairs[0], 0),
        )

    @property
    def all_pairs(self) -> Floats:
        """The mass spectrum without any tag."""
        return self.pairs.sum(axis=(1, 2))

    def spectrum(self, category: Category) -> Floats:
        """Return the mass spectrum of a category."""
        by_kind = self.tagged_pairs[:, category.working_point, category.tags - 1]
        return by_kind.sum(axis=1) if category.kind is None else by_kind[:, category.kind]

    def tail(self, category: Category) -> Floats:
        """Return the single jets of a category by pT."""
        last = LOOSE + 1 if category.working_point == LOOSE else None
        by_kind = self.tagged_jets[:, :, category.working_point : last].sum(axis=2)
        return by_kind.sum(axis=2) if category.kind is None else by_kind[..., category.kind]

    @property
    def all_jets(self) -> Floats:
        """Every jet, by pT."""
        return self.failing_jets.sum(axis=2) + self.tagged_jets.sum(axis=(2, 3))


def _fill_pairs(jets: TaggedJets, kinds: int) -> tuple[Floats, Floats]:
    pairs = jets.pairs()
    separation, mass = jets.pair_bins(pairs)
    weight, passed = jets.weight[pairs[0]], jets.passed[pairs]
    loose = (passed > LOOSE).sum(axis=0)
    state = np.where(loose > 0, ONE_LOOSE - 1 + loose, jets.unlike_qcd[pairs].sum(axis=0))
    every = _fill((SEPARATIONS, TWO_LOOSE + 1, MASS_BINS), (separation, state, mass), weight)

    tagged = []
    first_kind, second_kind = jets.kind[pairs]
    for point in range(len(WORKING_POINTS)):
        first, second = passed > point
        kind = np.where(first, first_kind, second_kind)
        kind[first & second & (first_kind != second_kind)] = kinds
        chosen = first | second
        if point == LOOSE:
            chosen &= passed.max(axis=0) == LOOSE + 1
        index = (first & second)[chosen].astype(np.int64), kind[chosen], mass[chosen]
        tagged.append(_fill((2, kinds + 1, MASS_BINS), index, weight[chosen]))
    return every, np.stack(tagged, axis=1)
