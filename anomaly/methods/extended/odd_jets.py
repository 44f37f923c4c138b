"""Odd jets, built from standard ones alone.

A classifier learns only the kinds of oddness that it is shown, so there are many: jets
of several prongs, showers, and jets whose tracks, energy or width belong to no standard object.
Each keeps the pT, eta and pile-up of a real *host* jet, which therefore give nothing away.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from ...core.typing import Floats, Mask
from .padded_jets import CHARGE, DXY, DXY_ERROR, HAD, PT, Parts, X, Y

# What lies this near a jet's axis, or holds this share of its pT, is no pile-up.
_CORE_RADIUS, _CORE_SHARE = 0.15, 0.08
_CORE_SLOTS = 8
_MIN_DEPOSIT = 0.3
_NEAR_IN_ETA = 0.02
_NEUTRAL_SHARE = 0.85
_WIDE_SHARE = 0.65
_CHANGED_EVERY = 5
_BATCHES, _SHOWER_BATCHES = 400, 12
_SHOWER_SLOTS, _CHARGED_SHARE = 24, 0.6
_PRONGS = (2, 2, 2, 3, 2, 2, 2, 2, 4, 2, 2)

Slots = NDArray[np.float32]


def _log_uniform(
    random: Generator, low: float, high: float, shape: int | tuple[int, ...]
) -> Floats:
    return np.exp(random.uniform(np.log(low), np.log(high), shape))


def _in_core(slots: Slots, jet_pt: Floats) -> Mask:
    near = np.hypot(slots[..., X], slots[..., Y]) < _CORE_RADIUS
    return near | (slots[..., PT] > _CORE_SHARE * jet_pt[:, None])


def _split(slots: Slots, jet_pt: Floats) -> tuple[Slots, Slots]:
    """Return a jet's core, and the rest."""
    in_core = _in_core(slots, jet_pt) & (slots[..., PT] > 0)
    in_core &= np.cumsum(in_core, axis=1) <= _CORE_SLOTS
    first = np.argsort(~in_core, axis=1, kind="stable")[:, :_CORE_SLOTS, None]
    core, rest = np.take_along_axis(slots, first, axis=1), slots.copy()
    core[..., PT] *= np.take_along_axis(in_core, first[..., 0], axis=1)
    rest[..., PT] *= ~in_core
    return core, rest


def _like_in_eta(random: Generator, pool: Parts, eta: Floats) -> Parts:
    """Draw a jet at about each |eta|, where the detector is the same."""
    order = np.argsort(np.abs(pool.eta), kind="stable")
    place = np.searchsorted(np.abs(pool.eta)[order], np.abs(eta))
    reach = max(int(_NEAR_IN_ETA * len(pool)), 5)
    return pool.take(
        order[np.clip(place + random.integers(-reach, reach, len(eta)), 0, len(pool) - 1)]
    )


def _charge(tracks: Slots) -> Floats:
    return np.sum(tracks[..., CHARGE] * (tracks[..., PT] > 2), axis=1)


def _move(slots: Slots, turn: NDArray[np.complex128], centre: NDArray[np.complex128]) -> None:
    place = (slots[..., X] + 1j * slots[..., Y]) * turn[:, None] + centre[:, None]
    slots[..., X], slots[..., Y] = place.real, place.imag


def _merge_into(earlier: Slots, later: Slots, distance: Floats) -> None:
    """Join deposits that would have shared a tower."""
    jets = np.arange(len(earlier))
    for deposit in np.moveaxis(later, 1, 0):
        apart = np.hypot(*(earlier[..., k] - deposit[:, k, None] for k in (X, Y)))
        nearest = np.where(earlier[..., PT] > 0, apart, np.inf).argmin(axis=1)
        joins = (apart[jets, nearest] < distance) & (deposit[:, PT] > 0)
        into, added = earlier[jets[joins], nearest[joins]], deposit[joins]
        total = into[:, PT] + added[:, PT]
        into[:, HAD] = (into[:, PT] * into[:, HAD] + added[:, PT] * added[:, HAD]) / total
        into[:, PT] = total
        earlier[jets[joins], nearest[joins]] = into
        deposit[joins, PT] = 0


