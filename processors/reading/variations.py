"""Systematic variations: of the jet energy scale, the tracking efficiency and the event weights."""

import re
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np

from anomaly.core.errors import InputError
from anomaly.core.typing import Floats, Mask
from anomaly.jets.arrays import Jets, Ragged, floats

from ..errors import FileError
from ..inputs.branch_names import canonical
from ..layouts.branches import Branches

NOMINAL = "nominal"
_LARGEST_SHIFT = 0.3
_WEIGHT = re.compile(r"([\w.]+)(?:\[(\d{1,6})\])?")


@dataclass(frozen=True)
class Variation:
    """How events differ from the nominal ones.

    Attributes:
        jet_scale: The factor on each jet's pT and mass, before the cuts.
        track_loss: The fraction of tracks that is lost.
        weight: A branch, or ``BRANCH[i]``, that multiplies each event's weight.
    """

    name: str = NOMINAL
    jet_scale: float = 1.0
    track_loss: float = 0.0
    weight: str | None = None

    def surviving(self, tracks: Ragged) -> Ragged:
        """Drop tracks by a hash of their momenta, so that chunks play no part."""
        if not self.track_loss:
            return tracks
        pt, phi = (
            tracks[k].astype(np.float32).view(np.uint32).astype(np.uint64) for k in ("pt", "phi")
        )
        uniform = (pt << np.uint64(32) | phi) * np.uint64(0x9E3779B97F4A7C15) / 2.0**64
        return tracks.packed(uniform >= self.track_loss)

    def scaled(self, jets: Jets, which: Mask) -> Jets:
        """Scale the momenta of some jets, and leave their constituents as they are."""
        if self.jet_scale == 1:
            return jets
        factor = np.where(which, self.jet_scale, 1.0)
        return replace(jets, pt=jets.pt * factor, mass=jets.mass * factor)

    def weight_factors(self, branches: Branches) -> Floats:
        """Return the factor on each event's weight."""
        parsed = _WEIGHT.fullmatch(self.weight or "")
        assert parsed
        name, place = canonical(parsed[1]), parsed[2]
        if name not in branches:
            raise FileError(f"it has no branch {parsed[1]} to vary the weights by. Check the name.")
        values = branches.flat(name)
        if place is not None:
            counts = branches.counts(name)
            if (counts <= int(place)).any():
                raise FileError(f"some of its events have no {self.weight}. Check the index.")
            values = values[np.cumsum(counts) - counts + int(place)]
        if len(values) != branches.events or not np.isfinite(values).all():
            raise FileError(
                f"{self.weight} is not one finite number an event. Of a list, name one, as in "
                f"weight={parsed[1]}[0]."
            )
        return floats(values)


def parse_variations(texts: Iterable[str]) -> list[Variation]:
    """Read ``jes=0.03``, ``tracking=0.02`` and ``weight=BRANCH``. The first gives two."""
    variations = []
    for text in [texts] if isinstance(texts, str) else texts:
        kind, _, value = (part.strip() for part in text.partition("="))
        if kind == "weight" and _WEIGHT.fullmatch(value):
            variations.append(Variation(value, weight=value))
        elif kind == "jes":
            shift = _fraction(text, value)
            variations += [Variation("jes_up", 1 + shift), Variation("jes_down", 1 - shift)]
        elif kind == "tracking":
            variations.append(Variation("tracking_down", track_loss=_fraction(text, value)))
        else:
            raise InputError(f"--vary {text}: write jes=0.03, tracking=0.02 or weight=BRANCH.")
    names = [NOMINAL, *(each.name for each in variations)]
    if len(set(names)) < len(names):
        raise InputError("--vary names one variation twice. Keep one.")
    return variations


def _fraction(text: str, value: str) -> float:
    with suppress(ValueError):
        if 0 < float(value) <= _LARGEST_SHIFT:
            return float(value)
    raise InputError(
        f"--vary {text}: give a fraction above 0 and up to {_LARGEST_SHIFT}; 3% is 0.03."
    )
