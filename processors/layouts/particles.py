"""Deposits, tracks, truth and pile-up density, read as a layout describes them."""

from collections.abc import Collection
from typing import Any

import numpy as np
from numpy.typing import NDArray

from anomaly.core.typing import Columns, Indices, Mask
from anomaly.jets.arrays import Ragged, floats
from anomaly.jets.fields import CONSTITUENT_FIELDS
from anomaly.jets.pileup import Density
from anomaly.kernels.file_links import hard_particles
from anomaly.variables import OptionalInput

from ..errors import FileError
from .branches import Branches
from .schema import Cut, Deposits, Event, Layout, Source

# Forward electromagnetic deposits, electrons, muons and photons.
_NOT_HADRONIC = (2, 11, 13, 22)


def single(values: NDArray[Any]) -> NDArray[np.float32]:
    """Round as a skim does, so that it evaluates exactly as its source."""
    with np.errstate(over="ignore"):
        return np.require(values, np.float32, ["C", "W", "E"])


def indices(values: NDArray[Any]) -> Indices:
    """Convert to the integer array type that the kernels are compiled for."""
    return np.require(values, np.int64, ["C", "W", "E"])


def _directions(branches: Branches, source: Source) -> Columns:
    names = {"pt": source.pt, "eta": source.eta, "phi": source.phi} | source.extra
    return {key: single(branches.flat(name, like=source.pt)) for key, name in names.items()}


def _kept(counts: Indices, columns: Columns, keep: Mask) -> tuple[Indices, Columns]:
    if keep.all():
        return counts, columns
    kept = np.flatnonzero(keep)
    kept_counts = np.diff(np.searchsorted(kept, np.cumsum(counts)), prepend=0)
    return kept_counts, {key: each[kept] for key, each in columns.items()}


def _lists(counts: Indices, columns: Columns, keep: Mask) -> Ragged:
    counts, columns = _kept(counts, columns, keep)
    return Ragged.from_counts(counts, **columns)


def _moving(branches: Branches, source: Source) -> Mask:
    """Mark the particles that have a momentum. Delphes gives the others an eta of 999.9."""
    return np.asarray(branches.flat(source.pt) != 0)


def _passing(branches: Branches, source: Source, event: Event) -> Mask:
    keep = np.ones(len(branches.flat(source.pt)), bool)
    for cut in source.cuts(branches):
        values = branches.flat(cut.branch, like=source.pt)
        if cut.above is not None:
            keep &= values > cut.above
        if cut.below is not None:
            keep &= values < cut.below
        if cut.bits is not None:
            keep &= indices(values) & cut.bits == cut.bits
        if cut.near_vertex is not None:
            keep &= _near_vertex(branches, source, cut, event)
    return keep


def _near_vertex(branches: Branches, source: Source, cut: Cut, event: Event) -> Mask:
    """Mark tracks near the hard vertex in z; without pile-up, displaced ones stay too."""
    z, counts = branches.flat(cut.branch), branches.counts(cut.branch)
    owners = np.repeat(np.arange(len(counts)), counts)
    vertex, tolerance = np.full(len(counts), np.nan), np.full(len(counts), cut.near_vertex)
    if branches.first_present(event.rho):
        # The hardest track stands in for a vertex that was not written, and may be off itself.
        softest_first = np.lexsort((branches.flat(source.pt), owners))
        vertex[counts > 0] = z[softest_first[np.cumsum(counts)[counts > 0] - 1]]
        tolerance *= 2
    if event.vertex_z and event.vertex_index and branches.has(event.vertex_z, event.vertex_index):
        # The hard vertex has index 0, but is often not the first.
        is_hard = branches.flat(event.vertex_index, like=event.vertex_z) == 0
        found = np.repeat(np.arange(len(counts)), branches.counts(event.vertex_z))[is_hard]
        vertex[found], tolerance[found] = branches.flat(event.vertex_z)[is_hard], cut.near_vertex
    return np.asarray(~(np.abs(z - vertex[owners]) > tolerance[owners]))


def deposit_columns(branches: Branches, source: Deposits) -> Columns:
    """Return pt, eta, phi and hadFraction of every deposit, before any cut."""
    stored = source.had_fraction
    if source.em and source.had:
        em, had = (floats(branches.flat(name, like=source.pt)) for name in (source.em, source.had))
        with np.errstate(invalid="ignore", divide="ignore"):
            fraction = np.where(em + had == 0, 0, had / (em + had))
    elif source.pdg_id:
        hadronic = ~np.isin(np.abs(branches.flat(source.pdg_id, like=source.pt)), _NOT_HADRONIC)
        fraction = hadronic.astype(np.float32)
        if isinstance(stored, str) and stored in branches:
            stated = branches.flat(stored, like=source.pt)
            # It is also 0 where it was not measured.
            measured = stated > 0
            if source.had_measured and source.had_measured in branches:
                measured |= branches.flat(source.had_measured, like=source.pt) > 0
            fraction = np.where(hadronic & measured, stated, fraction)
    elif isinstance(stored, str):
        fraction = branches.flat(stored, like=source.pt)
    else:
        fraction = np.full(len(branches.flat(source.pt)), stored)
    return _directions(branches, source) | {"hadFraction": single(fraction)}


