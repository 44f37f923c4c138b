"""What a jet is made of: its hadronic energy and its tracks."""

import math

import numpy as np

from ..core.typing import Floats, Indices, Mask
from .jit import kernel
from .simd_geometry import squared_distance


@kernel
def energy_share(
    starts: Indices, counts: Indices, pt: Floats, eta: Floats, fraction: Floats
) -> Floats:
    """Return the mean of ``fraction`` over each jet's constituents, weighted by energy."""
    out = np.empty(len(starts))
    for jet in range(len(starts)):
        part = total = 0.0
        for index in range(starts[jet], starts[jet] + counts[jet]):
            growth = math.exp(eta[index])
            energy = pt[index] * (growth + 1 / growth)
            part += energy * fraction[index]
            total += energy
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
    out = np.zeros(len(starts))
    for jet in range(len(starts)):
        for index in range(starts[jet], starts[jet] + counts[jet]):
            separation = squared_distance(eta[index], phi[index], jet_eta[jet], jet_phi[jet])
            if not (pt[index] <= min_pt or radius**2 <= separation < math.inf):
                out[jet] += 1.0 if math.isfinite(pt[index] + separation) else np.nan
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


@kernel
def scalar_sum(starts: Indices, counts: Indices, pt: Floats) -> Floats:
    """Sum the pT of each list."""
    out = np.zeros(len(starts))
    for jet in range(len(starts)):
        for index in range(starts[jet], starts[jet] + counts[jet]):
            out[jet] += pt[index]
    return out


@kernel
def hardest_in_cone(
    starts: Indices,
    counts: Indices,
    pt: Floats,
    eta: Floats,
    phi: Floats,
    jet_eta: Floats,
    jet_phi: Floats,
    radius: float,
) -> Floats:
    """Return the largest pT in each list's cone, or 0."""
    out = np.zeros(len(starts))
    for jet in range(len(starts)):
        for index in range(starts[jet], starts[jet] + counts[jet]):
            if squared_distance(eta[index], phi[index], jet_eta[jet], jet_phi[jet]) < radius**2:
                out[jet] = max(out[jet], pt[index])
    return out
