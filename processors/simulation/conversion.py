"""From a Delphes file to the native layout, with what Delphes leaves out and the event filter."""

import warnings
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import uproot
from coffea.nanoevents import BaseSchema, NanoEventsFactory

from anomaly.core.typing import Columns, Floats, Mask
from anomaly.jets.arrays import JetDefinition, Ragged, floats
from anomaly.kernels.cones import count_in_cone

from ..inputs.branch_names import canonical
from ..layouts.detect import load_layout
from ..reading.chunk import Chunk, Reader
from ..reading.native_writer import native_file
from ..stages.base import count
from ..stages.summary import Summary
from .samples import CARDS, Filter

_CONVERSION_CHANCE, _TRACKER_ETA = 0.2, 2.5
# In mm. Delphes would track a particle that is born with no layers left to cross.
_PROMPT_RADIUS, _TRACKING_RADIUS = 10.0, 600.0
# The resolution of dxy in cm: a constant term, and one from scattering at 1 GeV.
_DXY_CONSTANT, _DXY_SCATTERING = 15e-4, 70e-4
_MATCH_RADIUS = 0.4
_NEUTRINOS = (12, 14, 16)


def convert(path: Path, seed: int, kept_by: Filter, source: dict[str, Any]) -> Summary:
    """Cluster a batch's events, and return those that pass the filter as a native file."""
    layout = load_layout(CARDS / "layout.toml")
    with uproot.open(path) as file, warnings.catch_warnings():
        warnings.simplefilter("ignore")
        present = {canonical(key) for key in file["Delphes"].keys()}  # noqa: SIM118
        used = layout.used(present, truth=True, track_extras=True)
        events = NanoEventsFactory.from_root(
            file,
            treepath="Delphes",
            schemaclass=BaseSchema,
            iteritems_options={"filter_name": lambda name: canonical(name) in used},
        ).events()
        definition = JetDefinition(track_seeds=kept_by.track_seeds)
        chunk = Reader(layout).read(events, definition, track_extras=True)
        truth = chunk.truth()
        assert truth is not None
        chunk = chunk.keeping(_passes(chunk, truth, kept_by))
        ids: Columns = {
            "run": np.ones(len(events), np.uint32),
            "luminosityBlock": np.full(len(events), seed, np.uint32),
            "event": np.arange(1, len(events) + 1, dtype=np.uint64),
        }
        measured = _measured_tracks(chunk.tracks, truth, np.random.default_rng(seed))
        hard = replace(truth, columns={k: truth[k] for k in ("pt", "eta", "phi", "pdgId")})
        data = native_file(chunk, ids, measured, hard, source)
    return Summary(count(chunk, None), file=data)


def _birth_radius(particles: Ragged) -> Floats:
    return np.hypot(particles["x"], particles["y"])


def _passes(chunk: Chunk, truth: Ragged, kept_by: Filter) -> Mask:
    if kept_by.prongs is None:
        return np.ones(len(chunk.weight), bool)
    code = np.abs(truth["pdgId"])
    visible = ((code <= 22) & ~np.isin(code, (6, *_NEUTRINOS))) | ((code > 100) & (code < 10_000))
    counted = np.isin(code, kept_by.of) if kept_by.of else visible
    counted &= _birth_radius(truth) >= kept_by.born_beyond

    starts, counts, pt, eta, phi = truth.select(chunk.event).directions()
    jets = chunk.jets
    prongs = count_in_cone(
        starts, counts, floats(pt * counted), eta, phi, jets.eta, jets.phi, 0.0, _MATCH_RADIUS
    )
    passes = np.zeros(len(chunk.weight), bool)
    passes[chunk.event[chunk.leading & (prongs >= kept_by.prongs)]] = True
    return passes


def _measured_tracks(tracks: Ragged, truth: Ragged, random: np.random.Generator) -> Ragged:
    """Add a track for each photon that converts, and smear the impact parameters."""
    tracks = tracks.packed(_birth_radius(tracks) < _TRACKING_RADIUS)
    converts = (truth["pdgId"] == 22) & (random.random(len(truth["pt"])) < _CONVERSION_CHANCE)
    converts &= (np.abs(truth["eta"]) < _TRACKER_ETA) & (_birth_radius(truth) < _PROMPT_RADIUS)
    photons = truth.packed(converts)
    added = len(photons["pt"])
    photons.columns.update(charge=random.choice([-1.0, 1.0], added), d0=np.zeros(added))

    joined = Ragged.join([tracks, photons], ["pt", "eta", "phi", "charge", "d0"])
    error = np.hypot(_DXY_CONSTANT, _DXY_SCATTERING / joined["pt"])
    joined.columns.update(dxy=random.normal(joined.columns.pop("d0") / 10, error), dxyErr=error)
    return joined
