"""The charges and impact parameters of a jet's tracks."""

import math

import numpy as np

from ..core.typing import Floats
from .jet_frame import (
    MIN_TRACK_PT,
    TRACK_PRONG,
    Lists,
    Points,
    cone,
    hardest,
    hardest_apart,
    load_tracks,
    place,
    store_row,
)
from .jit import kernel

CHARGES = ("charge_sum", "charge_product", "core_charge", "prong_charge")
IMPACTS = ("sip1", "sip2", "sip_lead", "sip_prong", "sip_mean", "n_displaced")

_DISPLACED_SIGMAS = 3.0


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
    tracks, signs, sips = Points(rooms[0], rooms[1], rooms[2]), rooms[3], rooms[4]
    sources = np.empty(rooms.shape[1], np.int64)
    for jet in range(len(pt)):
        m = load_tracks(lists, jet, (pt[jet], eta[jet], phi[jet]), radius, tracks, sources)
        net = weighted = total = displaced = 0.0
        for k in range(m):
            sigma = abs(sigmas[sources[k]])
            signs[k], sips[k] = charge[sources[k]], math.log1p(sigma) if sigma < np.inf else 0.0
            net += signs[k] * (tracks.z[k] * pt[jet] > 2 * MIN_TRACK_PT)
            weighted, total = weighted + tracks.z[k] * sips[k], total + tracks.z[k]
            displaced += _DISPLACED_SIGMAS < sigma < np.inf
        signs[m] = sips[m] = 0.0
        first, second, _, _ = hardest(tracks.z, m)
        most, next_most, _, _ = hardest(sips, m)
        prong = hardest_apart(tracks, m, place(tracks, first), TRACK_PRONG)
        in_core = cone(tracks, signs, m, place(tracks, first), TRACK_PRONG)
        in_prong = cone(tracks, signs, m * (prong < m), place(tracks, prong), TRACK_PRONG)
        row[0], row[1] = abs(net), signs[first] * signs[second]
        row[2], row[3] = abs(in_core), min(max(in_core * in_prong, -1.0), 1.0)
        row[4], row[5], row[6], row[7] = sips[most], sips[next_most], sips[first], sips[prong]
        row[8], row[9] = weighted / max(total, 1e-300), displaced
        store_row(row, out, jet)
    return out
