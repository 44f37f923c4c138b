"""Ready selections of control jets, which use no truth.

Each cuts on the rest of the event and on the probe jet's direction and pT, never on
what the jet is made of, since that is what the finder has to learn.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import awkward as ak
import numpy as np

from anomaly.core.typing import Mask
from anomaly.jets.awkward import from_ragged
from anomaly.jets.fields import DIRECTION

from ..errors import FileError
from ..layouts.branches import Branches
from ..layouts.particles import read_leptons
from ..layouts.schema import Layout
from .chunk import Chunk

_Z_MASS, _Z_WINDOW = 91.19, 10.0
_APART = 0.5


def _momenta(records: ak.Array, **more: Any) -> ak.Array:
    import vector

    fields = {name: records[name] for name in DIRECTION}
    return vector.zip(fields | {"mass": ak.zeros_like(records.pt)} | more)


class _Surroundings:
    """The leptons and missing momentum of a chunk, in any layout."""

    def __init__(self, branches: Branches, layout: Layout) -> None:
        self._branches, self._layout = branches, layout

    def leptons(self, kind: str, min_pt: float) -> ak.Array:
        found = read_leptons(self._branches, self._layout)
        if kind not in found:
            raise FileError(
                f"the selection needs its {kind} collection, with charge and identification. "
                f"Write that too, or map it as [{kind.lower()}s] in a layout."
            )
        records = ak.to_packed(from_ragged(found[kind]))
        return _momenta(records, charge=records.charge)[records.pt > min_pt]

    def missing(self) -> ak.Array:
        event = self._layout.event
        if not (event.met_pt in self._branches and event.met_phi in self._branches):
            raise FileError("the selection needs its missing transverse momentum. Write that too.")
        pt, phi = (self._branches.scalar(name, 0.0) for name in (event.met_pt, event.met_phi))
        return ak.zip({"pt": pt, "phi": phi})


def _is_z(momentum: ak.Array) -> ak.Array:
    return abs(momentum.mass - _Z_MASS) < _Z_WINDOW


def _electrons(event: _Surroundings, jets: ak.Array) -> ak.Array:
    """Take jets that make a Z boson with an electron, unless two electrons lie elsewhere."""
    tags, any_electron = event.leptons("Electron", 25), event.leptons("Electron", 10)
    probe, tag = ak.unzip(ak.cartesian([jets, tags], nested=True))
    paired = ak.any(_is_z(probe + tag) & (probe.deltaR(tag) > _APART), axis=-1)
    probe, pair = ak.unzip(ak.cartesian([jets, ak.combinations(any_electron, 2)], nested=True))
    a, b = pair["0"], pair["1"]
    elsewhere = (probe.deltaR(a) > _APART) & (probe.deltaR(b) > _APART)
    return paired & ~ak.any(elsewhere, axis=-1)


def _taus(event: _Surroundings, jets: ak.Array) -> ak.Array:
    """Take jets that make a Z boson with a lone muon, less what neutrinos take."""
    muons, missing = event.leptons("Muon", 10), event.missing()
    probe, tag = ak.unzip(ak.cartesian([jets, muons[muons.pt > 15]], nested=True))
    visible = probe + tag
    transverse = np.sqrt(2 * tag.pt * missing.pt * (1 - np.cos(tag.phi - missing.phi)))
    # A Z boson fast enough to give a 50 GeV tau sends both taus away from its recoil.
    same_side = (abs(probe.deltaphi(tag)) < 2.2) & (probe.deltaR(tag) > _APART)
    paired = same_side & (visible.mass > 40) & (visible.mass < 85) & (transverse < 50)
    # The neutrinos fly with the taus.
    paired = paired & (np.cos(visible.phi - missing.phi) > 0.5)
    probe, other = ak.unzip(ak.cartesian([jets, jets], nested=True))
    recoils = ak.any(abs(probe.deltaphi(other)) > 2, axis=-1)
    return ak.any(paired, axis=-1) & recoils & (ak.num(muons) == 1)


def _photons(event: _Surroundings, jets: ak.Array) -> ak.Array:
    """Take jets that make a Z boson with two opposite muons that fall short of one."""
    probe, pair = ak.unzip(
        ak.cartesian([jets, ak.combinations(event.leptons("Muon", 10), 2)], nested=True)
    )
    a, b = pair["0"], pair["1"]
    apart = (probe.deltaR(a) > 0.4) & (probe.deltaR(b) > 0.4)
    short = (a + b).mass < _Z_MASS - _Z_WINDOW
    return ak.any(_is_z(probe + a + b) & short & apart & (a.charge != b.charge), axis=-1)


def _dijets(_: _Surroundings, jets: ak.Array) -> ak.Array:
    """Take the two hardest jets, if they are back to back and of like pT."""
    first, second = ak.unzip(ak.combinations(jets[:, :2], 2))
    balanced = (abs(first.deltaphi(second)) > 2.7) & (second.pt > 0.5 * first.pt)
    return ak.any(balanced, axis=1) & (ak.local_index(jets) < 2)


@dataclass(frozen=True)
class ReadySelection:
    """A selection by name. Jets that it picks are never matched to truth."""

    name: str

    @property
    def digest(self) -> str:
        """What its result depends on, besides this package's code."""
        return self.name

    def masks(self, chunk: Chunk) -> tuple[bool, Mask]:
        """Return that every event of a chunk is kept, and which jets."""
        surroundings = _Surroundings(chunk.branches, chunk.layout)
        picked = READY[self.name](surroundings, _momenta(chunk.by_event()))
        return True, ak.to_numpy(ak.flatten(picked)).astype(bool)


READY: dict[str, Callable[[_Surroundings, ak.Array], ak.Array]] = {
    "z-electrons": _electrons,
    "z-taus": _taus,
    "z-radiative": _photons,
    "dijets": _dijets,
}
