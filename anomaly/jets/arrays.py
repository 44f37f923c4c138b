"""Jets as flat arrays: what every input layout ends in, and every kernel starts from."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal, Self

import numpy as np
from numpy.typing import ArrayLike
from pydantic import Field

from ..core.schema import Model
from ..core.typing import Floats, Indices, Mask

MAX_CONSTITUENTS = 2000
_TOWER_TOLERANCE = 0.1

ConstituentKind = Literal["towers", "particle flow"]
Algorithm = Literal["anti-kt", "kt", "cambridge"]


class Detector(Model):
    """What files show of their detector: a recorded name, and the size of the central towers.

    ``ecal_tower`` and ``hcal_tower`` are the widths in eta and phi of the towers that hold
    each kind of energy. Whatever is None is unknown, and conflicts with nothing.
    """

    name: str | None = None
    ecal_tower: tuple[float, float] | None = None
    hcal_tower: tuple[float, float] | None = None

    def conflict(self, other: Self) -> str | None:
        """Say how an input's detector, ``other``, is known to differ from this one."""
        if self.name and other.name and self.name != other.name:
            return f"its detector is {other.name!r}, not {self.name!r}"
        towers = {
            "ECAL": (self.ecal_tower, other.ecal_tower),
            "HCAL": (self.hcal_tower, other.hcal_tower),
        }
        for calorimeter, (ours, theirs) in towers.items():
            if ours and theirs and not np.allclose(theirs, ours, rtol=_TOWER_TOLERANCE):
                sizes = (f"{eta:.3g} x {phi:.3g}" for eta, phi in (theirs, ours))
                return f"its {calorimeter} towers measure {', not '.join(sizes)}"
        return None

    def filled_from(self, other: Self) -> Self:
        """Take from ``other`` what is unknown here."""
        return other.model_copy(update=self.model_dump(exclude_none=True))


class JetDefinition(Model):
    """How jets are made and which of them are judged."""

    algorithm: Algorithm = "anti-kt"
    radius: float = Field(0.4, gt=0, le=1.5)
    min_pt: float = Field(50.0, gt=0)
    max_eta: float = Field(2.5, gt=0, le=10)
    constituents: ConstituentKind | None = None
    track_seeds: bool = False
    detector: Detector = Detector()

    def conflict(self, other: Self) -> str | None:
        """Say how an input's jets, ``other``, are known to differ in kind from these."""
        for key in ("constituents", "algorithm", "radius"):
            ours, theirs = getattr(self, key), getattr(other, key)
            if None not in (ours, theirs) and ours != theirs:
                return f"its jets have {key} = {theirs!r}, but should have {ours!r}"
        return self.detector.conflict(other.detector)

    def accepts(self, pt: Floats, eta: Floats) -> Mask:
        """Apply the cuts. NaN fails no cut, so that such jets are counted as faulty later."""
        return ~((pt <= self.min_pt) | (np.isfinite(eta) & (abs(eta) >= self.max_eta)))


def floats(values: ArrayLike) -> Floats:
    """Convert to the one array type that the kernels are compiled for."""
    array = np.ascontiguousarray(values, np.float64)
    return array if array.flags.writeable else array.copy()


@dataclass(frozen=True)
class Ragged:
    """Lists of particles: list ``i`` is ``starts[i] : starts[i] + counts[i]`` of each column.

    Lists may overlap and leave gaps, so selecting them copies no particles.
    """

    starts: Indices
    counts: Indices
    columns: dict[str, Floats]

    @classmethod
    def from_counts(cls, counts: ArrayLike, **columns: ArrayLike) -> Self:
        """Split columns into consecutive lists."""
        counts = np.array(counts, np.int64)
        flat = {name: floats(values) for name, values in columns.items()}
        for name, values in flat.items():
            if values.shape != (counts.sum(),):
                raise ValueError(f"{name} has shape {values.shape}, not ({counts.sum()},)")
        return cls(np.cumsum(counts) - counts, counts, flat)

    @classmethod
    def join(cls, parts: Sequence[Self], names: Sequence[str]) -> Self:
        """Join the lists of some packed ``parts``, list by list, with the columns ``names``."""
        order = np.argsort(np.concatenate([part.owners() for part in parts]), kind="stable")
        columns = {name: np.concatenate([part[name] for part in parts])[order] for name in names}
        return cls.from_counts(np.sum([part.counts for part in parts], axis=0), **columns)

    @classmethod
    def stack(cls, parts: Sequence[Self]) -> Self:
        """Put the lists of some ``parts`` one after another."""
        packed = [part.packed() for part in parts]
        columns = {k: np.concatenate([part[k] for part in packed]) for k in parts[0].columns}
        return cls.from_counts(np.concatenate([part.counts for part in parts]), **columns)

    def __len__(self) -> int:
        return len(self.counts)

    def __getitem__(self, name: str) -> Floats:
        return self.columns[name]

    def select(self, which: Mask | Indices) -> Self:
        """Pick lists."""
        return type(self)(self.starts[which], self.counts[which], self.columns)

    def directions(self) -> tuple[Indices, Indices, Floats, Floats, Floats]:
        """Return starts, counts, pt, eta and phi, as kernels take them."""
        return self.starts, self.counts, self["pt"], self["eta"], self["phi"]

    def owners(self) -> Indices:
        """Return the list of each particle, in packed order."""
        return np.repeat(np.arange(len(self)), self.counts)

    def positions(self) -> Indices:
        """Return each particle's place in the columns, in packed order."""
        shifts = self.starts - (np.cumsum(self.counts) - self.counts)
        return np.arange(self.counts.sum()) + np.repeat(shifts, self.counts)

    def packed(self, keep: Mask | None = None) -> Self:
        """Copy into consecutive lists, with the particles that ``keep`` marks in packed order."""
        positions, counts = self.positions(), self.counts
        if keep is not None:
            positions = positions[keep]
            counts = np.bincount(self.owners()[keep], minlength=len(self))
        return self.from_counts(
            counts, **{name: values[positions] for name, values in self.columns.items()}
        )


@dataclass(frozen=True)
class Jets:
    """Jets after pile-up subtraction.

    ``constituents`` are massless and have pt, eta, phi and hadFraction. ``tracks`` come
    from the primary vertex, have pt, eta and phi, and may lie outside the jet. ``rho``
    is the event's pile-up density, or NaN if unknown.
    """

    pt: Floats
    eta: Floats
    phi: Floats
    mass: Floats
    rho: Floats
    constituents: Ragged
    tracks: Ragged

    def __len__(self) -> int:
        return len(self.pt)

    def select(self, which: Mask | Indices) -> Self:
        """Pick jets."""
        picked: dict[str, Any] = {
            name: field.select(which) if isinstance(field, Ragged) else field[which]
            for name, field in vars(self).items()
        }
        return replace(self, **picked)

    def voiding(self, which: Indices) -> Self:
        """Give some jets a pT of NaN, so that they keep their places but are never judged."""
        if not len(which):
            return self
        pt = self.pt.copy()
        pt[which] = np.nan
        return replace(self, pt=pt)
