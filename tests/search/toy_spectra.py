"""Pseudo-experiments of any size, for the tests and benchmarks of the search.

A pair of jets lies in a cell: its separation, its mass, and the state of each jet. Cells are drawn
from Poisson distributions and filled through the search's own histograms, so overlapping categories
share their events. None of the shapes here is one that the fit uses.
"""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy.special import expit, ndtr

from anomaly.search.categories import MASS_EDGES, PT_EDGES, WORKING_POINTS
from anomaly.search.histograms import Histograms, TaggedJets

KINDS = ("narrow", "wide", "displaced")
MASS = np.sqrt(MASS_EDGES[:-1] * MASS_EDGES[1:])
DELTA_PHI = np.array([1.2, 2.2, 3.0])
QCD_RATES, OTHER_RATES = np.transpose(WORKING_POINTS)
PAIRS_PER_EVENT = 0.36

# A jet fails like QCD, fails like another standard object, or has a working point and a kind.
PASSED = np.r_[0, 0, np.repeat(np.arange(len(WORKING_POINTS)) + 1, len(KINDS))]
KIND = np.r_[0, 0, np.tile(np.arange(len(KINDS)), len(WORKING_POINTS))]


def states(rates, kinds, unlike_qcd):
    """Turn pass rates `[..., working point]` and fractions `[..., kind]` into `[..., state]`."""
    tightest = -np.diff(rates, append=0)
    tagged = tightest[..., :, None] * kinds[..., None, :]
    failing = (1 - rates[..., :1]) * [1 - unlike_qcd, unlike_qcd]
    return np.concatenate([failing, tagged.reshape(*failing.shape[:-1], -1)], axis=-1)


def both(jet):
    return jet[..., :, None] * jet[..., None, :]


def peak(mass, width):
    return np.diff(ndtr(np.log(MASS_EDGES / mass) / width))


def at_separations(spectrum):
    """Light pairs are close: two jets above 50 GeV and back to back weigh 100 GeV or more."""
    apart = expit((MASS - 100) / 5)
    return np.array([1 - apart + 0.02 * apart, 0.05 * apart, 0.93 * apart]) * spectrum


@dataclass(frozen=True)
class World:
    """The truth behind pseudo-experiments.

    Attributes:
        rate_factor: The QCD mistag rates over the calibrated ones.
        correlation: How much more often both jets pass than independence says.
        mass_slope: The mistag rate goes as this power of the mass, and each kind's as another.
        threshold_rise: How much more it is at the spectrum's turn-on.
        close_factor: The mistag rate of close jets over that of distant ones.
        peaks: The mass of each standard peak, and its size as a fraction of the QCD pairs.
        peak_rate_factor: The standard objects' mistag rates over the calibrated ones.
        flaw: The size of a narrow rise of the mistag rate at 250 GeV, which nothing explains.
    """

    events: float
    rate_factor: float = 1.0
    correlation: float = 1.3
    mass_slope: float = 0.0
    threshold_rise: float = 0.2
    close_factor: float = 2.8
    peaks: tuple[tuple[float, float], ...] = ()
    peak_rate_factor: float = 1.0
    flaw: float = 0.0

    @classmethod
    def random(cls, random, events):
        masses = [91.2, 125.0, 10 ** random.uniform(2.2, 3.3)]
        sizes = 10 ** random.uniform([-3, -4, -5], [-0.5, -1, -2])
        return cls(
            events,
            rate_factor=2 ** random.uniform(-1.5, 1),
            correlation=random.uniform(1, 1.9),
            mass_slope=random.uniform(-0.4, 0.4),
            threshold_rise=random.uniform(0, 0.5),
            close_factor=random.uniform(1.5, 4),
            peaks=tuple(each for each in zip(masses, sizes, strict=True) if random.random() < 0.5),
            peak_rate_factor=random.uniform(0.5, 1.2),
        )

    @cached_property
    def background(self):
        """The expected pairs, as `[separation, mass, state, state]`."""
        pairs = PAIRS_PER_EVENT * self.events
        falling = expit((MASS - 125) / 9) * (1 + (MASS / 190) ** 2) ** -2.4 * MASS / 125
        spectrum = (falling + 0.012 * expit((MASS - 35) / 5) * expit((130 - MASS) / 15)) * (
            1 - MASS / 14_000
        ) ** 12
        spectrum = at_separations(pairs * spectrum / spectrum.sum())

        by_mass = (MASS / 200) ** self.mass_slope
        by_mass *= 1 + self.threshold_rise * expit((120 - MASS) / 20)
        by_mass *= 1 + self.flaw * np.exp(-0.5 * (np.log(MASS / 250) / 0.06) ** 2)
        factor = self.rate_factor * np.outer(self.close_factor ** np.array([1, 0.4, 0]), by_mass)
        kinds = [0.15, 0.8, 0.05] * (MASS[:, None] / 200) ** np.array([-0.5, 0, 0.3])
        kinds /= kinds.sum(axis=1, keepdims=True)
        # Half of the events are busy, and both their jets pass more often.
        busy = np.sqrt(self.correlation - 1)
        odds = [(1 + sign * busy) * factor[..., None] * QCD_RATES for sign in (-1, 1)]
        qcd = sum(both(states(each / (1 + each), kinds, 0.01)) / 2 for each in odds)
        cells = spectrum[..., None, None] * qcd

        # Standard objects that pass are heavier, by 3% a jet, and less well measured.
        jet = states(self.peak_rate_factor * OTHER_RATES, np.array([0.9, 0.08, 0.02]), 0.9)
        tags = np.add.outer(PASSED > 0, 1 * (PASSED > 0))
        for mass, size in self.peaks:
            shapes = [at_separations(peak(mass * 1.03**n, 0.06 + 0.01 * n)) for n in range(3)]
            cells += size * pairs * np.moveaxis(np.array(shapes)[tags], (0, 1), (2, 3)) * both(jet)
        return cells

    def draw(self, random, signal=0.0):
        return unweighted(random.poisson(self.background + signal))


