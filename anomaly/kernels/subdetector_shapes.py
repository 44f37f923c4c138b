"""Shapes of a jet's calorimeter, ECAL, HCAL, track and flow systems, and how they match.

*Flow* is the tracks with the ECAL deposits: what is measured well. Shapes rest on the
hardest points and on narrow cones, which pile-up hardly touches. Every pT is a share
of the jet's, unless its name ends in ``gev``.
"""

import math
from typing import NamedTuple

import numpy as np

from ..core.typing import Floats
from .jet_frame import (
    CALO_PRONG,
    TRACK_PRONG,
    Lists,
    Points,
    cone,
    hardest,
    hardest_apart,
    load_tracks,
    offset,
    place,
    square,
    store_row,
)
from .jit import inline, kernel

SYSTEMS = ("calo", "ecal", "hcal", "track", "flow")
SHAPES = (
    *("share", "z1", "z2", "z3", "dr12", "dr13", "core", "width", "mass"),
    *("prong_z", "prong_dr", "rest", "rest_z1", "mass_gev", "prong_gev", "rest_gev"),
)
TRACKS = (
    *("n_soft_tracks", "n_hard_tracks", "n_core_tracks", "n_prong_tracks", "n_rest_tracks"),
    *("track_z4", "track_core_mass_gev", "track_prong_mass_gev"),
)
MATCHES = (
    *("n_constituents", "lead_had", "second_had", "prong_had", "prong_tracks"),
    *("lead_track_dr", "unmatched_z", "unmatched_had"),
    *(f"{t}_{of}" for t in ("track1", "track2", "track_prong") for of in ("calo", "ecal", "had")),
)

_HARD_TRACK_PT = 5.0
_MATCH = 0.1**2
_TINY = 1e-300


class _Leaders(NamedTuple):
    """A system's hardest points, and the hardest outside the first one's prong."""

    first: int
    second: int
    fourth: int
    prong: int


@inline
def _shapes(points: Points, count: int, size: float, pt: float, out: Floats) -> _Leaders:
    """Fill the :data:`SHAPES`."""
    z, top = points.z, hardest(points.z, count)
    centre = place(points, top[0])
    prong = hardest_apart(points, count, centre, size)
    total = core = second = rest = third = squares = spread = 0.0
    for index in range(count):
        distance = square(points, index, centre)
        outside = z[index] * (distance >= size)
        beyond = outside * (square(points, index, place(points, prong)) >= size)
        total, core, second = (
            total + z[index],
            core + (z[index] - outside),
            second + (outside - beyond),
        )
        rest, third = rest + beyond, max(third, beyond)
        squares, spread = squares + z[index] ** 2, spread + z[index] ** 2 * distance
    mass = 0.0
    for i in range(1, 4):
        for j in range(i):
            mass += z[top[i]] * z[top[j]] * square(points, top[i], place(points, top[j]))

    out[0], out[1], out[2], out[3] = total, z[top[0]], z[top[1]], z[top[2]]
    out[4] = math.sqrt(square(points, top[1], centre)) * (top[1] < count)
    out[5] = math.sqrt(square(points, top[2], centre)) * (top[2] < count)
    out[6], out[7], out[8] = core, math.sqrt(spread / max(squares, _TINY)), math.sqrt(mass)
    out[9], out[10] = second, math.sqrt(square(points, prong, centre)) * (prong < count)
    out[11], out[12] = rest, third
    out[13], out[14], out[15] = out[8] * pt, second * pt, rest * pt
    return _Leaders(top[0], top[1], top[3], prong)


@inline
def _prong_mass(tracks: Points, count: int, centre: int) -> float:
    """Return the mass of the tracks around one of them, as a share of the jet's pT."""
    total = x = y = spread = 0.0
    for index in range(count * (centre < count)):
        dx, dy = tracks.x[index] - tracks.x[centre], tracks.y[index] - tracks.y[centre]
        z = tracks.z[index] * (dx * dx + dy * dy < TRACK_PRONG)
        total, x, y, spread = total + z, x + z * dx, y + z * dy, spread + z * (dx * dx + dy * dy)
    return math.sqrt(max(total * spread - x * x - y * y, 0.0))


@inline
def _track_counts(tracks: Points, count: int, lead: _Leaders, pt: float, out: Floats) -> None:
    """Fill the :data:`TRACKS`."""
    hard = core = prong = 0
    for k in range(count):
        hard += tracks.z[k] * pt > _HARD_TRACK_PT
        in_core = square(tracks, k, place(tracks, lead.first)) < TRACK_PRONG
        core += in_core
        prong += not in_core and square(tracks, k, place(tracks, lead.prong)) < TRACK_PRONG
    out[0], out[1], out[2], out[3], out[4] = count, hard, core, prong, count - core - prong
    out[5] = tracks.z[lead.fourth]
    out[6] = _prong_mass(tracks, count, lead.first) * pt
    out[7] = _prong_mass(tracks, count, lead.prong) * pt


