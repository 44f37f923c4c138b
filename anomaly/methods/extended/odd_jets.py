"""Odd jets, built from standard ones alone, in the mix that the recipe gives.

Each keeps the pT, eta and pile-up of a real *host* jet, which therefore give nothing away.
"""

from collections.abc import Iterator, Mapping

import numpy as np
from numpy.random import Generator

from ...core.typing import Columns
from ...jets.arrays import JetDefinition, Jets
from .alterations import ALTERATIONS
from .calorimeter import Calorimeter
from .decays import decay
from .particles import OpenJets
from .prongs import find_sources
from .settings import Decays, Oddness

_BATCH = 10_000
# Separate ECAL and HCAL towers are never mixed; of joint ones, far more than this fraction is.
_MIXED_TOWERS = 0.01


def _calorimeter(
    definition: JetDefinition, tower_size: float, sample: Columns, bend: float
) -> Calorimeter | None:
    if definition.constituents == "particle flow":
        return None
    deposits = OpenJets.of(sample, np.arange(min(len(sample["pt"]), _BATCH))).deposits
    mixed = np.mean((deposits["hadFraction"] > 0) & (deposits["hadFraction"] < 1))
    detector, assumed = definition.detector, (tower_size, tower_size)
    ecal, hcal = detector.ecal_tower or assumed, detector.hcal_tower or assumed
    return Calorimeter(ecal, hcal, joint=bool(mixed > _MIXED_TOWERS), bend=bend)


def odd_jets(
    random: Generator,
    settings: Oddness,
    definition: JetDefinition,
    samples: Mapping[str, Columns],
    count: int,
) -> Iterator[tuple[str, Jets]]:
    """Yield about ``count`` odd jets in batches, each with its family."""
    sources, bend = find_sources(samples)
    largest = max(samples.values(), key=lambda sample: len(sample["pt"]))
    calorimeter = _calorimeter(definition, settings.tower_size, largest, bend)
    for row, fraction in settings.mix():
        if row.hosts.keys() & samples.keys():
            shares = np.array([row.hosts.get(name, 0) for name in samples])
        else:
            # A decay's host gives only its surroundings, which in QCD hold much of the jet itself.
            usual = settings.prong_shares if isinstance(row, Decays) else {}
            shares = np.array([usual.get(name, 1) for name in samples])
        for sample, of_class in zip(
            samples.values(), count * fraction * shares / shares.sum(), strict=True
        ):
            batches = int(np.ceil(of_class / _BATCH))
            for _ in range(batches):
                chosen = random.integers(len(sample["pt"]), size=int(np.ceil(of_class / batches)))
                jets = OpenJets.of(sample, chosen)
                if isinstance(row, Decays):
                    jets = decay(random, jets, row, sources, definition.radius, calorimeter)
                for name in row.alter:
                    jets = ALTERATIONS[name](random, jets)
                yield row.family, jets.closed()