def signal_cells(
    mass=300.0, width=0.06, efficiencies=(0.95, 0.9, 0.8, 0.7, 0.5), tail=0.15, unlike_qcd=0.7
):
    """Return one event of a signal, with a `tail` of pairs that are spread far and wide."""
    spectrum = (1 - tail) * peak(mass, width) + tail * peak(1.3 * mass, 0.4)
    jet = states(np.array(efficiencies), np.array([0.8, 0.15, 0.05]), unlike_qcd)
    return at_separations(spectrum)[..., None, None] * both(jet)


def histograms(cells):
    """Fill one pair for each cell, with the cell's content as its weight."""
    separation, mass, *state = np.nonzero(cells)
    state = np.ravel(state, order="F")
    delta_phi = DELTA_PHI[separation]
    jets = TaggedJets(
        event=np.arange(len(mass)).repeat(2),
        weight=cells[cells != 0].astype(float).repeat(2),
        pt=(MASS[mass] / np.sqrt(2 - 2 * np.cos(delta_phi))).repeat(2),
        eta=np.zeros(len(state)),
        phi=np.ravel([0 * delta_phi, delta_phi], order="F"),
        passed=PASSED[state],
        kind=KIND[state],
        nearest=1 * (state == 1),
        unlike_qcd=state == 1,
    )
    return Histograms.fill(jets, KINDS, classes=3)


def unweighted(cells):
    """Fill the cells as that many events of weight 1."""
    filled = histograms(cells)
    return replace(filled, **{name: each[[0, 0]] for name, each in filled.arrays().items()})


def simulated_signal(cells, events=1e5):
    """Return a signal as a large simulated sample whose weights sum to 1."""
    return unweighted(events * cells).scaled(1 / events)


#: Single jets of three classes: their pass rates, kinds, and which class the failing ones resemble.
CLASSES = {
    "qcd": (QCD_RATES, [0.15, 0.8, 0.05], [0.97, 0.005, 0.025]),
    "electron": (OTHER_RATES, [0.9, 0.08, 0.02], [0.03, 0.92, 0.05]),
    "tau": (OTHER_RATES, [0.3, 0.3, 0.4], [0.25, 0.1, 0.65]),
    "signal": (np.array([0.8, 0.7, 0.5, 0.3, 0.2]), [0.1, 0.1, 0.8], [0.3, 0.1, 0.6]),
}
STANDARD = ("qcd", "electron", "tau")


def single_jets(random, numbers, *, slope=0.3, rate_factor=1.0):
    """Draw so many jets of each class. Each bin of pT holds `slope` times the one before."""
    spectrum = slope ** np.arange(len(PT_EDGES), dtype=float)
    spectrum /= spectrum.sum()
    failing, tagged = 0, 0
    for name, number in numbers.items():
        rates, kinds, nearest = CLASSES[name]
        rates = rate_factor * np.outer(np.linspace(0.6, 1.2, len(PT_EDGES)), rates)
        failing += np.outer(number * spectrum * (1 - rates[:, 0]), nearest)
        tagged += (number * spectrum[:, None] * -np.diff(rates, append=0))[..., None] * kinds
    failing, tagged = random.poisson(failing), random.poisson(tagged)
    return replace(
        histograms(0 * signal_cells()),
        failing_jets=np.array([failing, failing], float),
        tagged_jets=np.array([tagged, tagged], float),
    )
