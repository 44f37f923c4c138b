"""The count of single anomalous jets, against what control samples predict.

In each bin of pT, the numbers of jets of each standard class are fitted to the failing jets, sorted
by the class that they resemble. The control samples then say how many of them pass.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.optimize import nnls
from scipy.special import betainc, ndtri

from ..core.typing import Floats, Mask
from .categories import QCD, Category, categories
from .histograms import Histograms, effective_events, event_weight
from .significance import CLOSURE_LIMIT, global_significance, spills_over

#: The relative error of the QCD control sample's mistag rates, besides the statistical one.
SYSTEMATIC = 0.1
#: Those of the other classes depend on the process, and err so many times more: a Z boson's
#: electrons, which need pile-up to reach the pT cut, pass 1.5 times as often as a Higgs boson's.
OTHER_CLASSES_FACTOR = 5
#: A bin of pT is counted if every class has this many control jets in it.
MIN_CONTROL_JETS = 30
#: With fewer jets in those bins, the mix of classes cannot be fitted.
MIN_JETS = 100


class Count(NamedTuple):
    """The jets of one category. ``error`` is that of ``expected``, systematic included."""

    category: Category
    observed: float
    expected: float
    error: float
    local_z: float


@dataclass(frozen=True)
class Counting:
    """The outcome of the count.

    Attributes:
        counts: Every category, most significant first. There is none if jets are too few.
        closure: The looser categories, the one that strays most first.
        spills: Those that the best excess itself explains, and that ``closure`` leaves out.
        closure_z: The global significance of the worst failure of closure.
        mix: The fitted fraction of each control sample.
        covered: The bins of pT that were counted.
        systematic: The relative systematic error of the QCD mistag rates.
    """

    counts: list[Count]
    closure: list[Count]
    spills: list[Count]
    closure_z: float
    mix: dict[str, float]
    covered: Mask
    systematic: float

    @property
    def enough_events(self) -> bool:
        """Whether the count could be made."""
        return bool(self.counts)

    @property
    def closes(self) -> bool:
        """Whether the control samples describe the looser categories."""
        return self.closure_z < CLOSURE_LIMIT

    @property
    def global_z(self) -> float:
        """The significance over all categories. It is 0 if closure fails."""
        if not (self.counts and self.closes):
            return 0.0
        return global_significance(self.counts[0].local_z, len(self.counts))


class _Mix:
    """One bin of pT: the factors that scale the control samples to the data's failing jets."""

    def __init__(self, data: Floats, controls: Floats) -> None:
        """Take ``[sum, nearest class]`` and ``[sum, nearest class, control sample]``."""
        unit = event_weight(data.sum(axis=1))
        errors = np.sqrt(data[1] + unit**2)
        self.scales = nnls(controls[0] / errors[:, None], data[0] / errors)[0]
        variances = errors**2 + controls[1] @ self.scales**2
        response = np.linalg.pinv(controls[0] / errors[:, None]) / errors
        self.covariance = (response * variances) @ response.T

    def variance(self, tail: Floats) -> float:
        """Return the statistical variance of the scaled ``[sum, control sample]`` jets."""
        return float(tail[1] @ self.scales**2 + tail[0] @ self.covariance @ tail[0])


def count(
    data: Histograms, controls: Mapping[str, Histograms], systematic: float = SYSTEMATIC
) -> Counting:
    """Compare the data's anomalous jets with the prediction, in every category."""
    samples = list(controls.values())
    sizes = np.stack([each.all_jets for each in samples], axis=-1)
    covered = effective_events(sizes).min(axis=-1) >= MIN_CONTROL_JETS
    jets = data.all_jets[:, covered].sum(axis=1)
    if effective_events(jets) < MIN_JETS:
        return Counting([], [], [], 0.0, {}, covered, systematic)

    failing = np.stack([each.failing_jets for each in samples], axis=-1)
    mixes = {pt: _Mix(data.failing_jets[:, pt], failing[:, pt]) for pt in np.flatnonzero(covered)}
    scales = np.array([mix.scales for mix in mixes.values()])
    fitted = scales * sizes[0, covered]
    # What one control jet stands for; it limits the prediction where no control jet passes.
    one_jet = np.average(scales * event_weight(sizes[:, covered]), weights=fitted + 1e-12)
    # Higher mistag rates also leave fewer failing jets, and so lower the prediction.
    errors = systematic * sizes[0].sum(axis=0) / failing[0].sum(axis=(0, 1))
    is_qcd = np.array([name == QCD for name in controls])
    errors_by_source = errors * [is_qcd, OTHER_CLASSES_FACTOR * ~is_qcd]

    def compare(category: Category) -> Count:
        tails = np.stack([each.tail(category) for each in samples], axis=-1)
        by_class = (scales * tails[0, covered]).sum(axis=0)
        expected = max(by_class.sum(), 0.0)
        variance = sum(mix.variance(tails[:, pt]) for pt, mix in mixes.items())
        variance += np.square(errors_by_source @ by_class).sum()
        observed = data.tail(category)[:, covered].sum(axis=1)
        unit = float(max(event_weight(jets), event_weight(observed, 0.0)))
        per_control_jet = (variance + one_jet**2) / (expected + one_jet + 1e-12)
        z = _on_off_significance(
            max(observed[0], 0) / unit, expected / unit, max(per_control_jet / unit, 1e-12)
        )
        error = np.sqrt(variance + one_jet**2)
        return Count(category, float(observed[0]), float(expected), float(error), z)

    counts = map(compare, categories(data.kinds, tags=(1,), closure=False))
    # Z stops near 37, where p underflows; of such categories the purest comes first.
    ranked = sorted(counts, key=lambda each: (-each.local_z, each.expected))
    loose = [compare(each) for each in categories(data.kinds, tags=(1,), closure=True)]
    loose.sort(key=lambda each: -abs(each.local_z))
    closure = [each for each in loose if not spills_over(each, ranked[0])]
    fractions = fitted.sum(axis=0) / max(fitted.sum(), 1e-12)
    return Counting(
        counts=ranked,
        closure=closure,
        spills=[each for each in loose if each not in closure],
        closure_z=global_significance(abs(closure[0].local_z) if closure else 0.0, 2 * len(loose)),
        mix=dict(zip(controls, fractions.tolist(), strict=True)),
        covered=covered,
        systematic=systematic,
    )


def _on_off_significance(observed: float, expected: float, per_control_jet: float) -> float:
    """Return the signed Z of the exact binomial test between the data and the control jets."""
    control, in_data = expected / per_control_jet, per_control_jet / (1 + per_control_jet)
    if observed > expected:
        return max(-_z_of(betainc(observed, control + 1, in_data)), 0.0)
    if expected > observed:
        return min(_z_of(betainc(control, observed + 1, 1 - in_data)), 0.0)
    return 0.0


def _z_of(p_value: float) -> float:
    return float(ndtri(np.clip(p_value, np.finfo(float).tiny, 0.5)))
