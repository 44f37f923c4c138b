"""The control samples of a detector: how many events, spread over pT."""

import math
from collections.abc import Mapping
from dataclasses import replace
from typing import NamedTuple

from anomaly.core.errors import InputError
from anomaly.jets.arrays import JetDefinition

from .batches import BATCH_SIZE, Batch
from .generation import RESERVED_SEED, Run
from .samples import choose_sample


class Spread(NamedTuple):
    """The parameter that sets a sample's pT, its range, and the jets that an event gives."""

    parameter: str
    low: float
    high: float
    jets_per_event: float


# These reach 2 TeV, where a tau loses a third of its momentum to the neutrino.
_SPREADS = {
    "photon": Spread("higgs_mass", 125, 6500, 1.6),
    "electron": Spread("higgs_mass", 125, 6500, 1.6),
    "tau": Spread("higgs_mass", 125, 9500, 1.4),
    "qcd": Spread("min_pt_hat", 45, 2400, 2.2),
    "muon": Spread("higgs_mass", 125, 6500, 1.6),
    "bjet": Spread("min_pt_hat", 45, 2400, 1.4),
}
# Above 1, this puts more of the batches at low pT, where most jets of a search are.
_SOFT_BIAS = 1.5
_LEAST_BATCHES, _MOST_BATCHES = 16, 400
# The BDTs need the first. The second lets the threshold follow pT, and is given up
# beyond the third, as far as the fourth allows.
_LEAST_JETS, _PASSING_JETS, _AMPLE_JETS, _LEAST_PASSING_JETS = 24_000, 2400, 150_000, 200


def jets_needed(rate: float) -> int:
    """Return the size of a control sample for a class's mistag rate."""
    wanted = min(max(_PASSING_JETS / rate, _LEAST_JETS), _AMPLE_JETS)
    return math.ceil(max(wanted, _LEAST_PASSING_JETS / rate))


def control_batches(jets: Mapping[str, int], definition: JetDefinition) -> list[Batch]:
    """Return batches that give each class about so many jets.

    Each batch has its own Higgs mass or least pT, so the jets cover all pT without weights.
    """
    if unknown := [name for name in jets if name not in _SPREADS]:
        raise InputError(
            f"No control sample of the class {unknown[0]!r} can be simulated, only of "
            f"{', '.join(_SPREADS)}. Simulate it with your own Pythia card, and train on files."
        )
    batches = []
    for place, (name, spread) in enumerate(_SPREADS.items()):
        if name not in jets:
            continue
        events = jets[name] / spread.jets_per_event
        count = min(max(math.ceil(events / BATCH_SIZE), _LEAST_BATCHES), _MOST_BATCHES)
        size = 10 * math.ceil(events / count / 10)
        if count < _MOST_BATCHES and events > 0.9 * _LEAST_BATCHES * BATCH_SIZE:
            size = BATCH_SIZE  # A larger sample then reuses these batches.
        for number in range(count):
            value = spread.low * (spread.high / spread.low) ** (_evenly(number) ** _SOFT_BIAS)
            sample = choose_sample(name, {spread.parameter: round(value)}, prongs=0)
            sample = replace(sample, jets=definition)
            # The seeds are none that a user can ask for, so no test sample shares an event.
            block = _LEAST_BATCHES + place * _MOST_BATCHES
            batches.append(Batch(sample, Run(sample.card, size), RESERVED_SEED, block + number))
    return batches


def _evenly(number: int) -> float:
    """Return 0, 1/2, 1/4, 3/4, 1/8 and so on, which fill 0 to 1 evenly wherever they stop."""
    bits = f"{number:b}"
    return float(int(bits[::-1], 2) / 2 ** len(bits))