@inline
def _around(
    calo: Points, hcal: Floats, count: int, centre: tuple[float, float]
) -> tuple[float, float]:
    """Return the calorimeter's pT in a prong around a place, and the HCAL's part of it."""
    total = hadronic = 0.0
    for index in range(count):
        inside = square(calo, index, centre) < CALO_PRONG
        total, hadronic = total + calo.z[index] * inside, hadronic + hcal[index] * inside
    return total, hadronic


@inline
def _hardest_unmatched(calo: Points, count: int, tracks: Points, n_tracks: int) -> int:
    """Return the hardest deposit that tracks explain less than a fifth of."""
    best = count
    for index in range(count):
        if calo.z[index] > calo.z[best]:
            tracked = cone(tracks, tracks.z, n_tracks, place(calo, index), _MATCH)
            best = index if 5 * tracked < calo.z[index] else best
    return best


@inline
def _matches(
    calo: Points,
    hcal: Floats,
    n: int,
    deposit: _Leaders,
    tracks: Points,
    m: int,
    track: _Leaders,
    out: Floats,
) -> None:
    """Fill the :data:`MATCHES` of ``n`` deposits and ``m`` tracks."""
    unmatched, prong = _hardest_unmatched(calo, n, tracks, m), place(calo, deposit.prong)
    for quantity, index in ((1, deposit.first), (2, deposit.second), (7, unmatched)):
        out[quantity] = hcal[index] / max(calo.z[index], _TINY)
    total, hadronic = _around(calo, hcal, n * (deposit.prong < n), prong)
    out[0], out[3] = n, hadronic / max(total, _TINY)
    out[4] = cone(tracks, tracks.z, m * (deposit.prong < n), prong, CALO_PRONG)
    out[5] = math.sqrt(square(calo, deposit.first, place(tracks, track.first))) * (m > 0)
    out[6] = calo.z[unmatched]
    for quantity, index in ((8, track.first), (11, track.second), (14, track.prong)):
        total, hadronic = _around(calo, hcal, n * (index < m), place(tracks, index))
        out[quantity] = total / max(tracks.z[index], _TINY)
        out[quantity + 1] = (total - hadronic) / max(tracks.z[index], _TINY)
        out[quantity + 2] = hadronic / max(total, _TINY)


@kernel
def system_shapes(
    parts: Lists, had: Floats, lists: Lists, pt: Floats, eta: Floats, phi: Floats, radius: float
) -> Floats:
    """Return the :data:`SHAPES` of each system, then the :data:`TRACKS` and :data:`MATCHES`."""
    size = len(SHAPES)
    row = np.empty(len(SYSTEMS) * size + len(TRACKS) + len(MATCHES))
    out = np.empty((len(row), len(pt)))
    if not len(pt):
        return out
    # The tracks follow the deposits in the same rooms, which makes the flow of the two.
    rooms = np.empty((5, parts.counts.max() + lists.counts.max() + 2))
    x, y, sources = rooms[0], rooms[1], np.empty(rooms.shape[1], np.int64)
    calo, flow, hcal = Points(rooms[2], x, y), Points(rooms[3], x, y), Points(rooms[4], x, y)
    for jet in range(len(pt)):
        n, scale = parts.counts[jet], 1 / pt[jet]
        for k in range(n):
            index = parts.starts[jet] + k
            x[k], y[k] = offset(parts, index, eta[jet], phi[jet])
            calo.z[k] = parts.pt[index] * scale
            hcal.z[k], flow.z[k] = calo.z[k] * had[index], calo.z[k] * (1 - had[index])
        x[n] = y[n] = calo.z[n] = flow.z[n] = hcal.z[n] = 0.0
        tracks = Points(flow.z[n + 1 :], x[n + 1 :], y[n + 1 :])
        m = load_tracks(lists, jet, (pt[jet], eta[jet], phi[jet]), radius, tracks, sources)

        deposit = _shapes(calo, n, CALO_PRONG, pt[jet], row)
        _shapes(flow, n, CALO_PRONG, pt[jet], row[size:])
        _shapes(hcal, n, CALO_PRONG, pt[jet], row[2 * size :])
        track = _shapes(tracks, m, TRACK_PRONG, pt[jet], row[3 * size :])
        _shapes(flow, n + 1 + m, _MATCH, pt[jet], row[4 * size :])
        _track_counts(tracks, m, track, pt[jet], row[5 * size :])
        _matches(calo, hcal.z, n, deposit, tracks, m, track, row[-len(MATCHES) :])
        store_row(row, out, jet)
    return out
