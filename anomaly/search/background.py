"""A category's background: the failing pairs' spectrum times a smooth transfer function.

In mass bin i, F failing pairs look like QCD, and a fraction f_s of them has the separation s:

    B_i = F_i T_i,    T_i = exp(a + g(log m_i)) sum_s f_si exp(c_s).

The tagged pairs are binomial among the tagged and the failing ones, which accounts for the
statistical error of both. g has a Gaussian prior that favours smooth functions. A peak of standard
objects may move a bin anywhere within bounds that the failing standard objects set.
"""

from functools import cache
from typing import NamedTuple

import numpy as np
from scipy.optimize import leastsq
from scipy.special import expit, xlogy

from ..core.typing import Floats
from .categories import MASS_BINS, MASS_EDGES, WORKING_POINTS, Window
from .histograms import SEPARATIONS
from .spectrum import Spectrum

#: The systematic error of each mass bin, independent of the others.
BIN_SYSTEMATIC = 0.03
# The priors' widths, in the logarithm of one jet's mistag rate. A kind of jet may use any small
# part of the calibrated rate, but hardly more than all of it.
_ABOVE_RATE, _BELOW_RATE = 0.5, 3.0
_SLOPE, _WIGGLE, _SEPARATION = 0.7, 0.5, 0.4
# The mistag rate by separation, over that of distant pairs, as in the finders' training sample.
_BY_SEPARATION = np.log([2.6, 1.5, 1.0])
_CORRELATION_LENGTH = 1.0  # in log m
_PIVOT = 200.0  # GeV
_LOG_ODDS_RANGE = -60.0, 30.0


@cache
def _smooth_basis() -> Floats:
    """Return ``[bin, mode]``, such that unit Gaussian coefficients follow the prior of g."""
    x = np.log(np.sqrt(MASS_EDGES[:-1] * MASS_EDGES[1:]) / _PIVOT)
    distance = np.sqrt(3) * np.abs(np.subtract.outer(x, x)) / _CORRELATION_LENGTH
    matern = (1 + distance) * np.exp(-distance)
    variances, modes = np.linalg.eigh(_WIGGLE**2 * matern + _SLOPE**2 * np.outer(x, x))
    kept = variances > BIN_SYSTEMATIC**2
    return modes[:, kept] * np.sqrt(variances[kept])


class Fit(NamedTuple):
    """A fitted background.

    Attributes:
        parameters: a, the c_s, the modes of g, and the log of a window's excess if there is one.
        deviance: Twice the negative log-likelihood, priors included.
        transfer: exp(a + g + c_s), by separation and mass.
        smooth: B, by mass.
        standard: What the fit ascribes to standard peaks, by mass.
    """

    parameters: Floats
    deviance: float
    transfer: Floats
    smooth: Floats
    standard: Floats

    @property
    def expected(self) -> Floats:
        """The whole background, by mass."""
        return self.smooth + self.standard


