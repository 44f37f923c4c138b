"""From a Delphes file to the native layout, with what Delphes leaves out and the event filter."""

from dataclasses import replace

import numpy as np

from anomaly.core.typing import Columns, Floats, Mask
from anomaly.jets.arrays import Ragged, floats

from ..inputs.addresses import Address
from ..inputs.branch_names import canonical
from ..inputs.opening import open_events
from ..layouts.detect import load_layout
from ..layouts.schema import Layout
from ..reading.chunk import Chunk
from ..reading.native_writer import native_file
from ..reading.reader import Reader
from ..reading.survey import Needs, survey
from ..reading.surveyed import File
from ..stages.summary import Summary
from ..stages.totals import count
from .detectors import DetectorSetup
from .generation import Generated
from .programs import CARDS
from .samples import Filter, Sample

_CONVERSION_CHANCE, _TRACKER_ETA = 0.2, 2.5
# In mm. Delphes would track a particle that is born with no layers left to cross.
_PROMPT_RADIUS, _TRACKING_RADIUS = 10.0, 600.0
# The resolution of dxy in cm: a constant term, and one from scattering at 1 GeV.
_DXY_CONSTANT, _DXY_SCATTERING = 15e-4, 70e-4
_MATCH_RADIUS = 0.4
_WEIGHTS = canonical("Weight.Weight")
_NEUTRINOS = (12, 14, 16)


def read_batch(made: Generated, detector: DetectorSetup, sample: Sample) -> Chunk:
    """Cluster a batch's events, as any Delphes file's are."""
    layout, address = _layout(detector), Address(str(made.path))
    seeds = sample.filter.track_seeds or sample.jets.track_seeds
    needs = Needs(sample.jets.model_copy(update={"track_seeds": seeds}), truth=True)
    with open_events(address, {*layout.mentioned(), _WEIGHTS}) as opened:
        file = File(address, survey(opened, needs, layout, None))
        chunk = Reader(layout).read(opened, (0, opened.entries), file, needs)
        if made.nominal_weight:
            weights = chunk.branches.flat(_WEIGHTS)
            counts = chunk.branches.counts(_WEIGHTS)
            weight = floats(weights[np.cumsum(counts) - counts + made.nominal_weight])
            chunk = replace(chunk, weight=weight, generated_sumw=float(weight.sum()))
    return chunk


def convert(made: Generated, detector: DetectorSetup, sample: Sample, seed: int) -> Summary:
    """Return the events of a batch that pass the filter, as a native file."""
    chunk = read_batch(made, detector, sample)
    stamped = chunk.definition.model_copy(update={"detector": detector.identity})
    truth = chunk.truth()
    assert truth is not None
    chunk = replace(chunk, definition=stamped).keeping(_passes(chunk, truth, sample.filter))
    ids: Columns = {
        "run": np.ones(chunk.events, np.uint32),
        "luminosityBlock": np.full(chunk.events, made.seed, np.uint32),
        "event": np.arange(1, chunk.events + 1, dtype=np.uint64),
    }
    tracks = chunk.tracks
    if detector.is_own:
        tracks = _measured_tracks(tracks, truth, np.random.default_rng(made.seed))
    hard = replace(truth, columns={k: truth[k] for k in ("pt", "eta", "phi", "pdgId")})
    source = {
        "sample": sample.name,
        "detector": detector.identity.name,
        "pileup": detector.pileup,
        "seed": seed,
        "filter": sample.filter.model_dump(),
    }
    return Summary(count(chunk), files=(native_file(chunk, ids, tracks, hard, source),))


def _layout(detector: DetectorSetup) -> Layout:
    """Read as any Delphes file is read, with the particles' birthplaces too."""
    preset = load_layout("delphes-towers" if detector.constituents == "towers" else "delphes-flow")
    own = load_layout(CARDS / "layout.toml")
    changes = {"truth": own.truth, "tracks": own.tracks if detector.is_own else preset.tracks}
    return preset.model_copy(update=changes)


def _birth_radius(particles: Ragged) -> Floats:
    return np.hypot(particles["x"], particles["y"])


def _passes(chunk: Chunk, truth: Ragged, kept_by: Filter) -> Mask:
    if kept_by.prongs is None:
        return np.ones(chunk.events, bool)
    code = np.abs(truth["pdgId"])
    visible = ((code <= 22) & ~np.isin(code, (6, *_NEUTRINOS))) | ((code > 100) & (code < 10_000))
    counted = np.isin(code, kept_by.of) if kept_by.of else visible
    counted &= _birth_radius(truth) >= kept_by.born_beyond

    prongs = chunk.count_near_jets(truth, counted, _MATCH_RADIUS)
    passes = np.zeros(chunk.events, bool)
    passes[chunk.event[chunk.leading & (prongs >= kept_by.prongs)]] = True
    return passes


def _measured_tracks(tracks: Ragged, truth: Ragged, random: np.random.Generator) -> Ragged:
    """Add a track for each photon that converts, and smear the impact parameters."""
    tracks = tracks.packed(_birth_radius(tracks) < _TRACKING_RADIUS)
    converts = (truth["pdgId"] == 22) & (random.random(len(truth["pt"])) < _CONVERSION_CHANCE)
    converts &= (np.abs(truth["eta"]) < _TRACKER_ETA) & (_birth_radius(truth) < _PROMPT_RADIUS)
    photons = truth.packed(converts)
    added = len(photons["pt"])
    photons.columns.update(charge=floats(random.choice([-1, 1], added)), d0=np.zeros(added))

    joined = Ragged.join([tracks, photons], ["pt", "eta", "phi", "charge", "d0"])
    error = np.hypot(_DXY_CONSTANT, _DXY_SCATTERING / joined["pt"])
    joined.columns.update(dxy=random.normal(joined.columns.pop("d0") / 10, error), dxyErr=error)
    return joined
