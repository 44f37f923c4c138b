"""Jets as arrays of a fixed width, which a sample can carry and numpy can rework."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from numpy.typing import NDArray

from ...core.typing import Columns, Floats, Indices
from ...jets.arrays import Jets, Ragged, floats

PT, X, Y, HAD = 0, 1, 2, 3
CHARGE, DXY, DXY_ERROR = 3, 4, 5
_FIELDS = {
    "constituents": ("pt", "eta", "phi", "hadFraction"),
    "tracks": ("pt", "eta", "phi", "charge", "dxy", "dxyErr"),
}
_WIDTHS = {"constituents": 56, "tracks": 20}
_TRACK_REACH = 0.6


def padded(jets: Jets) -> Columns:
    """Return each jet's hardest constituents and tracks, as offsets from its axis."""
    out: Columns = {}
    for name, fields in _FIELDS.items():
        lists: Ragged = getattr(jets, name).packed()
        owners = lists.owners()
        blank = np.full(len(owners), np.nan)
        rows = np.column_stack([lists.columns.get(field, blank) for field in fields])
        rows[:, X] -= jets.eta[owners]
        rows[:, Y] = (rows[:, Y] - jets.phi[owners] + np.pi) % (2 * np.pi) - np.pi
        if name == "tracks":
            rows[:, PT] *= np.hypot(rows[:, X], rows[:, Y]) < _TRACK_REACH
        rows = rows[np.lexsort((rows[:, X], -rows[:, PT], owners))]
        ranks = np.arange(len(rows)) - lists.starts[owners]
        kept = (ranks < _WIDTHS[name]) & (rows[:, PT] > 0)
        out[name] = np.zeros((len(jets), _WIDTHS[name], len(fields)), np.float32)
        out[name][owners[kept], ranks[kept]] = rows[kept]
    return out


@dataclass(frozen=True)
class Parts:
    """Jets whose particles are ``(jets, slots, fields)``. A slot of zero pT is empty."""

    pt: Floats
    eta: Floats
    rho: Floats
    constituents: NDArray[np.float32]
    tracks: NDArray[np.float32]

    @classmethod
    def of(cls, columns: Columns) -> Self:
        """Pick the columns from a sample."""
        return cls(*(columns[name] for name in ("pt", "eta", "rho", *_FIELDS)))

    def __len__(self) -> int:
        return len(self.pt)

    def take(self, rows: Indices) -> Self:
        """Copy some jets."""
        return replace(self, **{name: column[rows] for name, column in vars(self).items()})

    def jets(self) -> Jets:
        """Return the jets, with their axes at phi = 0."""
        lists = {}
        for name, fields in _FIELDS.items():
            slots = getattr(self, name)
            filled = slots[..., PT] > 0
            columns = dict(zip(fields, floats(slots[filled]).T, strict=True))
            columns["eta"] = columns["eta"] + np.repeat(self.eta, filled.sum(axis=1))
            lists[name] = Ragged.from_counts(filled.sum(axis=1), **columns)
        zeros = np.zeros(len(self))
        return Jets(floats(self.pt), floats(self.eta), zeros, zeros, floats(self.rho), **lists)
