"""Jets as flat lists of particles around their axes, which numpy can rework."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import awkward as ak
import numpy as np
from numpy.random import Generator

from ...core.typing import Columns, Floats, Indices, Mask
from ...jets.arrays import Jets, Ragged, floats
from ...jets.geometry import delta_phi, near

_FIELDS = {"constituents": ("hadFraction",), "tracks": ("charge", "dxy", "dxyErr")}
# In units of the jet's radius: moving a jet's particles may bring further tracks into its cone.
_TRACK_REACH = 1.5
# A jet's core is what lies this near its axis, or has this fraction of its pT, and is not soft.
_CORE_RADIUS, _CORE_FRACTION, _SOFT_PT = 0.15, 0.08, 2.0


def log_uniform(random: Generator, low: float, high: float, count: int) -> Floats:
    """Draw numbers whose logarithm is uniform."""
    return np.exp(random.uniform(np.log(low), np.log(high), count))


def particle_columns(jets: Jets, radius: float) -> dict[str, ak.Array]:
    """Return every constituent and nearby track, with ``x`` and ``y`` from its jet's axis."""
    tracks = near(jets.tracks, jets.eta, jets.phi, _TRACK_REACH * radius)
    columns = {}
    for name, lists in {"constituents": jets.constituents.packed(), "tracks": tracks}.items():
        jet = lists.owners()
        fields = {
            "pt": lists["pt"],
            "x": lists["eta"] - jets.eta[jet],
            "y": delta_phi(lists["phi"], jets.phi[jet]),
            **{key: lists.columns.get(key, np.full(len(jet), np.nan)) for key in _FIELDS[name]},
        }
        # In one order, so that a skim and its source give the same finder.
        order = np.lexsort((fields["x"], -fields["pt"], jet))
        records = ak.zip({key: each[order].astype(np.float32) for key, each in fields.items()})
        columns[name] = ak.unflatten(records, lists.counts)
    return columns


@dataclass(frozen=True)
class Particles:
    """Particles in any order. Each has its ``jet``, and a ``place``: delta eta + i delta phi."""

    columns: Columns

    @classmethod
    def of(cls, lists: ak.Array) -> Self:
        """Copy ``[jet][particle]`` records, as :func:`particle_columns` gives them."""
        flat = ak.flatten(lists)
        columns: Columns = {name: flat[name].to_numpy().astype(np.float64) for name in flat.fields}
        columns["place"] = columns.pop("x") + 1j * columns.pop("y")
        columns["jet"] = np.repeat(np.arange(len(lists)), ak.num(lists).to_numpy())
        return cls(columns)

    @classmethod
    def join(cls, parts: Sequence[Self]) -> Self:
        """Put particles with the same columns together."""
        return cls({k: np.concatenate([part[k] for part in parts]) for k in parts[0].columns})

    def __len__(self) -> int:
        return len(self["jet"])

    def __getitem__(self, name: str) -> np.ndarray:
        return self.columns[name]

    def changed(self, **columns: np.ndarray) -> Self:
        """Return these particles with other values in some columns."""
        return type(self)(self.columns | columns)

    def select(self, which: Mask | Indices) -> Self:
        """Pick particles."""
        return type(self)({name: column[which] for name, column in self.columns.items()})

    def sum(self, values: np.ndarray, jets: int) -> Floats:
        """Add up some ``values`` in each of so many ``jets``."""
        return floats(np.bincount(self["jet"], values, jets))

    def in_core(self, jet_pt: Floats) -> Mask:
        """Mark what is taken to come from the jet's own particle, and not from pile-up."""
        hard = self["pt"] > _CORE_FRACTION * jet_pt[self["jet"]]
        return np.asarray(hard | ((np.abs(self["place"]) < _CORE_RADIUS) & (self["pt"] > _SOFT_PT)))

    def ragged(self, jet_eta: Floats) -> Ragged:
        """Return the particles jet by jet, with the jets' axes at phi = 0."""
        order = np.argsort(self["jet"], kind="stable")
        columns = self.select(order[self["pt"][order] > 0]).columns
        jet, place = columns.pop("jet"), columns.pop("place")
        counts = np.bincount(jet, minlength=len(jet_eta))
        return Ragged.from_counts(counts, eta=jet_eta[jet] + place.real, phi=place.imag, **columns)


@dataclass(frozen=True)
class OpenJets:
    """Jets whose ``deposits`` (their constituents) and ``tracks`` can be reworked."""

    pt: Floats
    eta: Floats
    rho: Floats
    deposits: Particles
    tracks: Particles

    @classmethod
    def of(cls, sample: Columns, rows: Indices) -> Self:
        """Copy some jets of a control sample."""
        pt, eta, rho = (floats(sample[name][rows]) for name in ("pt", "eta", "rho"))
        return cls(pt, eta, rho, *(Particles.of(sample[name][rows]) for name in _FIELDS))

    def __len__(self) -> int:
        return len(self.pt)

    def core(self) -> Self:
        """Return the jets without their surroundings."""
        deposits, tracks = (p.select(p.in_core(self.pt)) for p in (self.deposits, self.tracks))
        return replace(self, deposits=deposits, tracks=tracks)

    def surroundings(self) -> Self:
        """Return the jets without their cores: pile-up and the underlying event."""
        deposits, tracks = (p.select(~p.in_core(self.pt)) for p in (self.deposits, self.tracks))
        return replace(self, deposits=deposits, tracks=tracks)

    def deposited(self) -> Floats:
        """Return the summed pT of each jet's deposits."""
        return self.deposits.sum(self.deposits["pt"], len(self))

    def closed(self) -> Jets:
        """Return the jets in the form that variables are computed from."""
        zeros = np.zeros(len(self))
        lists = self.deposits.ragged(self.eta), self.tracks.ragged(self.eta)
        return Jets(self.pt, self.eta, zeros, zeros, self.rho, *lists)
