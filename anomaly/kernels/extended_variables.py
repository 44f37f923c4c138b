"""The extended variables of many jets, from one pass over their constituents and tracks."""

from typing import NamedTuple

import numpy as np

from ..core.typing import Floats, Indices
from .jet_frame import Leaders, Points, find_leaders
from .jit import inline, kernel
from .simd import LANES, Lanes, Table, full, load, maximum, new_table, store, to_float32, where
from .simd_geometry import wrap
from .subdetector_shapes import Matches, Shapes, matches, shapes
from .tracks import MIN_TRACK_PT, Charges, Impacts, TrackProngs, charges, impacts, track_prongs

#: The calorimeter's prong is a tower of 0.087 with its neighbours.
CALO_PRONG, TRACK_PRONG, FLOW_PRONG = 0.13, 0.08, 0.1


class _Systems(NamedTuple):
    calo: Points
    ecal: Points
    hcal: Points
    track: Points
    flow: Points


NAMES = (
    *(f"{system}_{shape}" for system in _Systems._fields for shape in Shapes._fields),
    *TrackProngs._fields,
    *Matches._fields,
    *Charges._fields,
    *Impacts._fields,
)
_TRACK_SYSTEM = _Systems._fields.index("track")


class Constituents(NamedTuple):
    """Each jet's constituents."""

    starts: Indices
    counts: Indices
    pt: Floats
    eta: Floats
    phi: Floats
    had_fraction: Floats


class Tracks(NamedTuple):
    """Tracks in and around each jet. ``sip`` is ln(1 + the significance of dxy)."""

    starts: Indices
    counts: Indices
    pt: Floats
    eta: Floats
    phi: Floats
    charge: Floats
    sip: Floats


class Axes(NamedTuple):
    """The jets themselves, and the radius within which tracks are theirs."""

    pt: Floats
    eta: Floats
    phi: Floats
    track_radius: float


class _Batch(NamedTuple):
    """Tables with the constituents' rows, and then the tracks'.

    ``flow`` holds the former's ECAL part and the latter's pT.
    """

    x: Table
    y: Table
    calo: Table
    hcal: Table
    flow: Table
    charge: Table
    sip: Table


class _Output(NamedTuple):
    """A table with a row for each variable and batch, and the batch that is being written."""

    table: Table
    batches: int
    batch: int


