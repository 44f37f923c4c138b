"""Inclusive clustering against FastJet's, down to the softest jet."""

import fastjet
import numpy as np
import pytest

from anomaly.jets.arrays import Ragged
from anomaly.kernels.recombination import recombine

ALGORITHMS = {-1: fastjet.antikt_algorithm, 0: fastjet.cambridge_algorithm, 1: fastjet.kt_algorithm}


def events(seed):
    """Empty to crowded, with clumps across phi = pi, far forward, and coincident particles."""
    random = np.random.default_rng(seed)
    counts = np.array([0, 1, 2, 15, 16, 17, 0, 32, 150, 700, 3, 0])
    size = counts.sum()
    clumped = random.random(size) < 0.4
    eta = np.where(clumped, random.normal(1, 0.3, size), random.uniform(-6, 6, size))
    phi = np.where(clumped, random.normal(np.pi, 0.3, size), random.uniform(-7, 7, size))
    eta[1::9], phi[1::9] = eta[:-1:9], phi[:-1:9]
    return Ragged.from_counts(counts, pt=random.lognormal(0, 2, size), eta=eta, phi=phi)


@pytest.mark.parametrize("radius", [0.1, 0.4, 1.5])
@pytest.mark.parametrize("power", ALGORITHMS)
def test_every_jet_is_fastjets(power, radius):
    particles = events(round(10 * radius))
    starts, counts, pt, eta, phi = particles.directions()
    momenta = (pt * np.array([np.cos(phi), np.sin(phi), np.sinh(eta), np.cosh(eta)])).T.copy()
    inputs = [fastjet.PseudoJet(*each) for each in momenta]
    for index, each in enumerate(inputs):
        each.set_user_index(index)
    leaders = recombine(*particles.directions(), momenta, radius, power)

    definition = fastjet.JetDefinition(ALGORITHMS[power], radius)
    for start, count in zip(starts[counts > 0], counts[counts > 0], strict=True):
        history = fastjet.ClusterSequence(inputs[start : start + count], definition)
        for jet in history.inclusive_jets():
            members = sorted(each.user_index() for each in jet.constituents())
            leader = leaders[members[0]]
            assert np.flatnonzero(leaders == leader).tolist() == members
            assert momenta[leader] == pytest.approx([jet.px(), jet.py(), jet.pz(), jet.E()])
