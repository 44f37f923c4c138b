"""Upper limits: a counting experiment in the window and category that promise the best one.

The likelihood is Pois(n | s + b) Pois(m | tau b), in which tau = b / var(b) carries the error of
the background, as pyhf's ``shapesys`` does. Limits are asymptotic CLs, with the statistic q-tilde
of Cowan, Cranmer, Gross and Vitells (arXiv:1007.1727).
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from itertools import islice
from typing import Any, NamedTuple

import numpy as np
from scipy.optimize import brentq
from scipy.special import log_ndtr, ndtri, xlogy

from .background import BackgroundModel, Fit
from .categories import Category, Window, categories, sliding_windows
from .histograms import Histograms, effective_events, event_weight
from .spectrum import Spectrum

CONFIDENCE = 0.95
#: The asymptotic formulae need this many background events in a window.
MIN_BACKGROUND = 5
#: Simulated events that a window needs: of the signal, and of a projected background.
MIN_SIMULATED = 10
_WINDOWS, _IN_WINDOW = sliding_windows(widths=(2, 3, 4, 6, 9, 13))
_WINDOWS_PER_CATEGORY, _REGIONS_REFITTED = 4, 12


class CountingExperiment(NamedTuple):
    """The events in a window, and their background with its error."""

    observed: float
    background: float
    error: float

    @property
    def _tau(self) -> float:
        return self.background / self.error**2

    def _fitted_background(self, signal: float, n: float, m: float) -> float:
        half = ((n + m) / (1 + self._tau) - signal) / 2
        product = m * signal / (1 + self._tau)
        root = np.sqrt(half**2 + product)
        # The same solution in two forms, since either loses its digits on one side.
        return half + root if half > 0 else product / (root - half)

    def _deviance(self, signal: float, n: float, m: float) -> float:
        background = self._fitted_background(signal, n, m)
        counts, means = np.array([n, m]), np.array([signal + background, self._tau * background])
        return max(2 * float((xlogy(counts, counts / means) + means - counts).sum()), 0.0)

    def cls(self, signal: float, *, expected_at: float | None = None) -> float:
        """Return CLs: observed, or expected at so many sigma above the median."""
        n, m = self.observed, self._tau * self.background
        fitted = self._fitted_background(0.0, n, m)
        asimov = np.sqrt(self._deviance(signal, fitted, self._tau * fitted))
        if expected_at is not None:
            statistic = asimov - expected_at
        elif n >= self.background:
            statistic = np.sqrt(self._deviance(signal, n, m)) if n - self.background < signal else 0
        else:
            q = max(self._deviance(signal, n, m) - self._deviance(0.0, n, m), 0.0)
            statistic = np.sqrt(q) if q <= asimov**2 else (q + asimov**2) / (2 * asimov)
        return float(np.exp(log_ndtr(-statistic) - log_ndtr(asimov - statistic)))

    def upper_limit(self, *, expected_at: float | None = None) -> float:
        """Return the limit on the signal's events: observed, or expected as for :meth:`cls`."""
        return self._solve(lambda s: 1 - CONFIDENCE - self.cls(s, expected_at=expected_at))

    def signal_for(self, z: float) -> float:
        """Return the signal's events whose median local significance is ``z``."""
        m = self._tau * self.background
        return self._solve(lambda s: self._deviance(0.0, s + self.background, m) - z**2)

    def _solve(self, rising: Callable[[float], float]) -> float:
        spread = np.sqrt(self.background + self.error**2)
        return float(brentq(rising, 1e-3 * spread, 1e4 * spread + 2 * self.observed, rtol=1e-6))


@dataclass(frozen=True)
class Limit:
    """A signal's limit. Amounts of signal are events produced, before any selection.

    Attributes:
        experiment: The window's counts, in effective events.
        efficiency: The effective events that one produced event adds to the window, less what
            it adds to the background's estimate through the sidebands and the failing pairs.
    """

    category: Category
    window: Window
    experiment: CountingExperiment
    efficiency: float

    @property
    def observed(self) -> float:
        """The observed limit."""
        return self.experiment.upper_limit() / self.efficiency

    def expected(self, sigmas: float = 0.0) -> float:
        """Return the expected limit: the median, or the edge of a band."""
        return self.experiment.upper_limit(expected_at=sigmas) / self.efficiency

    def discovery(self, local_z: float) -> float:
        """Return the signal whose median local significance is ``local_z``."""
        return self.experiment.signal_for(local_z) / self.efficiency

    def workspace(self, name: str) -> dict[str, Any]:
        """Return a pyhf workspace in which mu = 1 is the expected limit."""
        observed, background, error = self.experiment
        signal = self.experiment.upper_limit(expected_at=0.0)
        strength = {"name": "mu", "type": "normfactor", "data": None}
        uncertainty = {"name": "background_error", "type": "shapesys", "data": [error]}
        samples = [
            {"name": "signal", "data": [signal], "modifiers": [strength]},
            {"name": "background", "data": [background], "modifiers": [uncertainty]},
        ]
        bounds = [
            {"name": "mu", "bounds": [[0, max(10, 3 * self.observed / self.expected())]]},
            {"name": "background_error", "bounds": [[1e-10, max(10, 2 * observed / background)]]},
        ]
        return {
            "version": "1.0.0",
            "channels": [{"name": "window", "samples": samples}],
            "observations": [{"name": "window", "data": [observed]}],
            "measurements": [{"name": name, "config": {"poi": "mu", "parameters": bounds}}],
        }


