"""The numbers, charges and impact parameters of a jet's tracks."""

import math
from typing import NamedTuple

from .jet_frame import Leaders, Points, cone_sum, if_any, place, square
from .jit import inline
from .simd import Lanes, Table, full, load, maximum, minimum, sqrt, where
from .simd_geometry import ratio

#: In GeV: the tracks that are used at all, those whose charges are summed, and the hard ones.
MIN_TRACK_PT, MIN_CHARGE_PT, HARD_TRACK_PT = 1.0, 2.0, 5.0
DISPLACED_SIGMAS = 3.0
# A significance of exactly the limit must not count, however its logarithm is rounded.
_DISPLACED_SIP = math.log1p(DISPLACED_SIGMAS + 1e-12)


class TrackProngs(NamedTuple):
    """How the tracks divide among the prongs."""

    n_soft_tracks: Lanes
    n_hard_tracks: Lanes
    n_core_tracks: Lanes
    n_prong_tracks: Lanes
    n_rest_tracks: Lanes
    track_z4: Lanes
    track_core_mass_gev: Lanes
    track_prong_mass_gev: Lanes


class Charges(NamedTuple):
    """The variables that need the tracks' charges."""

    charge_sum: Lanes
    charge_product: Lanes
    core_charge: Lanes
    prong_charge: Lanes


class Impacts(NamedTuple):
    """The variables that need the tracks' impact parameters."""

    sip1: Lanes
    sip2: Lanes
    sip_lead: Lanes
    sip_prong: Lanes
    sip_mean: Lanes
    n_displaced: Lanes


@inline
def _one_if(condition: Lanes) -> Lanes:
    return where(condition, full(1.0), 0.0)


@inline
def _absolute(value: Lanes) -> Lanes:
    return maximum(value, 0.0 - value)


@inline
def _prong_mass(tracks: Points, centre: Lanes) -> Lanes:
    """Return the mass of the tracks around one of them, in the units of z."""
    centre_x, centre_y = place(tracks, centre)
    total = x = y = spread = full(0.0)
    for row in range(tracks.start, tracks.stop):
        dx, dy = load(tracks.x, row) - centre_x, load(tracks.y, row) - centre_y
        from_centre = dx * dx + dy * dy
        z = where(from_centre < tracks.prong_radius**2, load(tracks.z, row), 0.0)
        total, x, y, spread = total + z, x + z * dx, y + z * dy, spread + z * from_centre
    return if_any(centre, sqrt(maximum(total * spread - x * x - y * y, 0.0)))


@inline
def track_prongs(tracks: Points, lead: Leaders, pt: Lanes) -> TrackProngs:
    """Count tracks whose z are fractions of ``pt``."""
    centre, prong_centre = place(tracks, lead.first), place(tracks, lead.prong)
    count = hard = outside = beyond = full(0.0)
    for row in range(tracks.start, tracks.stop):
        z, at = load(tracks.z, row), place(tracks, row)
        is_track = _one_if(z > 0.0)
        is_outside = where(square(at, centre) < tracks.prong_radius**2, 0.0, is_track)
        count += is_track
        hard += _one_if(z * pt > HARD_TRACK_PT)
        outside += is_outside
        beyond += where(square(at, prong_centre) < tracks.prong_radius**2, 0.0, is_outside)
    return TrackProngs(
        n_soft_tracks=count,
        n_hard_tracks=hard,
        n_core_tracks=count - outside,
        n_prong_tracks=outside - beyond,
        n_rest_tracks=beyond,
        track_z4=load(tracks.z, lead.fourth),
        track_core_mass_gev=_prong_mass(tracks, lead.first) * pt,
        track_prong_mass_gev=_prong_mass(tracks, lead.prong) * pt,
    )


@inline
def charges(tracks: Points, charge: Table, lead: Leaders, pt: Lanes) -> Charges:
    """Sum the charges of tracks whose z are fractions of ``pt``."""
    net = full(0.0)
    for row in range(tracks.start, tracks.stop):
        net += load(charge, row) * _one_if(load(tracks.z, row) * pt > MIN_CHARGE_PT)
    in_core = cone_sum(tracks, charge, place(tracks, lead.first), tracks.prong_radius)
    in_prong = cone_sum(tracks, charge, place(tracks, lead.prong), tracks.prong_radius)
    return Charges(
        charge_sum=_absolute(net),
        charge_product=load(charge, lead.first) * load(charge, lead.second),
        core_charge=_absolute(in_core),
        prong_charge=if_any(lead.prong, minimum(maximum(in_core * in_prong, -1.0), 1.0)),
    )


@inline
def impacts(tracks: Points, sips: Table, lead: Leaders) -> Impacts:
    """Summarise the tracks' ``sips``: ln(1 + significance), or 0 where that is unknown."""
    largest = next_largest = weighted = total = displaced = full(0.0)
    for row in range(tracks.start, tracks.stop):
        z, sip = load(tracks.z, row), load(sips, row)
        largest, next_largest = maximum(sip, largest), maximum(minimum(sip, largest), next_largest)
        weighted += z * sip
        total += z
        displaced += _one_if(sip > _DISPLACED_SIP)
    return Impacts(
        sip1=largest,
        sip2=next_largest,
        sip_lead=load(sips, lead.first),
        sip_prong=load(sips, lead.prong),
        sip_mean=ratio(weighted, total),
        n_displaced=displaced,
    )