def composite(random: Generator, host: Parts, pools: Sequence[Parts]) -> Parts:
    """Replace each host's core by one scaled-down core from each of the ``pools``."""
    count, prongs = len(host), len(pools)
    # Uniformly, as a scalar's decay shares out its energy.
    shares = random.dirichlet(np.ones(prongs), count).T
    spread = np.where(
        random.random(count) < _WIDE_SHARE,
        random.uniform(0.1, 0.5, count),
        _log_uniform(random, 0.01, 0.2, count),
    )
    corners = np.exp(2j * np.pi * (np.arange(prongs)[:, None] / prongs + random.random(count)))
    centres = corners * spread / 2 * (random.uniform(0.3, 1.2, shares.shape) if prongs > 2 else 1)
    centres -= (shares * centres).sum(axis=0)
    tower_size = random.uniform(0.02, 0.07, count) * np.where(np.abs(host.eta) > 1.7, 1.7, 1)

    neutral = random.random(count) < _NEUTRAL_SHARE

    core, soft = _split(host.constituents, host.pt)
    sum_of_soft = soft[..., PT].sum(axis=1)
    deposits, tracks = [soft], [_split(host.tracks, host.pt)[1]]
    for pool, share, centre in zip(pools, shares, centres, strict=True):
        donor = _like_in_eta(random, pool, host.eta)
        own, own_tracks = _split(donor.constituents, donor.pt)[0], _split(donor.tracks, donor.pt)[0]
        scale = share * core[..., PT].sum(axis=1) / np.maximum(own[..., PT].sum(axis=1), 1)
        # A softer prong is wider, and its hadronic energy is measured less well.
        noise = (
            0.15
            * np.sqrt(np.maximum(1 / np.maximum(scale, 0.1) - 1, 0))
            * random.normal(size=count)
        )
        own[..., PT] *= scale[:, None] * np.exp(noise[:, None] * own[..., HAD])
        own_tracks[..., PT] *= scale[:, None]
        own[..., PT] *= own[..., PT] > _MIN_DEPOSIT
        turn = np.exp(2j * np.pi * random.random(count))
        _move(own, turn, centre)
        _move(own_tracks, turn * np.clip(scale, 0.2, 1) ** -random.random(count), centre)
        for earlier in deposits:
            _merge_into(earlier, own, tower_size)
        # Most new particles that could be made in pairs are neutral.
        so_far = sum((_charge(each) for each in tracks[1:]), np.zeros(count))
        flipped = neutral & (so_far * _charge(own_tracks) > 0)
        own_tracks[flipped, :, CHARGE] *= -1
        deposits.append(own)
        tracks.append(own_tracks)

    # The noise must not show as a jet whose deposits do not add up to its pT.
    prongs_pt = sum(each[..., PT].sum(axis=1) for each in deposits) - sum_of_soft
    for each in deposits[1:]:
        each[..., PT] *= (core[..., PT].sum(axis=1) / np.maximum(prongs_pt, 1))[:, None]
    return replace(host, constituents=np.concatenate(deposits, 1), tracks=np.concatenate(tracks, 1))


def lose_tracks(random: Generator, jets: Parts) -> None:
    """Remove all tracks, or most of them."""
    survival = np.maximum(random.uniform(-0.7, 0.4, (len(jets), 1)), 0)
    jets.tracks[..., PT] *= random.random(jets.tracks.shape[:2]) < survival


def displace_tracks(random: Generator, jets: Parts) -> None:
    """Start the tracks from 0.1 mm to some cm off the beam."""
    flight = _log_uniform(random, 0.01, 3, (len(jets), 1))
    jets.tracks[..., DXY] += flight * random.normal(size=jets.tracks.shape[:2])


def swap_calorimeters(random: Generator, jets: Parts) -> None:
    """Put the core's energy into the HCAL, into the ECAL, or anywhere between."""
    drawn = random.uniform(-1, 2, (len(jets), 1)) + random.normal(
        0, 0.2, jets.constituents.shape[:2]
    )
    core = _in_core(jets.constituents, jets.pt)
    jets.constituents[..., HAD] = np.where(core, drawn.clip(0, 1), jets.constituents[..., HAD])


def mismatch_tracks(random: Generator, jets: Parts) -> None:
    """Give the tracks far more or far less momentum than the calorimeter saw."""
    jets.tracks[..., PT] *= _log_uniform(random, 2, 6, (len(jets), 1)) ** random.choice(
        [-1, 1], (len(jets), 1)
    )


def make_hadronic(random: Generator, jets: Parts) -> None:
    """Put the core's energy into the HCAL, and remove the tracks of half of the jets."""
    jets.constituents[_in_core(jets.constituents, jets.pt), HAD] = 1
    jets.tracks[random.random(len(jets)) < 0.5, :, PT] = 0


