"""Objects seeded by a hard track that no jet is near, since a muon leaves no jet of towers."""

import numpy as np

from anomaly.arrays import Indices
from anomaly.clustering import FoundJets
from anomaly.jets import JetDefinition, Ragged
from anomaly.kernels.content import count_in_cone, in_cone

from .branches import Branches
from .collections import read_deposits
from .model import Layout

# With more than this, a track belongs to a jet that merely fell short of the threshold.
_MAX_CALORIMETER_SHARE = 0.7


def _seeds(tracks: Ragged, jets: Ragged, definition: JetDefinition) -> tuple[Indices, Indices]:
    """Return the events and places of the hardest tracks in their cones that pass the cuts."""
    pt, eta, phi = tracks["pt"], tracks["eta"], tracks["phi"]
    places = np.flatnonzero((pt > definition.min_pt) & (np.abs(eta) < definition.max_eta))
    events = tracks.owners()[places]
    cone = eta[places], phi[places]
    alone = count_in_cone(*jets.select(events).directions(), *cone, 0.0, definition.radius) == 0
    rivals = tracks.select(events).packed()
    near = in_cone(*rivals.directions(), *cone, definition.radius)
    alone[rivals.owners()[near & (rivals["pt"] > np.repeat(pt[places], rivals.counts))]] = False
    return events[alone], places[alone]


def _candidates(
    branches: Branches, layout: Layout, definition: JetDefinition, tracks: Ragged, jets: Ragged
) -> FoundJets:
    """Return an object for each seed: its momentum is the track's, its constituents those near."""
    events, places = _seeds(tracks, jets, definition)
    pt, eta, phi = (tracks[name][places] for name in ("pt", "eta", "phi"))
    deposits = read_deposits(branches, layout).select(events).packed()
    near = deposits.packed(in_cone(*deposits.directions(), eta, phi, definition.radius))
    return FoundJets(events, pt, eta, phi, np.zeros(len(pt)), near)


def with_seeded(
    jets: FoundJets, branches: Branches, layout: Layout, definition: JetDefinition, tracks: Ragged
) -> FoundJets:
    """Append the seeded objects that left little in the calorimeter."""
    counts = np.bincount(jets.event, minlength=len(tracks))
    by_event = Ragged.from_counts(counts, pt=jets.pt, eta=jets.eta, phi=jets.phi)
    found = _candidates(branches, layout, definition, tracks, by_event)
    parts = found.constituents
    deposited = np.bincount(parts.owners(), parts["pt"], len(parts))
    found = found.select(~(deposited >= _MAX_CALORIMETER_SHARE * found.pt))
    pt, eta, phi, mass = map(np.concatenate, zip(jets[1:5], found[1:5], strict=True))
    constituents = Ragged.stack([jets.constituents, found.constituents])
    return FoundJets(np.concatenate([jets.event, found.event]), pt, eta, phi, mass, constituents)


def loose_deposits(
    branches: Branches,
    layout: Layout,
    definition: JetDefinition,
    tracks: Ragged,
    jets: Ragged,
    stored: Ragged,
) -> Ragged:
    """Return, by event, the deposits that seeded objects need beyond the ``stored`` ones."""
    seeded = _candidates(branches, layout, definition, tracks, jets)
    parts, names = seeded.constituents, list(seeded.constituents.columns)
    needed, known = (
        np.column_stack([events, *(lists[name] for name in names)])
        for lists, events in [(parts, seeded.event[parts.owners()]), (stored, stored.owners())]
    )
    known = known[np.isin(known[:, 0], seeded.event)]
    rows, first = np.unique(np.concatenate([known, needed]), axis=0, return_index=True)
    events, *columns = rows[first >= len(known)].T
    counts = np.bincount(events.astype(np.int64), minlength=len(tracks))
    return Ragged.from_counts(counts, **dict(zip(names, columns, strict=True)))
