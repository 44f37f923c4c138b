"""Jet areas, by sharing out a fine grid of points instead of clustering ghosts.

A point goes to the *site* within R that has the least squared distance times ``weight``.
For anti-kT the sites are the jets' axes, weighted by 1 / pT^2. For kT and
Cambridge/Aachen they are the deposits, equally weighted, which gives Voronoi areas.
"""

import math

import numpy as np

from ..core.typing import Floats, Indices
from .jit import kernel
from .simd_geometry import wrap

_STEPS_PER_RADIUS = 12


@kernel
def area_vectors(
    starts: Indices,
    counts: Indices,
    site_y: Floats,
    site_phi: Floats,
    weight: Floats,
    owner: Floats,
    jet_y: Floats,
    jet_phi: Floats,
    radius: float,
    extent: float,
) -> Floats:
    """Return the (px, py, pz, E) area of each jet, within ``extent`` of its axis.

    List ``j`` holds the sites of jet ``j``'s event, and its own have ``owner == j``.
    """
    step = radius / _STEPS_PER_RADIUS
    half = int(extent / step + 0.5)
    offsets = (np.arange(-half, half) + 0.5) * step
    cos, sin, cosh, sinh = np.cos(offsets), np.sin(offsets), np.cosh(offsets), np.sinh(offsets)
    least, owned = np.empty((2 * half, 2 * half)), np.empty((2 * half, 2 * half))
    out = np.empty((4, len(starts)))
    for jet in range(len(starts)):
        least[:], owned[:] = np.inf, 0.0
        for site in range(starts[jet], starts[jet] + counts[jet]):
            dy, dphi = site_y[site] - jet_y[jet], wrap(site_phi[site] - jet_phi[jet])
            if max(abs(dy), abs(dphi)) > extent + radius:
                continue
            mine, scale = step**2 * (owner[site] == jet), weight[site]
            for row in range(2 * half):
                across = (offsets[row] - dy) ** 2
                for column in range(2 * half if across < radius**2 else 0):
                    square = across + (offsets[column] - dphi) ** 2
                    if square < radius**2 and square * scale < least[row, column]:
                        least[row, column], owned[row, column] = square * scale, mine

        # Summed in the jet's own frame, then turned and boosted into the detector's.
        x = y = z = t = 0.0
        for row in range(2 * half):
            for column in range(2 * half):
                area = owned[row, column]
                x, y = x + area * cos[column], y + area * sin[column]
                z, t = z + area * sinh[row], t + area * cosh[row]
        c, s = math.cos(jet_phi[jet]), math.sin(jet_phi[jet])
        out[0, jet], out[1, jet] = x * c - y * s, x * s + y * c
        c, s = math.cosh(jet_y[jet]), math.sinh(jet_y[jet])
        out[2, jet], out[3, jet] = z * c + t * s, z * s + t * c
    return out