def narrow(random: Generator, jets: Parts) -> None:
    """Squeeze the tracks and the hard deposits towards the axis."""
    factor = _log_uniform(random, 0.05, 0.5, (len(jets), 1))
    hard = jets.constituents[..., PT] > 0.04 * jets.pt[:, None]
    for axis in (X, Y):
        jets.tracks[..., axis] *= factor
        jets.constituents[..., axis] *= np.where(hard, factor, 1)


def simplify(random: Generator, jets: Parts) -> None:
    """Keep only the few hardest tracks."""
    ranks = np.argsort(np.argsort(-jets.tracks[..., PT], axis=1, kind="stable"), axis=1)
    jets.tracks[..., PT] *= ranks < random.integers(1, 5, (len(jets), 1))


def shower(random: Generator, jets: Parts) -> Parts:
    """Spread a part of the core's pT over many soft, prompt hadrons."""
    each_jet, shape = (len(jets), 1), (len(jets), _SHOWER_SLOTS)
    spent, shares = random.uniform(0.1, 0.8, each_jet), random.exponential(size=shape)
    shares *= np.arange(_SHOWER_SLOTS) < random.integers(3, _SHOWER_SLOTS, each_jet)
    taken = spent * jets.constituents[..., PT] * _in_core(jets.constituents, jets.pt)
    pt = shares * (taken.sum(axis=1) / shares.sum(axis=1))[:, None]
    jets.constituents[..., PT] -= taken
    jets.tracks[..., PT] *= 1 - spent * _in_core(jets.tracks, jets.pt)

    reach = random.uniform(0.1, 0.4, each_jet) * random.random(shape)
    place = reach * np.exp(2j * np.pi * random.random(shape))
    charged = random.random(shape) < _CHARGED_SHARE
    deposits = np.stack([pt, place.real, place.imag, charged], axis=-1)
    _merge_into(jets.constituents, deposits, np.full(len(jets), 0.05))
    worst = np.nanmax(jets.tracks[..., DXY_ERROR], axis=1, keepdims=True, initial=1e-3)
    charge, error = random.choice([-1, 1], shape), np.broadcast_to(worst, shape)
    tracks = [
        pt * charged,
        place.real,
        place.imag,
        charge,
        error * random.normal(size=shape),
        error,
    ]
    return replace(
        jets,
        constituents=np.concatenate([jets.constituents, deposits], axis=1),
        tracks=np.concatenate([jets.tracks, np.stack(tracks, axis=-1)], axis=1),
    )


CHANGES: tuple[Callable[[Generator, Parts], None], ...] = (
    lose_tracks,
    displace_tracks,
    swap_calorimeters,
    mismatch_tracks,
    make_hadronic,
    narrow,
    simplify,
)
_OF_COMPOSITES = (make_hadronic, lose_tracks, displace_tracks, make_hadronic, swap_calorimeters)


def _in_turn(shares: Sequence[float], count: int) -> list[int]:
    """Deal out ``count`` turns in exact proportion to ``shares``."""
    bounds = np.cumsum(shares) / np.sum(shares)
    return np.searchsorted(bounds, (np.arange(count) + 0.5) / count).tolist()


def odd_batches(
    random: Generator,
    pools: Sequence[Parts],
    count: int,
    composite_share: float,
    prong_shares: Sequence[float],
) -> Iterator[Parts]:
    """Yield about ``count`` odd jets in batches of one kind, from the classes' ``pools``."""

    def hosts(home: int) -> Parts:
        return pools[home].take(random.integers(len(pools[home]), size=count // _BATCHES))

    composites = round(_BATCHES * composite_share)
    for turn, home in enumerate(_in_turn(prong_shares, composites)):
        prongs, others = _PRONGS[turn % len(_PRONGS)], random.integers(len(pools), size=3)
        mixed = turn % 7 == 0
        donors = [home, *(others if mixed else [home] * 3)][:prongs]
        jets = composite(random, hosts(home), [pools[each] for each in donors])
        if turn % _CHANGED_EVERY == 0:
            _OF_COMPOSITES[turn // _CHANGED_EVERY % len(_OF_COMPOSITES)](random, jets)
        yield jets
    for turn in range(_BATCHES - composites):
        jets, first = hosts(turn % len(pools)), turn // len(pools) % len(CHANGES)
        for index in sorted({first, random.integers(len(CHANGES)) if turn % 5 == 0 else first}):
            CHANGES[index](random, jets)
        yield jets
    for turn in range(_SHOWER_BATCHES):
        yield shower(random, hosts(turn % len(pools)))
