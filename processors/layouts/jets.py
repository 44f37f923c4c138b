"""A chunk's jets: the file's own, or clustered from its deposits."""

from functools import cache, partial
from typing import NamedTuple

import numpy as np

from anomaly.core.typing import Floats, Indices, Mask
from anomaly.jets.arrays import JetDefinition, Ragged, floats
from anomaly.jets.clustering import FoundJets, find_jets
from anomaly.jets.pileup import Density
from anomaly.jets.track_seeded import seeded_jets
from anomaly.kernels.file_links import group_by_jet, widened

from ..errors import FileError
from .branches import Branches
from .particles import deposit_columns, indices, read_density, read_deposits, single
from .schema import GivenJets, Layout


class LayoutJets(NamedTuple):
    """The jets that pass the cuts, hardest first in each event, and each event's ``rho``.

    ``file_index`` is a jet's place in its event's list in the file, or -1 if it was made here.
    A track made those that are ``seeded``; the file lacks constituents of the ``incomplete``.
    """

    found: FoundJets
    file_index: Indices
    seeded: Mask
    incomplete: Mask
    rho: Floats


def read_layout_jets(
    branches: Branches, layout: Layout, definition: JetDefinition, tracks: Ragged
) -> LayoutJets:
    """Take the file's jets or cluster its deposits, and add the objects that tracks seed."""
    density, deposits = (
        read_density(branches, layout),
        cache(partial(read_deposits, branches, layout)),
    )
    if layout.jets:
        jets, index, incomplete = _given_jets(branches, layout, layout.jets, definition)
    else:
        density = density or Density.grid_median(deposits())
        found = find_jets(deposits(), density, definition)
        jets = found.select(definition.accepts(found.pt, found.eta))
        index, incomplete = np.full(len(jets.pt), -1), np.zeros(len(jets.pt), bool)

    unseeded = len(jets.pt)
    if definition.track_seeds:
        jets = jets.followed_by(seeded_jets(jets, deposits(), tracks, definition))
        added = 0, len(jets.pt) - unseeded
        index, incomplete = np.pad(index, added, constant_values=-1), np.pad(incomplete, added)
    seeded = np.arange(len(jets.pt)) >= unseeded

    # A jet of unknown pT may be the hardest, so no other takes its place as the leading one.
    hardness = np.where(np.isnan(jets.pt), np.inf, jets.pt)
    if seeded.any() or ((hardness[1:] > hardness[:-1]) & (np.diff(jets.event) == 0)).any():
        order = np.lexsort((-hardness, jets.event))
        jets = jets.select(order)
        index, seeded, incomplete = index[order], seeded[order], incomplete[order]
    rho = density.central() if density else np.full(branches.events, np.nan)
    return LayoutJets(jets, index, seeded, incomplete, floats(single(rho)))


def _given_jets(
    branches: Branches, layout: Layout, given: GivenJets, definition: JetDefinition
) -> tuple[FoundJets, Indices, Mask]:
    """Return the jets, their places in the file, and which of them lack constituents."""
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
    constituents = Ragged.from_counts(sizes, **columns)
    if not constituents["pt"].all():
        constituents = constituents.packed(constituents["pt"] != 0)
    incomplete = np.zeros(len(accepted), bool)
    if given.n_constituents and given.n_constituents in branches:
        incomplete = sizes < branches.flat(given.n_constituents, like=given.pt)[accepted]

    event = np.repeat(np.arange(len(counts)), counts)[accepted]
    index = accepted - (np.cumsum(counts) - counts)[event]
    pt, eta, phi, mass = (column[accepted] for column in (pt, eta, phi, mass))
    return FoundJets(event, pt, eta, phi, mass, constituents), index, incomplete


def _broken(link: str, collection: str) -> str:
    return (
        f"{link} points past the end of {collection}, as after a skim that dropped entries "
        "without renumbering the links. Make the file again from its source."
    )
