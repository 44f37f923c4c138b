"""The data that a simulated background would give at some luminosity.

Hardly any simulated event has two anomalous jets. So every pair of jets enters every category,
weighted by the mistag rates that the sample's single jets show.
"""

from dataclasses import replace

import numpy as np

from ..core.typing import Floats
from .background import BackgroundModel
from .categories import LOOSE, WORKING_POINTS, Category
from .histograms import FAILING, ONE_LOOSE, TWO_LOOSE, Histograms, event_weight
from .spectrum import Spectrum


def project(sample: Histograms) -> Histograms:
    """Return the pairs that are expected in unweighted data. ``sample`` is scaled to events."""
    pairs = np.maximum(sample.pairs[0].sum(axis=1), 0)
    if not pairs.any() or sample.all_jets[0].sum() <= 0:
        return sample.scaled(0.0)
    relative = _relative_rates(sample, pairs)
    rates = _mistag_rates(sample)

    # Jets of one event share its pile-up, and so their tags are correlated.
    loose = np.minimum(rates[LOOSE].sum() * relative, 1)
    two_loose = sample.pairs[0, :, TWO_LOOSE].sum()
    correlation = max(two_loose / (pairs * loose**2).sum(), 1.0)

    tagged = np.zeros(sample.tagged_pairs.shape[1:])
    for point in range(LOOSE + 1, len(WORKING_POINTS)):
        any_kind = np.minimum(rates[point].sum() * relative, 1)
        fractions = rates[point] / rates[point].sum()
        two = np.minimum(correlation * any_kind**2, any_kind)
        alike = np.append(fractions**2, 1 - fractions @ fractions)
        tagged[point, 0, :-1] = np.outer(fractions, (pairs * 2 * (any_kind - two)).sum(axis=0))
        tagged[point, 1] = np.outer(alike, (pairs * two).sum(axis=0))

    # The sample's few jets that look like other standard objects would stand for large peaks.
    states = np.maximum(sample.pairs[0].sum(axis=(0, 2)), 0)
    every = pairs[:, None] * (states / states.sum())[:, None]
    return replace(sample, pairs=np.array([every, every]), tagged_pairs=np.array([tagged, tagged]))


def _mistag_rates(sample: Histograms) -> Floats:
    """Return the rates by working point and kind. One jet is added to each, lest a rate be 0."""
    jets = sample.all_jets.sum(axis=1)
    by_tightest = sample.tagged_jets[0].sum(axis=0)
    passing = np.cumsum(by_tightest[::-1], axis=0)[::-1]
    return (np.maximum(passing, 0) + event_weight(jets)) / jets[0]


def _relative_rates(sample: Histograms, pairs: Floats) -> Floats:
    """Return the loose mistag rate by separation and mass, smoothed, and over its mean."""
    # Here the failing pairs count alike, whatever their jets look like.
    states = sample.pairs.copy()
    states[:, :, FAILING] = 0
    states[:, :, 0] = sample.pairs[:, :, FAILING].sum(axis=2)
    one_loose = sample.pairs[:, :, ONE_LOOSE].sum(axis=1)
    spectrum = Spectrum.of(replace(sample, pairs=states), Category(LOOSE, 1, None), one_loose)
    odds = BackgroundModel(spectrum).fit().transfer / 2
    rates = odds / (1 + odds)
    return rates / np.average(rates, weights=pairs)
