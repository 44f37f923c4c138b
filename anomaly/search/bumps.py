"""The bump hunt: the most significant window of mass, in any category."""

from dataclasses import dataclass
from itertools import filterfalse
from typing import NamedTuple

import numpy as np

from .background import BackgroundModel, Fit
from .categories import Category, Window, categories, sliding_windows
from .histograms import FAILING, Histograms, effective_events
from .significance import CLOSURE_LIMIT, DISCOVERY, EVIDENCE, global_significance, spills_over
from .spectrum import Spectrum

#: With fewer failing pairs, in effective events, there is no spectrum to speak of.
MIN_FAILING_PAIRS = 100
# The likelihood ratio overstates the significance of one or two events.
_MIN_EVENTS = 3
_WINDOWS, _IN_WINDOW = sliding_windows(widths=(1, 2, 3, 5))
_WINDOWS_REFITTED = 6
# A resonance has tails. Were they taken for background, they would hide its peak.
_TAIL_FRACTION = 0.15


class Bump(NamedTuple):
    """A category's most significant window, and the background that its sidebands give."""

    spectrum: Spectrum
    window: Window
    local_z: float
    fit: Fit

    @property
    def category(self) -> Category:
        """Where the window lies."""
        return self.spectrum.category

    @property
    def observed(self) -> float:
        """The sum of weights in the window."""
        return float(self.spectrum.observed[self.window.bins].sum())

    @property
    def expected(self) -> float:
        """The background in the window."""
        return float(self.fit.expected[self.window.bins].sum())


@dataclass(frozen=True)
class Hunt:
    """The outcome of the bump hunt.

    Attributes:
        bumps: The best window of each category that has an excess, most significant first.
        closure: The window that strays most, up or down, in each looser category; worst first.
        spills: Those that a strong excess itself explains, and that ``closure`` leaves out.
        trials: The number of windows in all the categories that were searched.
        closure_z: The global significance of the worst failure of closure.
        enough_events: Whether the hunt could be made.
    """

    bumps: list[Bump]
    closure: list[Bump]
    spills: list[Bump]
    trials: int
    closure_z: float
    enough_events: bool = True

    @property
    def closes(self) -> bool:
        """Whether the background describes the looser categories."""
        return self.closure_z < CLOSURE_LIMIT

    @property
    def global_z(self) -> float:
        """The significance over all windows and categories. It is 0 if closure fails."""
        if not (self.bumps and self.closes):
            return 0.0
        return global_significance(self.bumps[0].local_z, self.trials)


def hunt(histograms: Histograms) -> Hunt:
    """Search every window of every category, and test the closure in the looser ones."""
    failing = histograms.pairs[:, :, FAILING].sum(axis=(1, 2, 3))
    if effective_events(failing) < MIN_FAILING_PAIRS:
        return Hunt([], [], [], trials=0, closure_z=0.0, enough_events=False)
    windows = int(np.count_nonzero(_IN_WINDOW @ (histograms.all_pairs[0] > 0)))

    def scan(*, closure: bool) -> tuple[list[Bump], int]:
        listed = categories(histograms.kinds, tags=(1, 2), closure=closure)
        found = (best_window(Spectrum.of(histograms, each), deficits=closure) for each in listed)
        bumps = sorted(filter(None, found), key=lambda bump: -abs(bump.local_z))
        return bumps, windows * len(listed)

    (bumps, trials), (loose, loose_trials) = scan(closure=False), scan(closure=True)

    def is_spill(bump: Bump) -> bool:
        strong = (each for each in bumps if each.local_z > DISCOVERY)
        return any(bump.window.overlaps(each.window) and spills_over(bump, each) for each in strong)

    closure = list(filterfalse(is_spill, loose))
    worst = abs(closure[0].local_z) if closure else 0.0
    closure_z = global_significance(worst, 2 * loose_trials)
    return Hunt(bumps, closure, list(filter(is_spill, loose)), trials, closure_z)


def best_window(spectrum: Spectrum, *, deficits: bool = False) -> Bump | None:
    """Return the window with the largest likelihood ratio, if any has an excess.

    Z^2 is the deviance that the fit loses when the window's bins get a common free factor.
    """
    if spectrum.events.sum() < _MIN_EVENTS:
        return None
    model = BackgroundModel(spectrum)
    null = model.fit()
    estimates, _ = model.linear_significances(null, _IN_WINDOW)
    estimates[(estimates > 0) & (_IN_WINDOW @ spectrum.events < _MIN_EVENTS)] = 0
    promise = np.abs(estimates) if deficits else estimates
    refitted = _WINDOWS_REFITTED if promise.max() > EVIDENCE else 1

    bumps = []
    for index in np.argsort(-promise)[:refitted]:
        if promise[index] > 0:
            window = _WINDOWS[index]
            excess = (spectrum.observed - null.expected)[window.bins].sum()
            with_tails = spectrum.with_tails(window, _TAIL_FRACTION * excess)
            fit = BackgroundModel(with_tails, excess=window).fit(start=null)
            if null.deviance - fit.deviance > EVIDENCE**2:
                # A null fit that had stopped in a local minimum would pass for an excess.
                null = min(null, model.fit(start=fit), key=lambda each: each.deviance)
            z = np.sign(fit.parameters[-1]) * np.sqrt(max(null.deviance - fit.deviance, 0))
            if deficits or z > 0:
                bumps.append(Bump(spectrum, window, float(z), fit))
    return max(bumps, key=lambda bump: abs(bump.local_z), default=None)
