"""A category's mass spectrum, with the failing pairs from which its background is made."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy.ndimage import maximum_filter1d

from ..core.typing import Floats, Mask
from .categories import LOOSE, MASS_BINS, WORKING_POINTS, Category, Window
from .histograms import FAILING, Histograms, event_weight

# Standard objects that pass, over those that fail, in units of their calibrated mistag rate.
_STANDARD_MARGIN = 4.0


def _standard_objects(failing: Floats) -> Floats:
    """Return the failing pairs with one and with two standard objects, less their smooth part."""
    qcd, with_standard = np.maximum(failing[0], 0), failing[1:]
    filled = qcd > 0
    if not filled.any():
        return np.maximum(with_standard, 0)
    ratios = with_standard[:, filled] / qcd[filled]
    usual = np.quantile(ratios, 0.5, axis=1, weights=qcd[filled], method="inverted_cdf")
    # No more QCD jets than this can be taken for other objects.
    odds = WORKING_POINTS[LOOSE].qcd / (1 - WORKING_POINTS[LOOSE].qcd)
    return np.maximum(with_standard - np.outer(np.clip(usual, 0, [2 * odds, odds**2]), qcd), 0)


def _allowance(standard_objects: Floats, category: Category) -> Floats:
    """Return the most that photons, electrons or taus can add to each bin of a category."""
    # Those that pass have often picked up energy, so their peak reaches two bins higher.
    one, two = maximum_filter1d(standard_objects, size=4, axis=1, mode="constant")
    qcd_rate, rate = _STANDARD_MARGIN * np.array(WORKING_POINTS[category.working_point])
    if category.tags == 1:
        return one * (rate + qcd_rate) + two * 2 * rate
    return one * rate * qcd_rate + two * rate**2


@dataclass(frozen=True)
class Spectrum:
    """A category's mass spectrum, and what its background is made from. Arrays go by mass bin.

    Attributes:
        observed: The category's pairs.
        unit: The weight of one effective event among them.
        failing: The pairs of two failing jets that both look like QCD.
        failing_unit: The weight of one effective event among those.
        separation_fractions: Their fractions by separation.
        impurity: The largest fraction of them that can be a peak of other standard objects.
        allowance: The most that such a peak can add to the category.
        usable: The bins that hold pairs, and in which negative weights do not prevail.
    """

    category: Category
    observed: Floats
    unit: Floats
    failing: Floats
    failing_unit: Floats
    separation_fractions: Floats
    impurity: Floats
    allowance: Floats
    usable: Mask

    @classmethod
    def of(cls, histograms: Histograms, category: Category, tagged: Floats | None = None) -> Self:
        """Take a category from the histograms, or put other ``tagged`` pairs in its place."""
        tagged = histograms.spectrum(category) if tagged is None else tagged
        failing = histograms.pairs[:, :, FAILING]
        standard_objects = _standard_objects(failing[0].sum(axis=0))
        qcd, every = failing[:, :, 0].sum(axis=1), histograms.all_pairs
        usual = event_weight(every)
        # The other pairs stand in for the failing ones where a bin has hardly any.
        by_separation = failing[0, :, 0] + 1e-3 * histograms.pairs[0].sum(axis=1)
        by_separation = np.maximum(by_separation, 1e-9 * usual)
        return cls(
            category,
            observed=tagged[0],
            unit=np.maximum(usual, event_weight(tagged, usual)),
            failing=np.maximum(qcd[0], 0),
            failing_unit=event_weight(qcd, usual),
            separation_fractions=by_separation / by_separation.sum(axis=0),
            impurity=np.minimum(standard_objects[0] / np.maximum(qcd[0], 1e-9 * usual), 1 - 1e-9),
            allowance=_allowance(standard_objects, category),
            usable=(every[0] > 0) & (qcd[0] >= 0),
        )

    def without_peaks(self) -> Self:
        """Leave no room for peaks of standard objects."""
        return replace(self, impurity=np.zeros(MASS_BINS), allowance=np.zeros(MASS_BINS))

    def with_tails(self, window: Window, events: float) -> Self:
        """Leave room for so many ``events`` outside a window, spread like the failing pairs."""
        outside = self.failing.copy()
        outside[window.bins] = 0
        tails = max(events, 0) * outside / (outside.sum() or 1)
        return replace(self, allowance=self.allowance + tails)

    def peak_range(self, smooth: Floats) -> tuple[Floats, Floats]:
        """Return how far standard peaks can move a smooth background: down, and up."""
        return -self.impurity * smooth, self.allowance

    @property
    def events(self) -> Floats:
        """The effective number of events."""
        return np.where(self.usable, np.maximum(self.observed, 0) / self.unit, 0).round(6)