def extended_variables(
    parts: Constituents, tracks: Tracks, axes: Axes, *, of_constituents: bool, or_track: bool
) -> Floats:
    """Return the :data:`NAMES` of each jet, as ``(variables, jets)``.

    Fractions are of the jet's pT, or else ``of_constituents``' scalar sum. With ``or_track``,
    the hardest track's pT replaces that sum where it is larger. The results are rounded to single
    precision, as the BDTs take them: writing so wide a table is much of the cost.
    """
    jets = len(axes.pt)
    batches = -(-jets // LANES)
    # Allocated by numpy, which asks for huge pages.
    out = new_table(len(NAMES) * batches, np.float32)
    if jets:
        _measure(parts, tracks, axes, of_constituents, or_track, out)
    return out.reshape(len(NAMES), batches * LANES)[:, :jets]


@inline
def _clear(table: Table, start: int, stop: int) -> None:
    for row in range(start, stop):
        store(table, row, full(0.0))


@inline
def _longest(counts: Indices, first: int, stop: int) -> int:
    most = 0
    for jet in range(first, stop):
        most = max(most, counts[jet])
    return most


@inline
def _load_constituents(parts: Constituents, axes: Axes, first: int, stop: int, into: _Batch) -> int:
    """Copy some jets' pT and hadronic fractions, from row 1 on. Return the first free row."""
    end = 1 + _longest(parts.counts, first, stop)
    for table in (into.x, into.y, into.calo, into.hcal):
        _clear(table, 1, end)
    for jet in range(first, stop):
        eta, phi, start = axes.eta[jet], axes.phi[jet], parts.starts[jet]
        for number in range(parts.counts[jet]):
            index, at = np.uint64(start + number), (np.uint64(1 + number), np.uint64(jet - first))
            into.x[at], into.y[at] = parts.eta[index] - eta, wrap(parts.phi[index] - phi)
            into.calo[at], into.hcal[at] = parts.pt[index], parts.had_fraction[index]
    return end


@inline
def _load_tracks(
    tracks: Tracks, axes: Axes, first: int, stop: int, into: _Batch, start: int
) -> int:
    """Copy the tracks in some jets' cones, from the row ``start`` on. Return the first free row."""
    for table in (into.x, into.y, into.flow, into.charge, into.sip):
        _clear(table, start, start + _longest(tracks.counts, first, stop))
    end = start
    for jet in range(first, stop):
        eta, phi, row, lane = axes.eta[jet], axes.phi[jet], start, np.uint64(jet - first)
        for number in range(tracks.counts[jet]):
            index, at = np.uint64(tracks.starts[jet] + number), (np.uint64(row), lane)
            pt, x, y = tracks.pt[index], tracks.eta[index] - eta, wrap(tracks.phi[index] - phi)
            into.flow[at], into.x[at], into.y[at] = pt, x, y
            into.charge[at], into.sip[at] = tracks.charge[index], tracks.sip[index]
            # The next track overwrites one that fails, which costs less than a branch.
            row += (pt > MIN_TRACK_PT) & (x * x + y * y < axes.track_radius**2)
        for table in (into.x, into.y, into.flow, into.charge, into.sip):
            table[row, lane] = 0.0
        end = max(end, row)
    return end


@inline
def _constituents_pt(systems: _Systems, or_track: bool) -> Lanes:
    calo, tracks, pt = systems.calo, systems.track, full(0.0)
    for row in range(calo.start, calo.stop):
        pt += load(calo.z, row)
    if or_track:
        for row in range(tracks.start, tracks.stop):
            pt = maximum(load(tracks.z, row), pt)
    return pt


@inline
def _to_fractions(systems: _Systems, pt: Lanes) -> None:
    """Turn the values that were loaded into each system's fractions of ``pt``."""
    calo, ecal, hcal, tracks, _ = systems
    scale = 1.0 / pt
    for row in range(calo.start, calo.stop):
        z, hadronic = load(calo.z, row) * scale, load(hcal.z, row)
        store(calo.z, row, z)
        store(hcal.z, row, z * hadronic)
        store(ecal.z, row, z * (1.0 - hadronic))
    for row in range(tracks.start, tracks.stop):
        store(tracks.z, row, load(tracks.z, row) / pt)


@inline
def _write(out: _Output, first: int, values: tuple[Lanes, ...]) -> int:
    """Store some variables, from the ``first`` on. Return the next one's number."""
    for variable in range(len(values)):
        store(out.table, (first + variable) * out.batches + out.batch, to_float32(values[variable]))
    return first + len(values)


@inline
def _write_all(out: _Output, batch: _Batch, systems: _Systems, pt: Lanes, count: Lanes) -> None:
    none, written = full(0.0), 0
    deposit = track = Leaders(none, none, none, none, none)
    for number, points in enumerate(systems):
        leaders = find_leaders(points)
        written = _write(out, written, shapes(points, leaders, pt))
        deposit = leaders if number == 0 else deposit
        track = leaders if number == _TRACK_SYSTEM else track
    tracks = systems.track
    written = _write(out, written, track_prongs(tracks, track, pt))
    written = _write(out, written, matches(systems.calo, batch.hcal, deposit, tracks, track, count))
    written = _write(out, written, charges(tracks, batch.charge, track, pt))
    _write(out, written, impacts(tracks, batch.sip, track))


@kernel
def _measure(
    parts: Constituents,
    tracks: Tracks,
    axes: Axes,
    of_constituents: bool,
    or_track: bool,
    out: Table,
) -> None:
    jets = len(axes.pt)
    rows = _longest(parts.counts, 0, jets) + _longest(tracks.counts, 0, jets) + 2
    room = new_table(7 * rows, np.float64).reshape(7, rows, LANES)
    batch = _Batch(room[0], room[1], room[2], room[3], room[4], room[5], room[6])
    for table in batch:
        _clear(table, 0, 1)
    jet_pt, counts = np.zeros((1, LANES)), np.zeros((1, LANES))
    for first in range(0, jets, LANES):
        stop = min(first + LANES, jets)
        for jet in range(first, stop):
            jet_pt[0, jet - first], counts[0, jet - first] = axes.pt[jet], parts.counts[jet]
        middle = _load_constituents(parts, axes, first, stop, batch)
        end = _load_tracks(tracks, axes, first, stop, batch, middle)
        x, y = batch.x, batch.y
        systems = _Systems(
            calo=Points(batch.calo, x, y, 1, middle, CALO_PRONG),
            ecal=Points(batch.flow, x, y, 1, middle, CALO_PRONG),
            hcal=Points(batch.hcal, x, y, 1, middle, CALO_PRONG),
            track=Points(batch.flow, x, y, middle, end, TRACK_PRONG),
            flow=Points(batch.flow, x, y, 1, end, FLOW_PRONG),
        )
        pt = _constituents_pt(systems, or_track) if of_constituents else load(jet_pt, 0)
        pt = where(pt > 0.0, pt, np.nan)
        _to_fractions(systems, pt)
        output = _Output(out, len(out) // len(NAMES), first // LANES)
        _write_all(output, batch, systems, pt, load(counts, 0))
