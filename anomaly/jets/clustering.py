"""The paper's step 1: whole events to pile-up-subtracted jets, with FastJet."""

import math
from typing import Any, NamedTuple

import numpy as np

from ..core.typing import Floats, Indices, Mask
from ..kernels.areas import area_vectors
from ..kernels.hard_regions import near_hard_regions
from .arrays import JetDefinition, Ragged, floats
from .pileup import Density

# An anti-kT jet below this share of the threshold takes next to no area from one above.
_RIVAL_SHARE = 0.1
# The least share of a full disc that an anti-kT jet is assumed to cover.
_LEAST_AREA = 0.5
_MAX_ETA = 50
# FastJet holds every event's whole history, which is far larger than its jets.
_EVENTS_AT_ONCE = 50


class FoundJets(NamedTuple):
    """Jets in the order of their events. ``pt`` is NaN where the input was faulty."""

    event: Indices
    pt: Floats
    eta: Floats
    phi: Floats
    mass: Floats
    constituents: Ragged

    def select(self, which: Mask | Indices) -> "FoundJets":
        """Pick jets."""
        pt, eta, phi, mass = (column[which] for column in self[1:5])
        return FoundJets(self.event[which], pt, eta, phi, mass, self.constituents.select(which))

    def followed_by(self, more: "FoundJets") -> "FoundJets":
        """Append jets."""
        pt, eta, phi, mass = map(np.concatenate, zip(self[1:5], more[1:5], strict=True))
        constituents = Ragged.stack([self.constituents, more.constituents])
        return FoundJets(np.concatenate([self.event, more.event]), pt, eta, phi, mass, constituents)


class _RawJets(NamedTuple):
    event: Indices
    momenta: Floats
    members: Indices
    sizes: Indices
    rivals: Ragged


def find_jets(deposits: Ragged, density: Density, definition: JetDefinition) -> FoundJets:
    """Cluster each event's massless deposits, and subtract rho times each jet's area.

    Every jet that can pass the definition's cuts is returned, with some that do not.
    """
    usable, faulty, lost = _with_stand_ins(deposits, definition)
    chosen = _worth_clustering(usable, density, definition)
    positions = np.flatnonzero(chosen)
    counts = np.diff(np.searchsorted(positions, usable.starts), append=len(positions))
    inputs = Ragged.from_counts(counts, **{k: v[positions] for k, v in usable.columns.items()})
    raw = _run_fastjet(inputs, definition)

    members = positions[raw.members]
    constituents = Ragged.from_counts(
        raw.sizes, **{name: column[members] for name, column in deposits.columns.items()}
    )
    subtracted = _subtract(raw, _areas(raw, inputs, definition), density)
    # Rounded as in a skim, which then evaluates exactly as its source.
    with np.errstate(over="ignore"):
        pt, eta, phi, mass = floats(subtracted.astype(np.float32))
    pt[constituents.owners()[faulty[members]]] = np.nan
    pt[lost[raw.event]] = np.nan
    return FoundJets(raw.event, pt, eta, phi, mass, constituents)


def _with_stand_ins(deposits: Ragged, definition: JetDefinition) -> tuple[Ragged, Mask, Mask]:
    """Replace faulty deposits, which FastJet would drop unseen, by ones that make a jet.

    Also return which they are, and the events in which one has no known direction.
    """
    starts, counts, pt, eta, phi = deposits.directions()
    placed = (np.abs(eta) < _MAX_ETA) & np.isfinite(phi)
    faulty = ~(placed & (pt >= 0) & (pt < np.inf))
    lost = np.zeros(len(deposits), bool)
    if faulty.any():
        lost[deposits.owners()[~placed]] = True
        pt = np.where(faulty, 10 * definition.min_pt, pt)
        eta, phi = np.where(placed, eta, 0), np.where(placed, phi, 0)
    return Ragged(starts, counts, {"pt": pt, "eta": eta, "phi": phi}), faulty, lost


def _worth_clustering(deposits: Ragged, density: Density, definition: JetDefinition) -> Mask:
    # Only anti-kT jets are unaffected by distant soft particles.
    keep: Mask = deposits["pt"] > 0
    if definition.algorithm != "anti-kt" or not len(deposits):
        return keep
    least_area = _LEAST_AREA * math.pi * definition.radius**2
    rho = density.central()
    thresholds = definition.min_pt + least_area * np.where((rho > 0) & (rho < np.inf), rho, 0)
    return keep & near_hard_regions(
        *deposits.directions(), thresholds, definition.radius, definition.max_eta
    )


