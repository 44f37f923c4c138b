"""The shape of one system of points, and how a jet's deposits and tracks match.

Shapes rest on the hardest points and on narrow cones, which pile-up hardly touches.
"""

from typing import NamedTuple

from .jet_frame import NONE, Leaders, Place, Points, cone_sum, distance, if_any, place, square
from .jit import inline
from .simd import Lanes, Table, any_lane, full, load, maximum, sqrt, where
from .simd_geometry import ratio

MATCH_RADIUS = 0.1
#: A deposit is unmatched if it is over this many times as hard as the tracks that point at it.
UNMATCHED_FACTOR = 5.0


class Shapes(NamedTuple):
    """The variables that each system has."""

    share: Lanes
    z1: Lanes
    z2: Lanes
    z3: Lanes
    dr12: Lanes
    dr13: Lanes
    core: Lanes
    width: Lanes
    mass: Lanes
    prong_z: Lanes
    prong_dr: Lanes
    rest: Lanes
    rest_z1: Lanes
    mass_gev: Lanes
    prong_gev: Lanes
    rest_gev: Lanes


class Matches(NamedTuple):
    """The variables that compare the calorimeters with each other and with the tracks."""

    n_constituents: Lanes
    lead_had: Lanes
    second_had: Lanes
    prong_had: Lanes
    prong_tracks: Lanes
    lead_track_dr: Lanes
    unmatched_z: Lanes
    unmatched_had: Lanes
    track1_calo: Lanes
    track1_ecal: Lanes
    track1_had: Lanes
    track2_calo: Lanes
    track2_ecal: Lanes
    track2_had: Lanes
    track_prong_calo: Lanes
    track_prong_ecal: Lanes
    track_prong_had: Lanes


@inline
def _mass_of_leaders(points: Points, lead: Leaders) -> Lanes:
    rows = lead.first, lead.second, lead.third, lead.fourth
    squared = full(0.0)
    for i in range(1, len(rows)):
        z, at = load(points.z, rows[i]), place(points, rows[i])
        for j in range(i):
            squared += z * load(points.z, rows[j]) * square(at, place(points, rows[j]))
    return sqrt(squared)


@inline
def shapes(points: Points, lead: Leaders, pt: Lanes) -> Shapes:
    """Measure a system whose z are fractions of ``pt``."""
    centre, prong_centre = place(points, lead.first), place(points, lead.prong)
    total = core = prong = rest = hardest_of_rest = squares = spread = full(0.0)
    for row in range(points.start, points.stop):
        z, at = load(points.z, row), place(points, row)
        from_centre = square(at, centre)
        outside = where(from_centre < points.prong_radius**2, 0.0, z)
        beyond = where(square(at, prong_centre) < points.prong_radius**2, 0.0, outside)
        total += z
        core += z - outside
        prong += outside - beyond
        rest += beyond
        hardest_of_rest = maximum(beyond, hardest_of_rest)
        squares += z * z
        spread += z * z * from_centre
    mass = _mass_of_leaders(points, lead)
    return Shapes(
        share=total,
        z1=load(points.z, lead.first),
        z2=load(points.z, lead.second),
        z3=load(points.z, lead.third),
        dr12=distance(points, lead.second, centre),
        dr13=distance(points, lead.third, centre),
        core=core,
        width=sqrt(ratio(spread, squares)),
        mass=mass,
        prong_z=prong,
        prong_dr=distance(points, lead.prong, centre),
        rest=rest,
        rest_z1=hardest_of_rest,
        mass_gev=mass * pt,
        prong_gev=prong * pt,
        rest_gev=rest * pt,
    )


@inline
def _deposited(calo: Points, hcal: Table, centre: Place) -> tuple[Lanes, Lanes]:
    """Return the calorimeters' z in a prong around a place, and the HCAL's part of it."""
    total = hadronic = full(0.0)
    for row in range(calo.start, calo.stop):
        inside = square(place(calo, row), centre) < calo.prong_radius**2
        total += where(inside, load(calo.z, row), 0.0)
        hadronic += where(inside, load(hcal, row), 0.0)
    return total, hadronic


@inline
def _around_track(
    calo: Points, hcal: Table, tracks: Points, row: Lanes
) -> tuple[Lanes, Lanes, Lanes]:
    """Return the deposits' and the ECAL's pT over a track's, and the hadronic fraction."""
    total, hadronic = _deposited(calo, hcal, place(tracks, row))
    total, hadronic, z = if_any(row, total), if_any(row, hadronic), load(tracks.z, row)
    return ratio(total, z), ratio(total - hadronic, z), ratio(hadronic, total)


@inline
def _hardest_unmatched(calo: Points, tracks: Points) -> Lanes:
    best, most = full(NONE), full(0.0)
    for row in range(calo.start, calo.stop):
        z = load(calo.z, row)
        if any_lane(z > most):
            tracked = cone_sum(tracks, tracks.z, place(calo, row), MATCH_RADIUS)
            z = where(tracked * UNMATCHED_FACTOR < z, z, 0.0)
            best, most = where(z > most, row, best), maximum(z, most)
    return best


@inline
def _hadronic_fraction(calo: Points, hcal: Table, row: Lanes) -> Lanes:
    return ratio(load(hcal, row), load(calo.z, row))


@inline
def matches(
    calo: Points, hcal: Table, deposit: Leaders, tracks: Points, track: Leaders, count: Lanes
) -> Matches:
    """Compare ``count`` deposits, of whose z the HCAL holds ``hcal``, with the tracks."""
    unmatched, prong = _hardest_unmatched(calo, tracks), place(calo, deposit.prong)
    in_prong, hadronic_in_prong = _deposited(calo, hcal, prong)
    track1_calo, track1_ecal, track1_had = _around_track(calo, hcal, tracks, track.first)
    track2_calo, track2_ecal, track2_had = _around_track(calo, hcal, tracks, track.second)
    prong_calo, prong_ecal, prong_had = _around_track(calo, hcal, tracks, track.prong)
    return Matches(
        n_constituents=count,
        lead_had=_hadronic_fraction(calo, hcal, deposit.first),
        second_had=_hadronic_fraction(calo, hcal, deposit.second),
        prong_had=if_any(deposit.prong, ratio(hadronic_in_prong, in_prong)),
        prong_tracks=if_any(deposit.prong, cone_sum(tracks, tracks.z, prong, calo.prong_radius)),
        lead_track_dr=distance(tracks, track.first, place(calo, deposit.first)),
        unmatched_z=load(calo.z, unmatched),
        unmatched_had=_hadronic_fraction(calo, hcal, unmatched),
        track1_calo=track1_calo,
        track1_ecal=track1_ecal,
        track1_had=track1_had,
        track2_calo=track2_calo,
        track2_ecal=track2_ecal,
        track2_had=track2_had,
        track_prong_calo=prong_calo,
        track_prong_ecal=prong_ecal,
        track_prong_had=prong_had,
    )
