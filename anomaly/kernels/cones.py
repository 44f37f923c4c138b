"""Sums over lists of particles, and over those in a cone around each list's axis."""

import math

import numpy as np

from ..core.typing import Floats, Indices, Mask
from .jit import kernel
from .simd_geometry import squared_distance


@kernel
def list_sums(starts: Indices, counts: Indices, values: Floats) -> Floats:
    """Return the sum of each list."""
    out = np.zeros(len(starts))
    for jet in range(len(starts)):
        for number in range(counts[jet]):
            out[jet] += values[np.uint64(starts[jet] + number)]
    return out


@kernel
def weighted_mean(starts: Indices, counts: Indices, values: Floats, weights: Floats) -> Floats:
    """Return the weighted mean of each list, or 0 for an empty one."""
    out = np.empty(len(starts))
    for jet in range(len(starts)):
        part = total = 0.0
        for number in range(counts[jet]):
            index = np.uint64(starts[jet] + number)
            part += weights[index] * values[index]
            total += weights[index]
        out[jet] = 0.0 if total == 0 else part / total
    return out


@kernel
def count_in_cone(
    starts: Indices,
    counts: Indices,
    pt: Floats,
    eta: Floats,
    phi: Floats,
    jet_eta: Floats,
    jet_phi: Floats,
    min_pt: float,
    radius: float,
) -> Floats:
    """Count each jet's particles above ``min_pt``: NaN if a faulty one may be among them."""
    out = np.empty(len(starts))
    for jet in range(len(starts)):
        count, finite = 0, True
        for number in range(counts[jet]):
            index = np.uint64(starts[jet] + number)
            separation = squared_distance(eta[index], phi[index], jet_eta[jet], jet_phi[jet])
            outside = (radius**2 <= separation) & (separation < math.inf)
            excluded = (pt[index] <= min_pt) | outside
            count += not excluded
            finite &= excluded | math.isfinite(pt[index] + separation)
        out[jet] = count if finite else np.nan
    return out


@kernel
def in_cone(
    starts: Indices,
    counts: Indices,
    pt: Floats,
    eta: Floats,
    phi: Floats,
    jet_eta: Floats,
    jet_phi: Floats,
    radius: float,
) -> Mask:
    """Mark the particles that are not known to lie outside their list's cone."""
    out = np.zeros(len(pt), np.bool_)
    for jet in range(len(starts)):
        for index in range(starts[jet], starts[jet] + counts[jet]):
            separation = squared_distance(eta[index], phi[index], jet_eta[jet], jet_phi[jet])
            out[index] = not separation >= radius**2
    return out
