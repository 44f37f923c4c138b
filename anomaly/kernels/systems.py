"""Shapes of a jet's ECAL, HCAL, calorimeter and track systems, and how they match.

Shapes rest on the hardest deposits and on narrow cones, which pile-up hardly touches.
Every pT is a share of the jet's.
"""

import math
from typing import NamedTuple

import numpy as np

from ..arrays import Floats, Indices
from .jit import inline, kernel

SYSTEMS = ("calo", "ecal", "hcal", "track")
SHAPES = (
    *("share", "z1", "z2", "z3", "dr12", "dr13"),
    *("core", "width", "mass", "prong_z", "prong_dr", "rest"),
)
MATCHES = (
    *("n_constituents", "n_soft_tracks", "n_hard_tracks", "n_core_tracks", "track_z4"),
    *("lead_had", "second_had", "lead_track_dr", "unmatched_z", "unmatched_had"),
    *("track1_calo", "track1_had", "track2_calo", "track2_had", "prong_had", "prong_tracks"),
)
CHARGES = ("charge_sum", "charge_product", "core_charge")
IMPACTS = ("sip1", "sip2", "sip_lead", "sip_mean", "n_displaced")

MIN_TRACK_PT = 1.0
_HARD_TRACK_PT = 5.0
# A prong is about one tower of 0.087 with its neighbours.
_PRONG, _TRACK_PRONG = 0.13**2, 0.08**2
_MATCH = 0.1**2
_DISPLACED_SIGMAS = 3.0


class Lists(NamedTuple):
    """Each jet's constituents or tracks."""

    starts: Indices
    counts: Indices
    pt: Floats
    eta: Floats
    phi: Floats


class _Points(NamedTuple):
    """One jet's particles, around its axis."""

    z: Floats
    x: Floats
    y: Floats


@inline
def _square(points: _Points, index: int, x: float, y: float) -> float:
    return (points.x[index] - x) ** 2 + (points.y[index] - y) ** 2


@inline
def _offset(lists: Lists, index: int, eta: float, phi: float) -> tuple[float, float]:
    dphi = lists.phi[index] - phi
    return lists.eta[index] - eta, dphi - math.tau * np.rint(dphi * (1 / math.tau))


@inline
def _hardest(z: Floats, count: int) -> tuple[int, int, int, int]:
    """Return the four hardest, where ``count`` stands for a blank entry at the end."""
    a = b = c = d = count
    for index in range(count):
        if z[index] > z[d]:
            d = index
            if z[d] > z[c]:
                c, d = d, c
                if z[c] > z[b]:
                    b, c = c, b
                    if z[b] > z[a]:
                        a, b = b, a
    return a, b, c, d


@inline
def _cone(points: _Points, weights: Floats, count: int, x: float, y: float, size: float) -> float:
    total = 0.0
    for index in range(count):
        total += weights[index] * (_square(points, index, x, y) < size)
    return total


@inline
def _shapes(
    points: _Points, z: Floats, count: int, size: float, out: Floats
) -> tuple[int, int, int]:
    """Fill the :data:`SHAPES`; return the two hardest, and the hardest outside the core."""
    top = _hardest(z, count)
    x, y = points.x[top[0]], points.y[top[0]]
    total = core = squares = spread = 0.0
    prong = count
    for index in range(count):
        square = _square(points, index, x, y)
        total += z[index]
        core += z[index] * (square < size)
        squares += z[index] ** 2
        spread += z[index] ** 2 * square
        prong = index if square >= size and z[index] > z[prong] else prong
    second = 0.0
    for index in range(count if prong < count else 0):
        near = _square(points, index, points.x[prong], points.y[prong]) < size
        second += z[index] * (near and _square(points, index, x, y) >= size)
    mass = 0.0
    for i in range(1, 4):
        for j in range(i):
            apart = _square(points, top[i], points.x[top[j]], points.y[top[j]])
            mass += z[top[i]] * z[top[j]] * apart

    out[0], out[1], out[2], out[3] = total, z[top[0]], z[top[1]], z[top[2]]
    out[4] = math.sqrt(_square(points, top[1], x, y)) * (top[1] < count)
    out[5] = math.sqrt(_square(points, top[2], x, y)) * (top[2] < count)
    out[6], out[7], out[8] = core, math.sqrt(spread / max(squares, 1e-300)), math.sqrt(mass)
    out[9], out[10] = second, math.sqrt(_square(points, prong, x, y)) * (prong < count)
    out[11] = total - core - second
    return top[0], top[1], prong


@inline
def _around(calo: _Points, hcal: Floats, count: int, x: float, y: float) -> tuple[float, float]:
    """Return the calorimeter's pT near a point, and its hadronic share."""
    total = _cone(calo, calo.z, count, x, y, _PRONG)
    return total, _cone(calo, hcal, count, x, y, _PRONG) / max(total, 1e-300)


@inline
def _hardest_unmatched(calo: _Points, count: int, tracks: _Points, n_tracks: int) -> int:
    """Return the hardest deposit that tracks explain less than a fifth of."""
    best = count
    for index in range(count):
        if calo.z[index] > calo.z[best]:
            tracked = _cone(tracks, tracks.z, n_tracks, calo.x[index], calo.y[index], _MATCH)
            best = index if 5 * tracked < calo.z[index] else best
    return best


