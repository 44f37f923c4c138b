"""What towers do to particles that were measured elsewhere, and have been moved and scaled."""

from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from ...core.typing import Floats, Indices
from .particles import Particles

# Towers are this much wider in the endcaps.
_ENDCAP_ETA, _ENDCAP_WIDENING = 1.7, 1.5
_MIN_DEPOSIT = 0.5
# Cells are numbered from the jet's axis, on a square of this many a side.
_CELLS = 2**12


@dataclass(frozen=True)
class Calorimeter:
    """The widths of the towers, and whether one tower holds both kinds of energy.

    A particle of unit charge and pT lands ``bend`` away from its track in phi.
    """

    ecal_tower: tuple[float, float]
    hcal_tower: tuple[float, float]
    joint: bool
    bend: float

    def towers(
        self, random: Generator, hits: Particles, others: Particles, eta: Floats
    ) -> Particles:
        """Gather ``hits`` into towers, which swallow those of the ``others`` that they meet.

        A hit is electromagnetic or hadronic. The grid's offset is drawn anew for each jet.
        """
        offset = random.random((2, len(eta)))
        widening = np.where(np.abs(eta) > _ENDCAP_ETA, _ENDCAP_WIDENING, 1)

        def cells(particles: Particles) -> tuple[Indices, np.ndarray]:
            jet, place = particles["jet"], particles["place"]
            hadronic = self.joint | (particles["hadFraction"] > 0.5)
            width = np.where(hadronic[:, None], self.hcal_tower, self.ecal_tower).T * widening[jet]
            steps = np.floor(np.array([place.real, place.imag]) / width + offset[:, jet])
            x, y = (steps + random.random(steps.shape) - offset[:, jet]) * width
            index = (steps.astype(np.int64) + _CELLS // 2).clip(0, _CELLS - 1)
            return ((2 * jet + hadronic) * _CELLS + index[0]) * _CELLS + index[1], x + 1j * y

        met = np.isin(cells(others)[0], cells(hits)[0])
        hits = Particles.join([hits, others.select(met)])
        cell, somewhere_inside = cells(hits)
        _, first, tower = np.unique(cell, return_index=True, return_inverse=True)
        pt = np.bincount(tower, hits["pt"])
        hadronic = np.bincount(tower, hits["pt"] * hits["hadFraction"]) / np.maximum(pt, 1e-9)
        towers = hits.select(first).changed(
            pt=pt, place=somewhere_inside[first], hadFraction=hadronic
        )
        return Particles.join([towers.select(pt > _MIN_DEPOSIT), others.select(~met)])