class BackgroundModel:
    """The likelihood of a spectrum, as a sum of squared deviance residuals.

    Args:
        spectrum: What is fitted.
        excess: A window whose bins get a common free factor.
        blind: A window that is left out.
    """

    def __init__(
        self, spectrum: Spectrum, *, excess: Window | None = None, blind: Window | None = None
    ) -> None:
        self.spectrum, self.bins = spectrum, spectrum.usable.copy()
        if blind:
            self.bins[blind.bins] = False
        tags, rate = spectrum.category.tags, WORKING_POINTS[spectrum.category.working_point].qcd
        self._log_rate = np.log(2 * rate if tags == 1 else rate**2)
        self._basis = tags * _smooth_basis()
        self._constrained = SEPARATIONS + self._basis.shape[1]
        self._excess = np.zeros((MASS_BINS, 1 if excess else 0))
        if excess:
            self._excess[excess.bins] = 1

        # The systematic error makes a bin count for fewer events.
        observed = np.maximum(spectrum.observed, 0)
        unit = spectrum.unit + BIN_SYSTEMATIC**2 * observed
        self._tagged = (observed / unit)[self.bins]
        self._failing = (spectrum.failing / spectrum.failing_unit)[self.bins]
        self._odds_scale = (spectrum.failing_unit / unit)[self.bins]
        self._allowed_odds = (spectrum.allowance / unit)[self.bins] / np.maximum(self._failing, 1)
        self._purity = 1 - spectrum.impurity[self.bins]
        self._observed_odds = self._tagged / np.maximum(self._failing, 1e-12)

    def _transfer(self, parameters: Floats) -> Floats:
        usual = self.spectrum.category.tags * _BY_SEPARATION
        separation = usual + np.append(parameters[1:SEPARATIONS], 0.0)
        smooth = self._basis @ parameters[SEPARATIONS : self._constrained]
        log_transfer = self._log_rate + parameters[0] + smooth + separation[:, None]
        return np.exp(np.clip(log_transfer, *_LOG_ODDS_RANGE))

    def _log_gradient(self, parameters: Floats) -> Floats:
        """Return d log T / d parameter, as ``[bin, parameter]``."""
        parts = self._transfer(parameters) * self.spectrum.separation_fractions
        shares = (parts / parts.sum(axis=0))[:-1].T
        return np.hstack([np.ones((MASS_BINS, 1)), shares, self._basis, self._excess])

    def _prior_widths(self, parameters: Floats) -> Floats:
        widths = np.ones(self._constrained)
        tags = self.spectrum.category.tags
        widths[0] = tags * (_ABOVE_RATE if parameters[0] > 0 else _BELOW_RATE)
        widths[1:SEPARATIONS] = tags * _SEPARATION
        return widths

    def _bin_residuals(self, parameters: Floats) -> tuple[Floats, Floats]:
        """Return each bin's residual, positive for an excess, and its derivative by log T."""
        transfer = (self._transfer(parameters) * self.spectrum.separation_fractions).sum(axis=0)
        factor = np.exp(np.clip(self._excess @ parameters[self._constrained :], *_LOG_ODDS_RANGE))
        smooth = (transfer * factor)[self.bins] * self._odds_scale
        lowest, highest = smooth * self._purity, smooth + self._allowed_odds
        odds = np.clip(self._observed_odds, lowest, highest)
        tagged, failing = self._tagged, self._failing
        total = np.maximum(tagged + failing, 1e-12)
        rest = total * expit(-np.log(odds))
        mean = rest * odds
        deviance = 2 * (xlogy(tagged, tagged / mean) + xlogy(failing, failing / rest))
        residual = np.sign(tagged - mean) * np.sqrt(np.maximum(deviance, 0))
        large = np.abs(residual) > 1e-3
        slope = np.where(
            large, (tagged - mean) / np.where(large, residual, 1), np.sqrt(mean * rest / total)
        )
        # Between the two bounds, standard peaks make up for any change of T.
        response = np.where(odds == lowest, 1, np.where(odds == highest, smooth / highest, 0))
        return residual, -slope * response

    def _residuals(self, parameters: Floats) -> Floats:
        priors = parameters[: self._constrained] / self._prior_widths(parameters)
        return np.concatenate([self._bin_residuals(parameters)[0], priors])

    def _jacobian(self, parameters: Floats) -> Floats:
        """Return the derivatives of the bins' residuals, then of the priors'."""
        slopes = self._bin_residuals(parameters)[1][:, None]
        priors = np.eye(self._constrained, len(parameters))
        priors /= self._prior_widths(parameters)[:, None]
        return np.vstack([slopes * self._log_gradient(parameters)[self.bins], priors])

    def fit(self, start: Fit | None = None) -> Fit:
        """Minimise the deviance."""
        spectrum, first = self.spectrum, np.zeros(self._constrained + self._excess.shape[1])
        if start:
            first[: self._constrained] = start.parameters[: self._constrained]
        else:
            nominal = np.exp(self._log_rate) * self._odds_scale @ self._failing
            first[0] = np.log((self._tagged.sum() + 0.5) / (nominal + 0.5))
        # With the full output, a fit that stalls at a kink of the allowance gives no warning.
        parameters, _, info, *_ = leastsq(
            self._residuals,
            first,
            Dfun=self._jacobian,
            ftol=1e-5,
            diag=np.ones(len(first)),
            full_output=True,
        )
        transfer = self._transfer(parameters)
        smooth = spectrum.failing * (transfer * spectrum.separation_fractions).sum(axis=0)
        standard = np.clip(spectrum.observed - smooth, *spectrum.peak_range(smooth))
        return Fit(parameters, float(np.square(info["fvec"]).sum()), transfer, smooth, standard)

    def variance(self, fit: Fit, window: Window) -> float:
        """Return the variance of the smooth background in a window that was blind."""
        spectrum, smooth = self.spectrum, fit.smooth[window.bins]
        gradient = smooth @ self._log_gradient(fit.parameters)[window.bins]
        jacobian = self._jacobian(fit.parameters)
        of_transfer = gradient @ np.linalg.solve(jacobian.T @ jacobian, gradient)
        failing = np.maximum(spectrum.failing / spectrum.failing_unit, 1)[window.bins]
        return float(of_transfer + smooth**2 @ (1 / failing + BIN_SYSTEMATIC**2))

    def linear_significances(
        self, null: Fit, in_window: Floats, added: Floats | None = None
    ) -> tuple[Floats, Floats]:
        """Estimate every window's Z at once, from one Gauss-Newton step away from the null fit.

        It is the Z of the data or, if given, that of a small spectrum ``added`` to the background.
        The second array is the relative error of the window's excess.
        """
        residuals, slopes = self._bin_residuals(null.parameters)
        steps = -slopes * in_window[:, self.bins]
        # What the transfer function can take up by itself does not count.
        smooth = np.linalg.qr(self._jacobian(null.parameters)).Q[: len(residuals)]
        information = np.square(steps).sum(axis=1) - np.square(steps @ smooth).sum(axis=1)
        if added is not None:
            residuals = (
                -slopes * (added / np.where(null.smooth > 0, null.smooth, np.inf))[self.bins]
            )
            residuals -= smooth @ (residuals @ smooth)
        error = 1 / np.sqrt(np.maximum(information, 1e-9))
        return steps @ residuals * error, error