def _run_fastjet(inputs: Ragged, definition: JetDefinition) -> _RawJets:
    import fastjet

    fastjet._swig.ClusterSequence.set_fastjet_banner_stream(None)
    algorithm = {
        "anti-kt": fastjet.antikt_algorithm,
        "kt": fastjet.kt_algorithm,
        "cambridge": fastjet.cambridge_algorithm,
    }[definition.algorithm]
    _, _, pt, eta, phi = inputs.directions()
    momenta = pt * np.array([np.cos(phi), np.sin(phi), np.sinh(eta), np.cosh(eta)])
    theirs = fastjet.JetDefinition(algorithm, definition.radius)
    offsets, blocks = np.append(inputs.starts, len(pt)), []
    for first in range(0, max(len(inputs), 1), _EVENTS_AT_ONCE):
        own = offsets[first : first + _EVENTS_AT_ONCE + 1]
        # The layer under ClusterSequence, whose awkward arrays cost more than an event's
        # clustering. It gets one more, empty event, since it fails on none.
        bounds = np.append(own, own[-1]) - own[0]
        history = fastjet._ext.interfacemulti(
            *momenta[:, own[0] : own[-1]], bounds[:-1], bounds[1:], theirs
        )
        blocks.append(_read_history(history, definition.min_pt))
    counts, jets, sizes, members, rival_counts, rivals = map(np.hstack, zip(*blocks, strict=True))

    event = np.repeat(np.arange(len(inputs)), counts)
    rival_pt, rival_y, rival_phi = _axes(rivals)
    rival_lists = Ragged.from_counts(rival_counts, pt=rival_pt, y=rival_y, phi=rival_phi)
    return _RawJets(
        event, jets, members + np.repeat(inputs.starts[event], sizes), sizes, rival_lists
    )


def _read_history(history: Any, min_pt: float) -> tuple[Any, ...]:
    """Return the jets, their sizes, their members' places in the event, and the rivals."""
    counts, jets = _jets_above(history, min_pt)
    bounds, members, *_ = history.to_numpy_with_constituents(min_pt)
    sizes = np.diff(bounds[: counts.sum() + 1]).astype(np.int64)
    return counts, jets, sizes, members[: sizes.sum()], *_jets_above(history, _RIVAL_SHARE * min_pt)


def _jets_above(history: Any, min_pt: float) -> tuple[Indices, Floats]:
    """Return each event's number of jets, and their px, py, pz and E."""
    *momenta, offsets = history.to_numpy(min_pt)
    return np.diff(offsets[:-1]), floats([each[: offsets[-1]] for each in momenta])


def _axes(momenta: Floats) -> tuple[Floats, Floats, Floats]:
    """Return pT, rapidity and azimuth."""
    px, py, pz, energy = momenta
    with np.errstate(divide="ignore", invalid="ignore"):
        return np.sqrt(px**2 + py**2), np.arctanh(pz / energy), np.arctan2(py, px)


def _areas(raw: _RawJets, inputs: Ragged, definition: JetDefinition) -> Floats:
    _, y, phi = _axes(raw.momenta)
    jets = np.arange(len(raw.event))
    if definition.algorithm == "anti-kt":
        sites, extent = raw.rivals, definition.radius
        site_y, weight = sites["y"], sites["pt"] ** -2
        # FastJet lists the jets in the same order at any threshold.
        owner = np.full(len(weight), -1.0)
        owner[np.isin(sites["pt"], _axes(raw.momenta)[0])] = jets
    else:
        sites, extent = inputs, 3 * definition.radius
        site_y, weight = sites["eta"], np.ones(len(sites["pt"]))
        owner = np.full(len(weight), -1.0)
        owner[raw.members] = np.repeat(jets, raw.sizes)
    lists = sites.starts[raw.event], sites.counts[raw.event]
    return area_vectors(
        *lists, site_y, sites["phi"], weight, owner, y, phi, definition.radius, extent
    )


def _subtract(raw: _RawJets, areas: Floats, density: Density) -> Floats:
    """Return pT, eta, phi and mass. As in Delphes, a negative square gives a negative mass."""
    raw_pt, _, raw_phi = _axes(raw.momenta)
    raw_eta = np.arcsinh(raw.momenta[2] / raw_pt)
    rho = density.at(raw.event, raw_eta)
    with np.errstate(divide="ignore", invalid="ignore"):
        px, py, pz, energy = raw.momenta - rho * areas
        pt = np.hypot(px, py)
        square = energy**2 - pz**2 - pt**2
        mass = np.sign(square) * np.sqrt(np.abs(square))
        subtracted = np.array([pt, np.arcsinh(pz / pt), np.arctan2(py, px), mass])
    subtracted[0, rho * np.hypot(areas[0], areas[1]) >= raw_pt] = 0
    unknown = [np.full(len(rho), np.nan), raw_eta, raw_phi, np.zeros(len(rho))]
    return np.where(np.isfinite(rho), subtracted, unknown)
