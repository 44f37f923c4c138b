"""The two- and three-point energy correlators of Eq. 6, from one table of distances.

Distances are taken in double precision and then summed in single: every term is
positive, so the sums keep six digits, and twice as many fit in a register.
"""

from typing import NamedTuple

import numpy as np

from .jit import inline
from .simd import Lanes, Table, fma, full, load, power, sqrt, store, to_float32, to_float64
from .simd_geometry import squared_distance

BLOCK = 4


class Particles(NamedTuple):
    """Tables with a row for each constituent, padded with zero pT."""

    pt: Table
    y: Table
    phi: Table


@inline
def _triangle_start(row: int) -> int:
    return row * (row - 1) >> 1


@inline
def _fill_block(
    particles: Particles, first: int, scale: Lanes, beta: float, angles: Table, weighted: Table
) -> None:
    """For rows i of a block and k < i, store R_ik^beta and z_k R_ik^beta."""
    for i in range(first, first + BLOCK):
        y, phi = load(particles.y, i), load(particles.phi, i)
        for k in range(i):
            square = to_float32(
                squared_distance(y, phi, load(particles.y, k), load(particles.phi, k))
            )
            angle = sqrt(square) if beta == 1 else power(square, beta / 2)
            store(angles, _triangle_start(i) + k, angle)
            z = to_float32(load(particles.pt, k) * scale)
            store(weighted, BLOCK * k + i - first, z * angle)
        for k in range(i, first + BLOCK):
            store(weighted, BLOCK * k + i - first, full(np.float32(0)))


@inline
def _load_block(table: Table, row: int) -> tuple[Lanes, Lanes, Lanes, Lanes]:
    return load(table, row), load(table, row + 1), load(table, row + 2), load(table, row + 3)


@inline
def correlators(
    particles: Particles, count: int, scale: Lanes, beta: float, angles: Table, weighted: Table
) -> tuple[Lanes, Lanes]:
    """Return e2 and e3, with z = pT times ``scale``.

    The sum over i > j > k takes four i at once, so that each R_jk fetched from the
    triangle, which outgrows the cache, feeds four multiplications.
    """
    e2 = e3 = full(0.0)
    zero = full(np.float32(0))
    for first in range(0, count, BLOCK):
        _fill_block(particles, first, scale, beta, angles, weighted)
        z0, z1, z2, z3 = _load_block(particles.pt, first)
        z0, z1 = to_float32(z0 * scale), to_float32(z1 * scale)
        z2, z3 = to_float32(z2 * scale), to_float32(z3 * scale)
        pairs = triples = zero
        for j in range(first + BLOCK - 1):
            s0 = s1 = s2 = s3 = zero
            for k in range(j):
                angle = load(angles, _triangle_start(j) + k)
                w0, w1, w2, w3 = _load_block(weighted, BLOCK * k)
                s0, s1 = fma(w0, angle, s0), fma(w1, angle, s1)
                s2, s3 = fma(w2, angle, s2), fma(w3, angle, s3)
            w0, w1, w2, w3 = _load_block(weighted, BLOCK * j)
            w0, w1, w2, w3 = z0 * w0, z1 * w1, z2 * w2, z3 * w3
            pairs += (w0 + w1) + (w2 + w3)
            triples += fma(w0, s0, w1 * s1) + fma(w2, s2, w3 * s3)
        e2 += to_float64(pairs)
        e3 += to_float64(triples)
    return e2, e3