class LimitSetter:
    """Sets limits on signals in one set of data.

    Args:
        data: The data, or what a simulated background projects.
        simulated: The simulated background itself, if ``data`` is its projection.
    """

    def __init__(self, data: Histograms, simulated: Histograms | None = None) -> None:
        self.data, self.projected = data, simulated is not None
        pairs = (simulated or data).all_pairs @ _IN_WINDOW.T
        self._populated = effective_events(pairs) >= MIN_SIMULATED
        self._unit = event_weight(pairs)
        if self.projected:
            self._unit = np.ones_like(self._unit)
        # Windows are ranked on each category's fitted background, not on its fluctuations.
        self._smoothed: list[tuple[Spectrum, BackgroundModel, Fit]] = []
        for category in categories(data.kinds, tags=(1, 2), closure=False):
            spectrum = Spectrum.of(data, category)
            if spectrum.events.sum() >= MIN_BACKGROUND:
                fit = BackgroundModel(spectrum).fit()
                smooth = replace(spectrum.without_peaks(), observed=fit.smooth)
                self._smoothed.append((spectrum, BackgroundModel(smooth), fit))

    def limit(self, signal: Histograms) -> Limit | None:
        """Return the limit on a ``signal`` whose generated weights sum to 1.

        There is none if no window holds enough of the signal and of the background.
        """
        ranked = []
        for spectrum, model, fit in self._smoothed:
            added, background = signal.spectrum(spectrum.category), _IN_WINDOW @ fit.smooth
            usable = effective_events(added @ _IN_WINDOW.T) >= MIN_SIMULATED
            usable &= self._populated & (background >= MIN_BACKGROUND * self._unit)
            if usable.any():
                z, relative_error = model.linear_significances(fit, _IN_WINDOW, added[0])
                down, up = spectrum.peak_range(fit.smooth)
                error, peaks = relative_error * background, _IN_WINDOW @ (up - down) / 2
                # z allows for the signal in the sidebands, but weighs bins as no count can.
                seen = np.minimum(z * error, _IN_WINDOW @ added[0])
                promise = seen[usable] / np.hypot(error, peaks)[usable]
                for best in np.argsort(-promise)[:_WINDOWS_PER_CATEGORY]:
                    ranked.append((promise[best], spectrum.category, np.flatnonzero(usable)[best]))
        ranked.sort(key=lambda each: -each[0])
        limits = filter(None, (self._in(category, index, signal) for _, category, index in ranked))
        return min(islice(limits, _REGIONS_REFITTED), key=_expected_before_looking, default=None)

    def _in(self, category: Category, index: int, signal: Histograms) -> Limit | None:
        window, unit = _WINDOWS[index], float(self._unit[index])
        spectrum = Spectrum.of(self.data, category)
        model = BackgroundModel(spectrum, blind=window)
        fit = model.fit()
        # The range that standard peaks can span counts as one sigma to either side.
        down, up = (each[window.bins].sum() for each in spectrum.peak_range(fit.smooth))
        smooth = fit.smooth[window.bins].sum()
        background = float(smooth + (down + up) / 2) / unit
        if background < MIN_BACKGROUND:
            return None
        error = float(np.sqrt(model.variance(fit, window) + ((up - down) / 2) ** 2)) / unit
        observed = max(float(spectrum.observed[window.bins].sum()), 0.0) / unit
        blind = CountingExperiment(background, background, error)

        efficiency = signal.spectrum(category)[0, window.bins].sum()
        injected = blind.upper_limit(expected_at=0.0) * unit / efficiency
        with_signal = Spectrum.of(self.data.with_signal(signal, injected), category)
        raised = BackgroundModel(with_signal, blind=window).fit(start=fit).smooth
        efficiency -= max(raised[window.bins].sum() - smooth, 0) / injected
        if efficiency <= 0:
            return None
        experiment = blind if self.projected else blind._replace(observed=observed)
        return Limit(category, window, experiment, float(efficiency) / unit)


def _expected_before_looking(limit: Limit) -> float:
    blind = limit.experiment._replace(observed=limit.experiment.background)
    return blind.upper_limit(expected_at=0.0) / limit.efficiency


def untagged_limit(
    data: Histograms, signal: Histograms, *, projected: bool, bin_systematic: float = 0.0
) -> float | None:
    """Return the expected limit of a hunt in all pairs, by default on an exactly known background.

    ``data`` is a simulated background, scaled to events, if it is ``projected``.
    """
    background = data.all_pairs
    efficiency = signal.all_pairs @ _IN_WINDOW.T
    usable = effective_events(background @ _IN_WINDOW.T) >= MIN_SIMULATED
    usable &= effective_events(efficiency) >= MIN_SIMULATED
    if not usable.any():
        return None
    variance = background[0 if projected else 1] + (bin_systematic * background[0]) ** 2
    spread = np.sqrt(_IN_WINDOW[usable] @ variance)
    sigmas = ndtri(1 - (1 - CONFIDENCE) / 2)
    return float(sigmas * np.min(spread / efficiency[0, usable]))
