"""Subjet shares, N-subjettiness and correlators of many jets, from one kT history each."""

import math
from typing import NamedTuple

import numpy as np

from ..core.typing import Floats, Indices
from . import kt
from .correlators import BLOCK, Particles, correlators
from .jit import inline, kernel
from .simd import LANES, Lanes, fma, full, load, maximum, minimum, new_table, sqrt, store, where
from .simd_geometry import HYPERBOLIC, cos_sin, ratio, squared_distance

_AXES = 3
# Jets whose constituents stay in the cache.
_SORTED_TOGETHER = 256 * LANES
LAMBDA_FLOOR = -6.0


class _Variables(NamedTuple):
    """``lambda_j`` leaves the kernel before its logarithm is taken."""

    lambda_j: Lanes
    epsilon_j: Lanes
    tau1: Lanes
    tau2: Lanes
    tau3: Lanes
    tau31: Lanes
    e1: Lanes
    e2: Lanes
    e3: Lanes
    r1: Lanes
    r2: Lanes
    C1: Lanes
    C2: Lanes


NAMES = _Variables._fields


class _Constituents(NamedTuple):
    starts: Indices
    counts: Indices
    pt: Floats
    eta: Floats
    phi: Floats


def shapes(
    starts: Indices,
    counts: Indices,
    pt: Floats,
    eta: Floats,
    phi: Floats,
    *,
    radius: float,
    beta: float,
    n_t: int,
    n_f: int,
) -> Floats:
    """Return the :data:`NAMES` of jets whose massless constituents are ``[start : start + count]``.

    A jet with a non-finite constituent or a negative pT gets NaN throughout.
    """
    # Jets of like size share a batch, so that few lanes idle.
    order, out = np.empty(len(counts), np.int64), np.empty((len(NAMES), len(counts)))
    for first in range(0, len(counts), _SORTED_TOGETHER):
        block = slice(first, first + _SORTED_TOGETHER)
        order[block] = first + counts[block].astype(np.int16).argsort(kind="stable")
    _measure(starts, counts, pt, eta, phi, order, float(radius), float(beta), n_t, n_f, out)
    lambda_j = out[NAMES.index("lambda_j")]
    np.log10(lambda_j, out=lambda_j)
    return out


@inline
def _load_jet(source: _Constituents, jet: int, particles: Particles, lane: int) -> bool:
    """Copy a jet into a lane; return whether it is sound."""
    start, count = source.starts[jet], source.counts[jet]
    for row in range(count):
        index = np.uint64(start + row)
        pt, eta, phi = source.pt[index], source.eta[index], source.phi[index]
        if not (pt >= 0 and math.isfinite(pt + eta + phi)):
            return False
        particles.pt[row, lane], particles.y[row, lane], particles.phi[row, lane] = pt, eta, phi
    return True


@inline
def _start_clustering(particles: Particles, count: int, jets: kt.Pseudojets) -> Lanes:
    """Make each constituent a pseudojet; return the scalar sum of pT."""
    scalar_pt = full(0.0)
    for row in range(count):
        pt = load(particles.pt, row)
        scalar_pt += pt
        store(jets.pt, row, pt)
        store(jets.mt, row, pt)
        store(jets.y, row, load(particles.y, row))
        store(jets.phi, row, load(particles.phi, row))
    kt.start(jets, count)
    return scalar_pt


@inline
def _subjet_shares(subjets: kt.Pseudojets, n_t: int, n_f: int) -> tuple[Lanes, Lanes]:
    """Return the hardest subjet's pT, and epsilon of Eq. 3."""
    hardest = total = selected = products = full(0.0)
    for row in range(n_t):
        pt = load(subjets.pt, row)
        rank = full(0.0)
        for other in range(n_t):
            rival = load(subjets.pt, other)
            rank += where(pt <= rival if other < row else pt < rival, full(1.0), 0.0)
        energy = load(subjets.mt, row) * cos_sin(load(subjets.y, row), HYPERBOLIC)[0]
        hardest = maximum(hardest, pt)
        total += energy
        energy = where(rank < n_f, energy, 0.0)
        products = fma(selected, energy, products)
        selected += energy
    return hardest, ratio(products, total * total)


@inline
def _spread(particles: Particles, count: int, axes: kt.Pseudojets, n_axes: int) -> Lanes:
    """Return the numerator of Eq. 5."""
    total = full(0.0)
    for row in range(count):
        y, phi = load(particles.y, row), load(particles.phi, row)
        least = full(math.inf)
        for axis in range(n_axes):
            distance = squared_distance(y, phi, load(axes.y, axis), load(axes.phi, axis))
            least = minimum(distance, least)
        total = fma(load(particles.pt, row), sqrt(least), total)
    return total


@kernel
def _measure(
    starts: Indices,
    counts: Indices,
    pt: Floats,
    eta: Floats,
    phi: Floats,
    order: Indices,
    radius: float,
    beta: float,
    n_t: int,
    n_f: int,
    out: Floats,
) -> None:
    source = _Constituents(starts, counts, pt, eta, phi)
    rows = max(counts.max() if len(order) else 0, n_t, _AXES) + BLOCK
    room = new_table(8 * rows, np.float64).reshape(8, rows, LANES)
    particles = Particles(room[0], room[1], room[2])
    jets = kt.Pseudojets(room[3], room[4], room[5], room[6], room[7])
    angles, weighted = new_table(rows * rows // 2, np.float32), new_table(rows * BLOCK, np.float32)
    results = new_table(len(NAMES), np.float64)
    taus, sound = new_table(_AXES, np.float64), np.empty(LANES, np.bool_)
    for first in range(0, len(order), LANES):
        batch = order[first : first + LANES]
        count = max(source.counts[batch[-1]], n_t, _AXES)
        for row in range(count + BLOCK):
            for table in particles:
                store(table, row, full(0.0))
        for lane, jet in enumerate(batch):
            sound[lane] = _load_jet(source, jet, particles, lane)

        scalar_pt = _start_clustering(particles, count, jets)
        hardest = epsilon = full(0.0)
        for subjets in range(count, 0, -1):
            if subjets == n_t:
                hardest, epsilon = _subjet_shares(jets, n_t, n_f)
            if subjets <= _AXES:
                spread = _spread(particles, count, jets, subjets)
                store(taus, subjets - 1, ratio(spread, scalar_pt * radius))
            if subjets > 1:
                kt.merge_closest(jets, subjets)

        jet_pt = load(jets.pt, 0)
        scale = where(jet_pt == 0.0, 0.0, 1.0 / jet_pt)
        e2, e3 = correlators(particles, count, scale, beta, angles, weighted)
        e1 = scalar_pt * scale
        r1, r2 = ratio(e2, e1), ratio(e3, e2)
        tau1, tau2, tau3 = load(taus, 0), load(taus, 1), load(taus, 2)
        variables = _Variables(
            lambda_j=maximum((jet_pt - hardest) * scale, 10**LAMBDA_FLOOR),
            epsilon_j=epsilon,
            tau1=tau1,
            tau2=tau2,
            tau3=tau3,
            tau31=ratio(tau3, tau1),
            e1=e1,
            e2=e2,
            e3=e3,
            r1=r1,
            r2=r2,
            C1=ratio(r1, e1),
            C2=ratio(r2, r1),
        )
        for row, value in enumerate(variables):
            store(results, row, value)
        for lane, jet in enumerate(batch):
            for quantity in range(len(out)):
                out[quantity, jet] = results[quantity, lane] if sound[lane] else np.nan
