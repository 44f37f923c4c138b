"""Single particles, taken from the cores of control jets and given another momentum."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np
from numpy.random import Generator

from ...core.typing import Columns, Floats, Indices
from .calorimeter import Calorimeter
from .particles import OpenJets, Particles

CHARGED_HADRON, NEUTRAL_HADRON = "charged_hadron", "neutral_hadron"
# A lone charged hadron: one track, which carries the jet. Of such jets, only the most hadronic
# fraction is free of neutral pions.
_MOST_HADRONIC, _TRACK_OVER_DEPOSIT = 0.3, (0.6, 1.7)
_ETA_BAND, _NEIGHBOURS = 0.5, 40
# The relative resolution of a hadron's deposit, times the square root of its pT in GeV.
_HADRONIC_NOISE = 1.1
_LOST_TRACKS = 0.07


@dataclass(frozen=True, eq=False)
class Source:
    """The control jets, as ``rows`` of a ``sample``, that stand for one kind of ``particle``."""

    particle: str
    sample: Columns
    rows: Indices

    def draw(self, random: Generator, pt: Floats, eta: Floats) -> OpenJets:
        """Return the core of a jet near each ``pt`` and |eta|, where the detector is the same."""

        def key(pt: Floats, eta: Floats) -> Floats:
            return np.floor(np.abs(eta) / _ETA_BAND) * 100 + np.log(pt)

        own_pt = self.sample["pt"][self.rows]
        keys = key(own_pt, self.sample["eta"][self.rows])
        order = np.argsort(keys, kind="stable")
        # Most prongs are softer than any control jet; they draw on the softer half.
        softest = random.uniform(own_pt.min(), min(np.median(own_pt), 1.5 * own_pt.min()), len(pt))
        place = np.searchsorted(keys[order], key(np.clip(pt, softest, own_pt.max()), eta))
        place += random.integers(-_NEIGHBOURS, _NEIGHBOURS, len(pt))
        return OpenJets.of(self.sample, self.rows[order[place.clip(0, len(order) - 1)]]).core()


def find_sources(samples: Mapping[str, Columns]) -> tuple[dict[str, Source], float]:
    """Return a source for each class and for hadrons, and how far charged hadrons bend."""
    sources = {
        name: Source(name, sample, np.arange(len(sample["pt"]))) for name, sample in samples.items()
    }
    # Taus are the only standard jets that are often a single hadron.
    sample = samples.get("tau") or next(iter(samples.values()))
    cores = OpenJets.of(sample, np.arange(len(sample["pt"]))).core()
    deposits, tracks, count = cores.deposits, cores.tracks, len(cores)
    deposited, tracked = cores.deposited().clip(1), tracks.sum(tracks["pt"], count)
    hadronic = deposits.sum(deposits["pt"] * deposits["hadFraction"], count) / deposited
    low, high = _TRACK_OVER_DEPOSIT
    lone = np.bincount(tracks["jet"], minlength=count) == 1
    lone &= (low * deposited < tracked) & (tracked < high * deposited)
    if lone.any():
        lone &= hadronic >= np.quantile(hadronic[lone], 1 - _MOST_HADRONIC)
    for particle in (CHARGED_HADRON, NEUTRAL_HADRON):
        sources[particle] = Source(particle, sample, np.flatnonzero(lone | ~lone.any()))

    track = tracks.select(lone[tracks["jet"]])
    landed = deposits.sum(deposits["pt"] * deposits["place"].imag, count) / deposited
    curvature = np.nan_to_num(track["charge"]) / track["pt"]
    shift = landed[track["jet"]] - track["place"].imag
    return sources, float(curvature @ shift / max(curvature @ curvature, 1e-12))


def visible_pt(cores: OpenJets) -> Floats:
    """Return the pT of each core's deposits, or of its jet if it left little, as a muon does."""
    deposited = cores.deposited()
    return np.where(deposited > 0.3 * cores.pt, deposited, cores.pt)