def read_deposits(branches: Branches, layout: Layout) -> Ragged:
    """Return each event's deposits that are to be clustered.

    They may be in single precision until they are packed, since few of them end in a jet.
    """
    parts = []
    for source in layout.deposits:
        keep = _passing(branches, source, layout.event)
        if source.charge:
            keep |= branches.flat(source.charge, like=source.pt) == 0
        keep &= _moving(branches, source)
        if source.em and source.had:
            # Delphes lists some muons as towers, with no energy in either calorimeter.
            keep &= branches.flat(source.em) + branches.flat(source.had) != 0
        counts, columns = _kept(branches.counts(source.pt), deposit_columns(branches, source), keep)
        parts.append(Ragged(np.cumsum(counts) - counts, counts, columns))
    return parts[0] if len(parts) == 1 else Ragged.join(parts, CONSTITUENT_FIELDS)


def read_tracks(branches: Branches, layout: Layout, extras: Collection[OptionalInput]) -> Ragged:
    """Return each event's tracks from the primary vertex, with the optional inputs ``extras``."""
    source = layout.track_source(branches)
    columns = _directions(branches, source)
    keep = _passing(branches, source, layout.event) & _moving(branches, source)
    if source.charge and source.charge in source.needs:
        keep &= branches.flat(source.charge, like=source.pt) != 0
    if source.charge and "track charges" in extras:
        columns["charge"] = branches.flat(source.charge, like=source.pt)
    if source.dxy and source.dxy_error and "impact parameters" in extras:
        dxy, error = (branches.flat(n, like=source.pt) for n in (source.dxy, source.dxy_error))
        # With no error, Delphes has not smeared the value: it is truth, not a measurement.
        known = error > 0
        if source.unknown_dxy is not None:
            known &= dxy != source.unknown_dxy
        for name, values in [("dxy", dxy), ("dxyErr", error)]:
            values = values if source.centimetres == 1 else values * source.centimetres
            columns[name] = single(values if known.all() else np.where(known, values, np.nan))
    return _lists(branches.counts(source.pt), columns, keep)


def read_truth(branches: Branches, layout: Layout) -> Ragged | None:
    """Return each event's hard particles, if the file holds truth."""
    source = layout.truth
    if not source or not source.usable(branches):
        return None
    counts, keep = branches.counts(source.pt), _passing(branches, source, layout.event)
    columns = _directions(branches, source)
    columns["pdgId"] = indices(branches.flat(source.pdg_id, like=source.pt))
    if source.status and source.mother:
        ancestry = (
            indices(branches.flat(n, like=source.pt)) for n in (source.status, source.mother)
        )
        keep &= hard_particles(counts, floats(columns["pt"]), columns["pdgId"], *ancestry)
    return _lists(counts, columns, keep)


def read_leptons(branches: Branches, layout: Layout) -> dict[str, Ragged]:
    """Return those of the ``Electron`` and ``Muon`` collections that the file has."""
    found = {}
    for name, source in [("Electron", layout.electrons), ("Muon", layout.muons)]:
        if source and source.usable(branches):
            charge = branches.flat(source.charge, like=source.pt)
            columns = _directions(branches, source) | {"charge": charge}
            keep = _passing(branches, source, layout.event)
            found[name] = _lists(branches.counts(source.pt), columns, keep)
    return found


def read_density(branches: Branches, layout: Layout) -> Density | None:
    """Return the file's rho, if it has one."""
    event = layout.event
    name = branches.first_present(event.rho)
    if name is None:
        return None
    if f"{event.rho_edges}_2" in branches:
        raise FileError("DelphesSchema mixes up the events' ranges of Rho. Use BaseSchema.")
    if event.rho_edges and event.rho_edges in branches:
        low, high = branches.flat(event.rho_edges, like=name).reshape(-1, 2).T
        rho = single(branches.flat(name))
        return Density(
            _signed(Ragged.from_counts(branches.counts(name), rho=rho, low=low, high=high))
        )
    if event.rho_edges and len(branches.flat(name)) > branches.events:
        raise FileError(
            f"it has several {name} an event, but no {event.rho_edges}. Write that too."
        )
    return Density.uniform(floats(single(branches.scalar(name, np.nan))))


def _signed(ranges: Ragged) -> Ragged:
    """Mirror the ranges of an event that has none below 0: Delphes 3.1 gives them in |eta|."""
    owners = ranges.owners()
    has_negative = np.bincount(owners, ranges["low"] < 0, len(ranges)) > 0
    if has_negative.all():
        return ranges
    mirrored = ranges.packed(~has_negative[owners])
    mirrored.columns.update(low=-mirrored["high"], high=-mirrored["low"])
    return Ragged.join([mirrored, ranges], list(ranges.columns))
