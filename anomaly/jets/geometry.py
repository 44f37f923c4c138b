"""Angles between particles, and the particles in a cone."""

from dataclasses import replace
from typing import Any

import numpy as np

from ..core.typing import Floats, Mask
from ..kernels.cones import count_in_cone, in_cone
from ..kernels.simd_geometry import squared_distance, wrap
from .arrays import Ragged


def delta_phi(a: Any, b: Any) -> Any:
    """Return ``a - b`` in [-pi, pi], for numbers, numpy arrays or awkward arrays."""
    return wrap(a - b)


def delta_r(eta_a: Any, phi_a: Any, eta_b: Any, phi_b: Any) -> Any:
    """Return Delta R, for numbers, numpy arrays or awkward arrays."""
    return np.sqrt(squared_distance(eta_a, phi_a, eta_b, phi_b))


def count_near(
    particles: Ragged,
    eta: Floats,
    phi: Floats,
    radius: float,
    *,
    min_pt: float = 0.0,
    only: Mask | None = None,
) -> Floats:
    """Count each list's particles above ``min_pt`` within ``radius`` of its own axis.

    ``only`` marks, in the order of the columns, the particles that count. The result is NaN
    where a particle that is not finite may be among them.
    """
    if only is not None:
        chosen_pt = np.where(only, particles["pt"], 0.0)
        particles = replace(particles, columns=particles.columns | {"pt": chosen_pt})
    return count_in_cone(*particles.directions(), eta, phi, float(min_pt), float(radius))


def near(particles: Ragged, eta: Floats, phi: Floats, radius: float) -> Ragged:
    """Copy each list's particles but those known to lie beyond ``radius`` from its own axis."""
    packed = particles.packed()
    return packed.packed(in_cone(*packed.directions(), eta, phi, float(radius)))
