"""Objects seeded by a hard track that no jet is near, since a muon leaves no jet of towers."""

import numpy as np

from ..core.typing import Floats, Indices
from .arrays import JetDefinition, Ragged
from .clustering import FoundJets
from .fields import DIRECTION
from .geometry import count_near, near

# With more than this, a track belongs to a jet that merely fell short of the threshold.
_MAX_CALORIMETER_SHARE = 0.7


def _seeds(tracks: Ragged, jets: Ragged, definition: JetDefinition) -> tuple[Indices, Indices]:
    """Return the events and places of the hardest tracks in their cones that pass the cuts."""
    pt, eta, phi = tracks["pt"], tracks["eta"], tracks["phi"]
    places = np.flatnonzero((pt > definition.min_pt) & (np.abs(eta) < definition.max_eta))
    events = tracks.owners()[places]
    cone = eta[places], phi[places]
    alone = count_near(jets.select(events), *cone, definition.radius) == 0
    rivals = near(tracks.select(events), *cone, definition.radius)
    alone[rivals.owners()[rivals["pt"] > np.repeat(pt[places], rivals.counts)]] = False
    return events[alone], places[alone]


def _candidates(
    jets: FoundJets, deposits: Ragged, tracks: Ragged, definition: JetDefinition
) -> FoundJets:
    counts = np.bincount(jets.event, minlength=len(tracks))
    by_event = Ragged.from_counts(counts, pt=jets.pt, eta=jets.eta, phi=jets.phi)
    events, places = _seeds(tracks, by_event, definition)
    pt, eta, phi = (tracks[name][places] for name in DIRECTION)
    parts = near(deposits.select(events), eta, phi, definition.radius)
    # In one order, so that sums round alike in a skim and in its source.
    order = np.lexsort((parts["phi"], parts["eta"], parts["pt"], parts.owners()))
    parts = Ragged.from_counts(parts.counts, **{k: v[order] for k, v in parts.columns.items()})
    return FoundJets(events, pt, eta, phi, np.zeros(len(pt)), parts)


def seeded_jets(
    jets: FoundJets, deposits: Ragged, tracks: Ragged, definition: JetDefinition
) -> FoundJets:
    """Return an object for each seed that left little in the calorimeter.

    Its momentum is the track's, and its constituents are the deposits around that.
    """
    found = _candidates(jets, deposits, tracks, definition)
    parts = found.constituents
    deposited = np.bincount(parts.owners(), parts["pt"], len(parts))
    return found.select(~(deposited >= _MAX_CALORIMETER_SHARE * found.pt))


def loose_deposits(
    jets: FoundJets, deposits: Ragged, tracks: Ragged, definition: JetDefinition
) -> Ragged:
    """Return, by event, the deposits outside the ``jets`` that :func:`seeded_jets` looks at."""
    seeded, names = _candidates(jets, deposits, tracks, definition), list(deposits.columns)

    def rows(found: FoundJets) -> Floats:
        parts = found.constituents.packed()
        return np.column_stack([found.event[parts.owners()], *(parts[name] for name in names)])

    known = rows(jets.select(np.isin(jets.event, seeded.event)))
    distinct, first = np.unique(np.concatenate([known, rows(seeded)]), axis=0, return_index=True)
    events, *columns = distinct[first >= len(known)].T
    counts = np.bincount(events.astype(np.int64), minlength=len(tracks))
    return Ragged.from_counts(counts, **dict(zip(names, columns, strict=True)))