@inline
def _load_tracks(
    lists: Lists,
    jet: int,
    axis: tuple[float, float, float],
    radius: float,
    into: _Points,
    at: Indices,
) -> int:
    pt, eta, phi = axis
    count = 0
    for index in range(lists.starts[jet], lists.starts[jet] + lists.counts[jet]):
        x, y = _offset(lists, index, eta, phi)
        into.z[count], into.x[count], into.y[count], at[count] = lists.pt[index] / pt, x, y, index
        count += lists.pt[index] > MIN_TRACK_PT and x * x + y * y < radius**2
    into.z[count] = into.x[count] = into.y[count] = 0.0
    return count


@inline
def _store(row: Floats, out: Floats, jet: int) -> None:
    for quantity in range(len(row)):
        out[quantity, jet] = row[quantity]


@kernel
def system_shapes(
    parts: Lists, had: Floats, lists: Lists, pt: Floats, eta: Floats, phi: Floats, radius: float
) -> Floats:
    """Return the :data:`SHAPES` of each of the :data:`SYSTEMS`, then the :data:`MATCHES`."""
    size = len(SHAPES)
    row = np.empty(len(SYSTEMS) * size + len(MATCHES))
    out, match = np.empty((len(row), len(pt))), row[len(SYSTEMS) * size :]
    if not len(pt):
        return out
    rooms = np.empty((8, max(parts.counts.max(), lists.counts.max()) + 1))
    calo, tracks = _Points(rooms[0], rooms[1], rooms[2]), _Points(rooms[3], rooms[4], rooms[5])
    ecal, hcal, places = rooms[6], rooms[7], np.empty(rooms.shape[1], np.int64)
    for jet in range(len(pt)):
        n, scale = parts.counts[jet], 1 / pt[jet]
        for k in range(n):
            index = parts.starts[jet] + k
            calo.x[k], calo.y[k] = _offset(parts, index, eta[jet], phi[jet])
            calo.z[k] = parts.pt[index] * scale
            hcal[k], ecal[k] = calo.z[k] * had[index], calo.z[k] * (1 - had[index])
        calo.z[n] = calo.x[n] = calo.y[n] = ecal[n] = hcal[n] = 0.0
        m = _load_tracks(lists, jet, (pt[jet], eta[jet], phi[jet]), radius, tracks, places)

        first, second, prong = _shapes(calo, calo.z, n, _PRONG, row)
        _shapes(calo, ecal, n, _PRONG, row[size:])
        _shapes(calo, hcal, n, _PRONG, row[2 * size :])
        track1, track2, _ = _shapes(tracks, tracks.z, m, _TRACK_PRONG, row[3 * size :])

        match[0], match[1], match[2], match[3] = n, m, 0, 0
        for k in range(m):
            match[2] += tracks.z[k] * pt[jet] > _HARD_TRACK_PT
            match[3] += _square(tracks, k, tracks.x[track1], tracks.y[track1]) < _TRACK_PRONG
        match[4] = tracks.z[_hardest(tracks.z, m)[3]]
        unmatched = _hardest_unmatched(calo, n, tracks, m)
        for place, deposit in ((5, first), (6, second), (9, unmatched)):
            match[place] = hcal[deposit] / max(calo.z[deposit], 1e-300)
        match[7] = math.sqrt(_square(calo, first, tracks.x[track1], tracks.y[track1])) * (m > 0)
        match[8] = calo.z[unmatched]
        for place, track in ((10, track1), (12, track2)):
            near, hadronic = _around(calo, hcal, n * (track < m), tracks.x[track], tracks.y[track])
            match[place], match[place + 1] = near / max(tracks.z[track], 1e-300), hadronic
        x, y = calo.x[prong], calo.y[prong]
        match[14] = _around(calo, hcal, n * (prong < n), x, y)[1]
        match[15] = _cone(tracks, tracks.z, m * (prong < n), x, y, _PRONG)
        _store(row, out, jet)
    return out


@kernel
def track_details(
    lists: Lists,
    charge: Floats,
    sigmas: Floats,
    pt: Floats,
    eta: Floats,
    phi: Floats,
    radius: float,
) -> Floats:
    """Return the :data:`CHARGES`, then the :data:`IMPACTS` of the tracks that have ``sigmas``."""
    row = np.empty(len(CHARGES) + len(IMPACTS))
    out = np.empty((len(row), len(pt)))
    if not len(pt):
        return out
    rooms = np.zeros((5, lists.counts.max() + 1))
    tracks, signs, sips = _Points(rooms[0], rooms[1], rooms[2]), rooms[3], rooms[4]
    places = np.empty(rooms.shape[1], np.int64)
    for jet in range(len(pt)):
        m = _load_tracks(lists, jet, (pt[jet], eta[jet], phi[jet]), radius, tracks, places)
        net = weighted = total = displaced = 0.0
        for k in range(m):
            sigma = abs(sigmas[places[k]])
            signs[k], sips[k] = charge[places[k]], math.log1p(sigma) if sigma < np.inf else 0.0
            net += signs[k] * (tracks.z[k] * pt[jet] > 2 * MIN_TRACK_PT)
            weighted, total = weighted + tracks.z[k] * sips[k], total + tracks.z[k]
            displaced += _DISPLACED_SIGMAS < sigma < np.inf
        signs[m] = sips[m] = 0.0
        first, second, _, _ = _hardest(tracks.z, m)
        most, next_most, _, _ = _hardest(sips, m)
        row[0], row[1] = abs(net), signs[first] * signs[second]
        row[2] = abs(_cone(tracks, signs, m, tracks.x[first], tracks.y[first], _TRACK_PRONG))
        row[3], row[4], row[5] = sips[most], sips[next_most], sips[first]
        row[6], row[7] = weighted / max(total, 1e-300), displaced
        _store(row, out, jet)
    return out
