"""The limits that any jet keeps, whatever made it, checked in one pass over its particles."""

import math
from enum import IntEnum, auto
from typing import NamedTuple

import numpy as np

from ..core.typing import Floats, Indices, Mask
from .jit import inline, kernel
from .simd_geometry import squared_distance, wrap

#: In GeV: the LHC's collision energy, and twenty times the density of 200 collisions.
MAX_PT, MAX_RHO = 14_000, 2_000
#: Muons leave their momentum in no calorimeter, so tracks may outweigh a jet, but not by this.
MAX_TRACK_RATIO = 30
#: Tracks are counted by |dxy| / dxyErr, in bins this wide; the last takes all beyond.
PULL_BIN, PULL_BINS = 0.25, 13
# Either convention, -pi to pi or 0 to 2 pi, with room for rounding.
_MAX_PHI = 6.3
_FRACTION_ROUNDING = 0.011
# Calibration keeps a jet's pT within the first factor of its constituents'; units do not.
_CALIBRATION, _UNITS = 2.0, 100.0
# In GeV, where rho is unknown; and the discs' worth of pile-up that a jet may have gathered.
_HIGH_RHO, _MAX_AREA = 100.0, 4.0


class Fault(IntEnum):
    """What is wrong with a jet. It counts for the first that applies."""

    NONE = 0
    TOO_LARGE = auto()
    NOT_FINITE = auto()
    INCOMPLETE = auto()
    ENERGY = auto()
    RHO = auto()
    PHI = auto()
    FRACTION = auto()
    SCALE = auto()
    DIRECTION = auto()
    SUM = auto()
    TRACK_RANGE = auto()
    TRACK_SCALE = auto()


class Tally(IntEnum):
    """The places in the evidence of some counts of jets. Those of each fault come before them."""

    JETS = len(Fault)
    HADRON_SHOWERS = auto()
    WITH_ANY_TRACK = auto()
    WITH_SEVERAL_TRACKS = auto()
    WITH_HCAL = auto()
    WITH_ECAL = auto()
    FIRST_PULL = auto()


class _Deposits(NamedTuple):
    pt: float
    hadronic_pt: float
    offset: float
    bad_fraction: bool
    bad_phi: bool


class _Tracks(NamedTuple):
    number: int
    pt: float
    hardest_pt: float
    out_of_range: bool


@inline
def _deposits(
    columns: tuple[Floats, ...], span: range, jet_eta: float, jet_phi: float
) -> _Deposits:
    """Sum a jet's constituents; ``offset`` is their centre's distance from its axis."""
    pt, eta, phi, had_fraction = columns
    total = hadronic = along_eta = along_phi = 0.0
    bad_fraction, bad_phi = False, abs(jet_phi) > _MAX_PHI
    for index in span:
        total += pt[index]
        hadronic += pt[index] * had_fraction[index]
        along_eta += pt[index] * (eta[index] - jet_eta)
        along_phi += pt[index] * wrap(phi[index] - jet_phi)
        bad_fraction |= abs(had_fraction[index] - 0.5) > 0.5 + _FRACTION_ROUNDING
        bad_phi |= abs(phi[index]) > _MAX_PHI
    offset = math.sqrt(along_eta**2 + along_phi**2) / total if total else 0.0
    return _Deposits(total, hadronic, offset, bad_fraction, bad_phi)


@inline
def _tracks(
    columns: tuple[Floats, ...],
    span: range,
    axis: tuple[float, float],
    radius: float,
    pulls: Indices,
) -> _Tracks:
    """Sum the tracks in a jet's cone, and add those near it to the histogram of ``pulls``."""
    pt, eta, phi, dxy, dxy_error = columns
    number, total, hardest, out_of_range = 0, 0.0, 0.0, False
    # Beyond the jet, the underlying event's prompt tracks outnumber any displaced ones.
    pull_reach = (1.5 * radius) ** 2 if len(dxy) else 0.0
    for index in span:
        separation = squared_distance(eta[index], phi[index], axis[0], axis[1])
        inside = (separation < radius**2) & (pt[index] < math.inf)
        own = pt[index] if inside else 0.0
        number, total, hardest = number + inside, total + own, max(hardest, own)
        out_of_range |= (own < 0) | (_MAX_PHI < abs(phi[index]) < math.inf)
        if separation < pull_reach:
            place = abs(dxy[index]) / (dxy_error[index] * PULL_BIN)
            # Exactly 0 is no measurement, and NaN fails both comparisons.
            if 0 < place < math.inf:
                pulls[int(min(place, PULL_BINS - 1))] += 1
    return _Tracks(number, total, hardest, out_of_range)


