"""A chunk's jets: the file's own, or clustered from its deposits."""

import numpy as np

from anomaly.core.typing import Floats, Mask
from anomaly.jets.arrays import JetDefinition, Ragged, floats
from anomaly.jets.clustering import FoundJets, find_jets
from anomaly.jets.pileup import Density
from anomaly.jets.track_seeded import seeded_jets
from anomaly.kernels.file_links import group_by_jet, widened

from ..errors import FileError
from .branches import Branches
from .particles import deposit_columns, indices, read_density, read_deposits, single
from .schema import GivenJets, Layout


def read_jets(
    branches: Branches, layout: Layout, definition: JetDefinition, tracks: Ragged
) -> tuple[FoundJets, Mask, Floats]:
    """Return the jets that pass the cuts, hardest first in each event.

    Also return which of them a track seeded, and each event's rho.
    """
    density = read_density(branches, layout)
    if layout.jets:
        jets = _given_jets(branches, layout, layout.jets, definition)
    else:
        deposits = read_deposits(branches, layout)
        density = density or Density.grid_median(deposits)
        found = find_jets(deposits, density, definition)
        jets = found.select(definition.accepts(found.pt, found.eta))

    clustered = len(jets.event)
    if definition.track_seeds:
        jets = jets.followed_by(
            seeded_jets(jets, read_deposits(branches, layout), tracks, definition)
        )
    seeded = np.arange(len(jets.event)) >= clustered

    # A jet of unknown pT may be the hardest, so no other takes its place as the leading one.
    hardness = np.nan_to_num(jets.pt, nan=np.inf)
    if seeded.any() or ((hardness[1:] > hardness[:-1]) & (np.diff(jets.event) == 0)).any():
        order = np.lexsort((-hardness, jets.event))
        jets, seeded = jets.select(order), seeded[order]
    rho = density.central() if density else np.full(branches.events, np.nan)
    return jets, seeded, floats(single(rho))


def _given_jets(
    branches: Branches, layout: Layout, given: GivenJets, definition: JetDefinition
) -> FoundJets:
    counts = branches.counts(given.pt)
    pt, eta, phi = (
        floats(single(branches.flat(name, like=given.pt)))
        for name in (given.pt, given.eta, given.phi)
    )
    mass = np.zeros(len(pt))
    if given.mass and given.mass in branches:
        mass = floats(single(branches.flat(given.mass, like=given.pt)))
    accepted = np.flatnonzero(definition.accepts(pt, eta))
    slots = np.full(len(pt), -1)
    slots[accepted] = np.arange(len(accepted))

    (source,) = layout.deposits
    link_counts = branches.counts(given.link_jet)
    link_jet = indices(branches.flat(given.link_jet, None if given.link_deposit else source.pt))
    if given.link_deposit:
        targets = indices(branches.flat(given.link_deposit, like=given.link_jet))
        available = branches.counts(source.pt)
        if (targets >= np.repeat(available, link_counts)).any():
            raise FileError(_broken(given.link_deposit, source.pt))
        # A negative index is a link to a candidate that the producer dropped.
        link_jet = np.where(targets < 0, -1, link_jet)
    members, sizes, broken = group_by_jet(link_counts, link_jet, counts, slots, len(accepted))
    if broken >= 0:
        raise FileError(_broken(given.link_jet, given.pt))
    if given.link_deposit:
        members = (targets + np.repeat(np.cumsum(available) - available, link_counts))[members]

    columns = {
        key: widened(each, members) for key, each in deposit_columns(branches, source).items()
    }
    event = np.repeat(np.arange(len(counts)), counts)
    pt, eta, phi, mass = (column[accepted] for column in (pt, eta, phi, mass))
    return FoundJets(event[accepted], pt, eta, phi, mass, Ragged.from_counts(sizes, **columns))


def _broken(link: str, collection: str) -> str:
    return (
        f"{link} points past the end of {collection}, as after a skim that dropped entries "
        "without renumbering the links. Make the file again from its source."
    )
