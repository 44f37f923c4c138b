"""A finder's decisions at all the working points of the search."""

import numpy as np

from ..core.errors import InputError
from ..core.typing import Floats, Indices, Mask
from ..finder.finder import Decisions, Finder
from ..jets.arrays import Jets
from .categories import LOOSE, QCD, WORKING_POINTS
from .histograms import Histograms, TaggedJets


class Tagger:
    """Decides jets at the fixed working points, whatever the finder's own rates are.

    Where the finder can set thresholds for a working point, they decide. Otherwise, as for a
    finder of format 1, a jet passes if its p-value under every class is below that class's rate.
    """

    def __init__(self, finder: Finder) -> None:
        self.finder, self.classes = finder, list(finder.recipe.classes)
        if QCD not in self.classes:
            raise InputError(
                f"The search takes its background from {QCD} jets, and this finder has only the "
                f"classes {', '.join(self.classes)}. Train one with a {QCD} class."
            )
        self._rates = [{name: point.of(name) for name in self.classes} for point in WORKING_POINTS]
        tightest = finder.tightest_rates
        self._thresholds = [
            finder.working_point(**rates)
            if all(rate >= tightest.get(name, np.inf) for name, rate in rates.items())
            else None
            for rates in self._rates
        ]

    def tag(
        self, jets: Jets, decisions: Decisions, event: Indices, weight: Floats, chosen: Mask
    ) -> TaggedJets:
        """Return the ``chosen`` jets, which must be judged. Every argument goes by jet."""
        location, by_class = decisions.location, self.finder.p_values(decisions.location)
        passes = [
            thresholds.passes(location)
            if thresholds
            else np.all([by_class[name] < rate for name, rate in rates.items()], axis=0)
            for thresholds, rates in zip(self._thresholds, self._rates, strict=True)
        ]
        passed = np.logical_and.accumulate(passes).sum(axis=0)

        unlike_qcd = by_class[QCD] < WORKING_POINTS[LOOSE].qcd
        p_values = np.array([by_class[name] for name in self.classes])
        p_values[self.classes.index(QCD)] = np.where(unlike_qcd, -1, 2)
        every = TaggedJets(
            event=event,
            weight=weight,
            pt=jets.pt,
            eta=jets.eta,
            phi=jets.phi,
            passed=passed,
            kind=location.kind,
            nearest=p_values.argmax(axis=0),
            unlike_qcd=unlike_qcd,
        )
        return TaggedJets._make(column[chosen] for column in every)

    def histograms(self, jets: TaggedJets) -> Histograms:
        """Histogram tagged jets."""
        return Histograms.fill(jets, tuple(self.finder.kinds), len(self.classes))
