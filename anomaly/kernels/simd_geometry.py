"""Distances and four-vector sums in lanes, with no call to the maths library.

A four-vector is two polar vectors: (pT, phi) in the Euclidean transverse plane and
(mT, rapidity) in the hyperbolic plane of (E, pz). The formulas for the two differ by
one sign, ``metric``, so each is written once.
"""

import math

from .jit import formula, inline
from .simd import Lanes, fma, full, maximum, rint, sqrt, where

CIRCULAR = 1.0
HYPERBOLIC = -1.0
TINY = 1e-300


@formula
def wrap(angle: Lanes) -> Lanes:
    """Bring an azimuthal difference into [-pi, pi]."""
    return fma(rint(angle * (1 / math.tau)), -math.tau, angle)


@formula
def squared_distance(y_a: Lanes, phi_a: Lanes, y_b: Lanes, phi_b: Lanes) -> Lanes:
    """Return the square of Delta R, in rapidity and azimuth."""
    dy = y_a - y_b
    dphi = wrap(phi_a - phi_b)
    return fma(dy, dy, dphi * dphi)


@inline
def ratio(numerator: Lanes, denominator: Lanes) -> Lanes:
    """Divide; 0/0 is 0."""
    return numerator / where(denominator == 0.0, 1.0, denominator)


@inline
def cos_sin(angle: Lanes, metric: float) -> tuple[Lanes, Lanes]:
    """Return (cos, sin) or (cosh, sinh), to 1e-8 for an angle of up to 10."""
    small = angle * (1 / 16)
    square = small * small * -metric
    cos = sin = full(1.0)
    for order in range(10, 0, -2):
        cos = fma(cos, square * (1 / (order * (order - 1))), 1.0)
        sin = fma(sin, square * (1 / (order * (order + 1))), 1.0)
    sin = sin * small
    for _ in range(4):
        cos, sin = fma(sin, sin * (-2 * metric), 1.0), (sin + sin) * cos
    return cos, sin


@inline
def _polar_angle(x: Lanes, y: Lanes, length: Lanes, metric: float) -> Lanes:
    # Adding its length to x halves a vector's angle. At an eighth, the series converges.
    for _ in range(2):
        x = x + length
        length = sqrt((length + length) * x)
    tangent = y / maximum(x + length, TINY)
    square = tangent * tangent * -metric
    series = full(0.0)
    for order in range(13, 0, -2):
        series = fma(series, square, 8 / order)
    return series * tangent


@inline
def add_polar(a: Lanes, b: Lanes, angle: Lanes, metric: float) -> tuple[Lanes, Lanes]:
    """Add vectors of lengths ``a`` and ``b``; return the sum's length and angle from ``a``.

    The angle is exactly 0 if ``b`` or ``angle`` is. In the circular plane, ``a >= b``.
    """
    cos, sin = cos_sin(angle, metric)
    length = sqrt(maximum(fma(a, a, b * fma(a + a, cos, b)), 0.0))
    return length, _polar_angle(fma(b, cos, a), b * sin, length, metric)
