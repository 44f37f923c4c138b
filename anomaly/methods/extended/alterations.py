"""Alterations that give a jet tracks, energy or a width that no standard object has."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
from numpy.random import Generator

from .particles import OpenJets, log_uniform


def lose_tracks(random: Generator, jets: OpenJets) -> OpenJets:
    """Remove all tracks, or most of them."""
    survival = random.uniform(-0.7, 0.4, len(jets))[jets.tracks["jet"]]
    return replace(jets, tracks=jets.tracks.select(random.random(len(survival)) < survival))


def displace_tracks(random: Generator, jets: OpenJets) -> OpenJets:
    """Start the tracks from 0.05 mm to some cm off the beam."""
    flight = log_uniform(random, 0.005, 3, len(jets))[jets.tracks["jet"]]
    dxy = jets.tracks["dxy"] + flight * random.normal(size=len(flight))
    return replace(jets, tracks=jets.tracks.changed(dxy=dxy))


def swap_calorimeters(random: Generator, jets: OpenJets) -> OpenJets:
    """Put the core's energy into the HCAL, into the ECAL, or anywhere between."""
    deposits = jets.deposits
    drawn = random.normal(random.uniform(-1, 2, len(jets))[deposits["jet"]], 0.2).clip(0, 1)
    hadronic = np.where(deposits.in_core(jets.pt), drawn, deposits["hadFraction"])
    return replace(jets, deposits=deposits.changed(hadFraction=hadronic))


def mismatch_tracks(random: Generator, jets: OpenJets) -> OpenJets:
    """Give the tracks far more or far less momentum than the calorimeter saw."""
    factor = log_uniform(random, 2, 6, len(jets)) ** random.choice([-1, 1], len(jets))
    pt = jets.tracks["pt"] * factor[jets.tracks["jet"]]
    return replace(jets, tracks=jets.tracks.changed(pt=pt))


def make_hadronic(random: Generator, jets: OpenJets) -> OpenJets:
    """Put the core's energy into the HCAL, and remove the tracks of half of the jets."""
    hadronic = np.where(jets.deposits.in_core(jets.pt), 1, jets.deposits["hadFraction"])
    tracks = jets.tracks.select((random.random(len(jets)) < 0.5)[jets.tracks["jet"]])
    return replace(jets, deposits=jets.deposits.changed(hadFraction=hadronic), tracks=tracks)


def narrow(random: Generator, jets: OpenJets) -> OpenJets:
    """Squeeze the tracks and the hard deposits towards the axis."""
    factor, deposits, tracks = log_uniform(random, 0.05, 0.5, len(jets)), jets.deposits, jets.tracks
    hard = deposits["pt"] > 0.04 * jets.pt[deposits["jet"]]
    squeezed = deposits["place"] * np.where(hard, factor[deposits["jet"]], 1)
    tracks = tracks.changed(place=tracks["place"] * factor[tracks["jet"]])
    return replace(jets, deposits=deposits.changed(place=squeezed), tracks=tracks)


def keep_hard_tracks(random: Generator, jets: OpenJets) -> OpenJets:
    """Keep only the one to four hardest tracks."""
    tracks = jets.tracks.select(np.lexsort((-jets.tracks["pt"], jets.tracks["jet"])))
    rank = np.arange(len(tracks)) - np.searchsorted(tracks["jet"], tracks["jet"])
    return replace(
        jets, tracks=tracks.select(rank < random.integers(1, 5, len(jets))[tracks["jet"]])
    )


#: By the name that a recipe gives.
ALTERATIONS: dict[str, Callable[[Generator, OpenJets], OpenJets]] = {
    each.__name__: each
    for each in (
        lose_tracks,
        displace_tracks,
        swap_calorimeters,
        mismatch_tracks,
        make_hadronic,
        narrow,
        keep_hard_tracks,
    )
}
