"""From local significances to global ones. All are one-sided."""

from typing import Protocol

import numpy as np
from scipy.special import log_ndtr, ndtr, ndtri, ndtri_exp

EVIDENCE, DISCOVERY = 3.0, 5.0
#: Closure fails if the looser categories stray with a global significance above this (1%).
CLOSURE_LIMIT = 2.33


def global_significance(local_z: float, trials: int) -> float:
    """Correct for the number of tests, as if they were independent; never below 0.

    p_global = 1 - (1 - p_local)^trials. Tests that overlap make this an upper bound on p.
    """
    if local_z > 8:  # Here p_global = trials p_local, and either may underflow.
        return float(-ndtri_exp(log_ndtr(-local_z) + np.log(trials)))
    return max(float(ndtri_exp(trials * log_ndtr(local_z))), 0.0)


def local_significance(global_z: float, trials: int) -> float:
    """Return the local significance that reaches a large global one."""
    return float(-ndtri(ndtr(-global_z) / trials))


class Comparison(Protocol):
    """What a category holds, against its background."""

    @property
    def observed(self) -> float:
        """The sum of weights."""

    @property
    def expected(self) -> float:
        """The background."""

    @property
    def local_z(self) -> float:
        """The significance of the difference."""


def spills_over(loose: Comparison, tight: Comparison) -> bool:
    """Tell whether a loose category's excess is the edge of a ``tight`` one, and not its cause.

    A signal leaves some jets in the loose categories, and must not fail the closure by that. They
    are fewer than its tight ones, and a far smaller fraction; mismodelling gives more loose ones.
    """
    spilt, excess = loose.observed - loose.expected, tight.observed - tight.expected
    is_small = spilt < excess and 10 * spilt * tight.expected < excess * loose.expected
    return loose.local_z > CLOSURE_LIMIT and is_small