def _centres(particles: Particles, count: int) -> np.ndarray:
    pt, place = particles["pt"], particles["place"]
    moment = particles.sum(pt * place.real, count) + 1j * particles.sum(pt * place.imag, count)
    return moment / particles.sum(pt, count).clip(1e-9)


def rescaled(
    random: Generator, source: Source, pt: Floats, eta: Floats, calorimeter: Calorimeter | None
) -> OpenJets:
    """Return particles of these momenta, centred on zero and turned by a random angle.

    With a ``calorimeter``, the deposits are hits that have yet to bend and to fill towers.
    Each has a ``charge``, which is that of the track that made it.
    """
    cores = source.draw(random, pt, eta)
    count, scale = len(cores), pt / visible_pt(cores)
    deposits, tracks = cores.deposits, cores.tracks
    # A softer tau or parton is wider.
    widening = np.clip(scale, 0.15, 1) ** -random.uniform(0.5, 1, count)
    turn = np.exp(2j * np.pi * random.random(count))

    def moved(particles: Particles, centre: np.ndarray, stretch: np.ndarray) -> Particles:
        jet = particles["jet"]
        place = (particles["place"] - centre[jet]) * stretch[jet]
        return particles.changed(pt=particles["pt"] * scale[jet], place=place)

    centre = _centres(deposits, count)
    deposits = deposits.changed(charge=np.zeros(len(deposits)))
    if calorimeter:
        # Where a tower lies says less about its particle than the track does.
        tracks = moved(tracks, _centres(tracks, count), turn * widening)
        deposits = moved(deposits, centre, turn)
        deposits = _hits(random, source.particle, deposits, tracks, pt, scale)
    else:
        deposits, tracks = (moved(each, centre, turn * widening) for each in (deposits, tracks))

    if source.particle == CHARGED_HADRON:
        # It was a tau's, and so displaced.
        tracks = tracks.changed(dxy=tracks["dxyErr"] * random.normal(size=len(tracks)))
        tracks = tracks.select(random.random(len(tracks)) > _LOST_TRACKS)
    elif source.particle == NEUTRAL_HADRON:
        tracks = tracks.select(np.zeros(len(tracks), bool))
        deposits = deposits.changed(charge=np.zeros(len(deposits)))
    return replace(cores, pt=pt, deposits=deposits, tracks=tracks)


def _hits(
    random: Generator,
    particle: str,
    deposits: Particles,
    tracks: Particles,
    pt: Floats,
    scale: Floats,
) -> Particles:
    """Split deposits by calorimeter, and move the energy that tracks brought to those tracks."""
    count, jet = len(pt), deposits["jet"]
    tracked = tracks.sum(tracks["pt"], count)
    hits = []
    for hadronic in (0.0, 1.0):
        part = deposits["pt"] * np.abs(1 - hadronic - deposits["hadFraction"])
        total = deposits.sum(part, count)
        follows = (tracked > 0.3 * total) & (bool(hadronic) != (particle == "electron"))
        staying = deposits.changed(pt=part).select(~follows[jet] & (part > 0))
        at = tracks.select(follows[tracks["jet"]])
        following = Particles({name: at[name] for name in ("jet", "place", "charge")}).changed(
            pt=at["pt"] * (total / tracked.clip(1e-9))[at["jet"]]
        )
        own = Particles.join([following, staying])
        own = own.changed(hadFraction=np.full(len(own), hadronic), momentum=own["pt"].clip(1))
        if hadronic:
            # The noise that a softer particle has beyond the one that was measured.
            extra = np.clip(1 - scale[own["jet"]], 0, 1) / own["momentum"]
            spread = np.log1p(_HADRONIC_NOISE**2 * extra)
            own = own.changed(pt=own["pt"] * random.lognormal(-spread / 2, np.sqrt(spread)))
        hits.append(own)
    return Particles.join(hits)
