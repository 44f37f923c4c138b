"""Generic decays: a boosted parent gives several standard particles inside one jet."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np
from numpy.random import Generator

from ...core.typing import Floats, Indices
from .calorimeter import Calorimeter
from .particles import OpenJets, Particles, log_uniform
from .prongs import Source, rescaled, visible_pt
from .settings import Decays

# Of the decays to four and more, and how narrow their second step is.
_CASCADE_FRACTION, _CASCADE_NARROWING = 0.3, (0.03, 0.5)
_NEUTRAL_FRACTION = 0.85
# At the largest mass that a recipe allows, over a third of the decays stay in the jet.
_ATTEMPTS = 6
# Towers and the magnet bring some products from just beyond the radius into the jet.
_BLURRED_EDGE = 1.15


def phase_space(random: Generator, parent: Indices, mass: Floats) -> tuple[Floats, np.ndarray]:
    """Return the pT fraction and the place of massless products, each of one ``parent``.

    In the collinear limit, flat phase space has fractions z that are uniform on the simplex,
    and places that are normal with variance 1 / z, up to a shift and a scale. Those are fixed by
    sum(z place) = 0 and sum(z |place|^2) = ``mass``^2, where ``mass`` is in units of the pT.
    """

    def total(values: Floats) -> Floats:
        return np.asarray(np.bincount(parent, values, len(mass))[parent])

    fraction = random.exponential(size=len(parent))
    fraction /= total(fraction)
    place = random.normal(size=(len(parent), 2)) @ [1, 1j] / np.sqrt(fraction)

    # In a cascade, every other product comes from the same light particle.
    cascade = (random.random(len(mass)) < _CASCADE_FRACTION) & (np.bincount(parent) >= 4)
    apart = np.exp(2j * np.pi * random.random(len(mass)))
    apart *= 3 * cascade / log_uniform(random, *_CASCADE_NARROWING, len(mass))
    place += apart[parent] * (-1) ** np.arange(len(parent))

    place -= total(fraction * place.real) + 1j * total(fraction * place.imag)
    return fraction, place * mass[parent] / np.sqrt(total(fraction * np.abs(place) ** 2))


def _products(
    random: Generator, row: Decays, count: int, radius: float
) -> tuple[Indices, Floats, np.ndarray]:
    """Return the parent, the pT fraction and the place of each product that lies in the jet."""
    tried = _ATTEMPTS * count + _ATTEMPTS**3
    parent = np.repeat(np.arange(tried), random.integers(*row.prongs, tried, endpoint=True))
    fraction, place = phase_space(random, parent, radius * log_uniform(random, *row.mass, tried))
    # Anti-kT gathers what lies within its radius of the hardest particle.
    hardest = np.lexsort((fraction, parent))[np.cumsum(np.bincount(parent)) - 1]
    inside = np.abs(place - place[hardest][parent]) < _BLURRED_EDGE * radius
    # With one product left, the jet would be a standard one.
    chosen = np.flatnonzero(np.bincount(parent[inside]) >= 2)[:count]
    kept = inside & np.isin(parent, chosen)
    parent, fraction, place = np.searchsorted(chosen, parent[kept]), fraction[kept], place[kept]
    fraction /= np.bincount(parent, fraction)[parent]
    axis = np.zeros(count, complex)
    np.add.at(axis, parent, fraction * place)
    return parent, fraction, place - axis[parent]


def _signs(random: Generator, parent: Indices, charge: Floats, count: int) -> Floats:
    """Return the factor on each product's charges; most parents are made neutral."""
    charged = np.flatnonzero(charge)
    alternating = np.ones(len(parent))
    alternating[charged] = np.sign(charge[charged]) * (-1) ** np.arange(len(charged))
    return np.where((random.random(count) < _NEUTRAL_FRACTION)[parent], alternating, 1)


def decay(
    random: Generator,
    hosts: OpenJets,
    row: Decays,
    sources: Mapping[str, Source],
    radius: float,
    calorimeter: Calorimeter | None,
) -> OpenJets:
    """Replace each host's core by the products of a decay, as a ``row`` of the mix has it."""
    count, core = len(hosts), hosts.core()
    target = visible_pt(core)
    parent, fraction, place = _products(random, row, count, radius)
    weights = np.array(list(row.into.values()))
    drawn = random.choice(len(weights), len(parent), p=weights / weights.sum())

    all_deposits, all_tracks = [], []
    for index, particle in enumerate(row.into):
        own = np.flatnonzero(drawn == index)
        pt, eta = (fraction * target[parent])[own], hosts.eta[parent[own]]
        products = rescaled(random, sources[particle], pt, eta, calorimeter)
        all_deposits.append(products.deposits.changed(jet=own[products.deposits["jet"]]))
        all_tracks.append(products.tracks.changed(jet=own[products.tracks["jet"]]))
    deposits, tracks = Particles.join(all_deposits), Particles.join(all_tracks)
    sign = _signs(random, parent, tracks.sum(np.nan_to_num(tracks["charge"]), len(parent)), count)

    # A jet's pT is what the calorimeter saw, noise included.
    seen = np.bincount(parent[deposits["jet"]], deposits["pt"], count)
    correction = np.where(seen > 0.3 * target, target / seen.clip(1), 1)

    def placed(particles: Particles) -> Particles:
        product = particles["jet"]
        return particles.changed(
            jet=parent[product],
            pt=particles["pt"] * correction[parent[product]],
            place=particles["place"] + place[product],
            charge=particles["charge"] * sign[product],
        )

    deposits, around = placed(deposits), hosts.surroundings()
    if calorimeter:
        bent = 1j * calorimeter.bend * np.nan_to_num(deposits["charge"]) / deposits["momentum"]
        deposits = deposits.changed(place=deposits["place"] + bent)
    deposits = Particles({name: deposits[name] for name in around.deposits.columns})
    deposits = deposits.select(np.abs(deposits["place"]) < radius)
    if calorimeter:
        deposits = calorimeter.towers(random, deposits, around.deposits, hosts.eta)
    else:
        deposits = Particles.join([deposits, around.deposits])
    return replace(hosts, deposits=deposits, tracks=Particles.join([around.tracks, placed(tracks)]))
