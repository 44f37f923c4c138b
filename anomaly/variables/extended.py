"""The variables that the extended recipe adds to the paper's."""

from typing import Any

import numpy as np

from ..core.typing import Floats
from ..jets.arrays import JetDefinition, Jets, Ragged
from ..jets.fields import IMPACT_FIELDS
from ..kernels.cones import list_sums
from ..kernels.extended_variables import NAMES, Axes, Constituents, Tracks, extended_variables
from . import subdetectors, tracks
from .definitions import Group, Variable, VariableSettings

VARIABLES = [
    *subdetectors.SHAPES,
    *tracks.PRONGS,
    *subdetectors.MATCHES,
    *tracks.CHARGES,
    *tracks.IMPACTS,
    Variable(
        "jet_pt",
        "jet pt",
        25,
        1600,
        bins=24,
        log=True,
        meaning="the jet's pT",
        definition="The jet's pT, after pile-up subtraction and any calibration",
        unit="GeV",
        inputs=("jet",),
    ),
    Variable(
        "abs_eta",
        "abs eta",
        0,
        5,
        bins=25,
        meaning="the jet's absolute pseudorapidity",
        definition="abs(eta) of the axis",
        inputs=("jet",),
    ),
    Variable(
        "pileup",
        "pileup",
        0,
        75,
        bins=25,
        meaning="pile-up density",
        definition="The event's rho, per unit area in eta and phi, at eta = 0",
        unit="GeV",
        inputs=("rho",),
    ),
    Variable(
        "uncorrected_pt",
        "uncorrected pt",
        25,
        1600,
        bins=24,
        log=True,
        meaning="the pT that the constituents give, whatever the jet's calibration",
        definition="The constituents' summed pT less π R² rho, and at least 0. With track seeds, "
        "the jet's pT where that sum is under half of it, as for a muon",
        unit="GeV",
        inputs=("jet", "constituents", "rho"),
    ),
]


def _sips(lists: Ragged) -> Floats:
    """Return each track's ln(1 + significance), or 0 where that is unknown."""
    if not all(field in lists.columns for field in IMPACT_FIELDS):
        return np.zeros(len(lists["pt"]))
    with np.errstate(divide="ignore", invalid="ignore", over="ignore"):
        significance = lists["dxy"] / lists["dxyErr"]
    np.abs(significance, out=significance)
    significance[~np.isfinite(significance)] = 0
    return np.log1p(significance, out=significance)


def _of_particles(jets: Jets, definition: JetDefinition, settings: VariableSettings) -> Floats:
    """Compute the variables in one pass. Those that lack their input are never asked for."""
    parts, lists = jets.constituents, jets.tracks
    charge = lists["charge"] if "charge" in lists.columns else np.zeros(len(lists["pt"]))
    return extended_variables(
        Constituents(*parts.directions(), parts["hadFraction"]),
        Tracks(*lists.directions(), charge, _sips(lists)),
        Axes(jets.pt, jets.eta, jets.phi, settings.track_radius),
        of_constituents=settings.reference_pt == "constituents",
        # A muon leaves next to nothing in the calorimeter.
        or_track=definition.track_seeds,
    )


def _conditions(jets: Jets, *_: Any) -> Floats:
    return np.array([jets.pt, np.abs(jets.eta), jets.rho])


def _uncorrected_pt(jets: Jets, definition: JetDefinition, *_: Any) -> Floats:
    parts = jets.constituents
    total = list_sums(parts.starts, parts.counts, parts["pt"])
    pileup = np.pi * definition.radius**2 * jets.rho
    is_seeded = definition.track_seeds & (total < jets.pt / 2)
    return np.where(is_seeded, jets.pt, np.maximum(total - pileup, 0))[np.newaxis]


GROUPS = [
    Group(_of_particles, NAMES),
    Group(_conditions, ("jet_pt", "abs_eta", "pileup")),
    Group(_uncorrected_pt, ("uncorrected_pt",)),
]