@inline
def _first_fault(
    pt: float, rho: float, deposits: _Deposits, tracks: _Tracks, radius: float, seeds: bool
) -> Fault:
    if not math.isfinite(pt + rho + deposits.hadronic_pt + deposits.offset):
        return Fault.NOT_FINITE
    if pt > MAX_PT:
        return Fault.ENERGY
    if not 0 <= rho <= MAX_RHO:
        return Fault.RHO
    if deposits.bad_phi:
        return Fault.PHI
    if deposits.bad_fraction:
        return Fault.FRACTION
    # An object that a track seeded has the track's momentum, and next to no deposits.
    is_jet = not (seeds and abs(tracks.hardest_pt - pt) < 0.2 * pt)
    if deposits.pt > _UNITS * pt or (is_jet and 0 < deposits.pt < pt / _UNITS):
        return Fault.SCALE
    if is_jet and deposits.offset > radius / 2:
        return Fault.DIRECTION
    most = _CALIBRATION * pt + _MAX_AREA * math.pi * radius**2 * rho
    if deposits.pt > most or (is_jet and deposits.pt < pt / _CALIBRATION):
        return Fault.SUM
    if tracks.out_of_range:
        return Fault.TRACK_RANGE
    return Fault.TRACK_SCALE if tracks.pt > MAX_TRACK_RATIO * pt else Fault.NONE


@kernel
def examine_jets(
    jets: tuple[Floats, Floats, Floats, Floats],
    constituent_lists: tuple[Indices, Indices],
    constituents: tuple[Floats, Floats, Floats, Floats],
    track_lists: tuple[Indices, Indices],
    tracks: tuple[Floats, Floats, Floats, Floats, Floats],
    incomplete: Mask,
    limits: tuple[float, int, bool],
) -> tuple[Indices, Indices]:
    """Return the jets that are unphysical though finite, and the evidence on them all.

    Args:
        jets: pt, eta, phi and rho.
        constituent_lists: Each jet's first constituent, and their number.
        constituents: pt, eta, phi and hadFraction.
        track_lists: Each jet's first track, and their number.
        tracks: pt, eta, phi, dxy and dxyErr; the last two may be empty.
        incomplete: The jets that are known to lack constituents; it may be empty.
        limits: The jets' radius, their most constituents, and whether tracks seed objects.
    """
    (pt, eta, phi, rho), (radius, most_constituents, seeds) = jets, limits
    evidence = np.zeros(Tally.FIRST_PULL.value + PULL_BINS, np.int64)
    pulls, unphysical, found = evidence[Tally.FIRST_PULL.value :], np.empty(len(pt), np.int64), 0
    for jet in range(len(pt)):
        start, size = constituent_lists[0][jet], constituent_lists[1][jet]
        calo = _deposits(
            constituents, range(np.uint64(start), np.uint64(start + size)), eta[jet], phi[jet]
        )
        start, listed = track_lists[0][jet], track_lists[1][jet]
        span = range(np.uint64(start), np.uint64(start + listed))
        near = _tracks(tracks, span, (eta[jet], phi[jet]), radius, pulls)

        if size > most_constituents:
            fault = Fault.TOO_LARGE
        elif len(incomplete) and incomplete[jet]:
            fault = Fault.INCOMPLETE
        else:
            density = _HIGH_RHO if math.isnan(rho[jet]) else rho[jet]
            fault = _first_fault(pt[jet], density, calo, near, radius, seeds)
        unphysical[found] = jet
        found += fault.value > Fault.NOT_FINITE.value
        evidence[fault.value] += 1
        evidence[Tally.HADRON_SHOWERS.value] += size >= 5 and calo.hadronic_pt > 0.25 * calo.pt
        evidence[Tally.WITH_ANY_TRACK.value] += listed > 0
        evidence[Tally.WITH_SEVERAL_TRACKS.value] += size >= 5 and near.number >= 3
        evidence[Tally.WITH_HCAL.value] += calo.hadronic_pt > 0
        evidence[Tally.WITH_ECAL.value] += calo.hadronic_pt < calo.pt
    evidence[Tally.JETS.value] = len(pt)
    return unphysical[:found], evidence
