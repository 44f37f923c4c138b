"""The variables that the extended recipe adds to the paper's."""

import numpy as np

from ..core.typing import Floats
from ..jets.arrays import JetDefinition, Jets
from ..kernels.cones import hardest_in_cone, scalar_sum
from ..kernels.jet_frame import Lists
from ..kernels.subdetector_shapes import MATCHES, SHAPES, SYSTEMS, TRACKS, system_shapes
from ..kernels.tracks import CHARGES, IMPACTS, track_details
from .definitions import Group, Variable, VariableSettings

_SYSTEM_NAMES = [f"{system}_{shape}" for system in SYSTEMS for shape in SHAPES] + [
    *TRACKS,
    *MATCHES,
]
# The upper end of a histogram, by the first of these that is part of the variable's name.
_RANGES = {
    "sip": 8,
    "gev": 50,
    "share": 2.5,
    "_calo": 10,
    "_ecal": 10,
    "dr": 0.8,
    "width": 0.4,
    "mass": 0.4,
}
_SIGNED = ("charge_product", "prong_charge")


def _variable(name: str) -> Variable:
    label = name.replace("_", " ")
    if name.startswith("n_") or name in CHARGES:
        bins = 100 if name == "n_constituents" else 25
        return Variable(name, label, -1.5, bins - 1.5, bins, minimum=-(name in _SIGNED))
    return Variable(
        name, label, 0, next((v for k, v in _RANGES.items() if k in name), 1.25), bins=25
    )


def _axes(
    jets: Jets, definition: JetDefinition, settings: VariableSettings
) -> tuple[Floats, Floats, Floats]:
    """Return each jet's reference pT, eta and phi."""
    if settings.reference_pt == "jet":
        return jets.pt, jets.eta, jets.phi
    pt = scalar_sum(*jets.constituents.directions()[:3])
    if definition.track_seeds:
        # A muon leaves next to nothing in the calorimeter.
        cone = jets.eta, jets.phi, settings.track_radius
        pt = np.maximum(pt, hardest_in_cone(*jets.tracks.directions(), *cone))
    return pt, jets.eta, jets.phi


def _systems(
    jets: Jets, definition: JetDefinition, settings: VariableSettings
) -> dict[str, Floats]:
    parts = Lists(*jets.constituents.directions()), jets.constituents["hadFraction"]
    tracks, axes = Lists(*jets.tracks.directions()), _axes(jets, definition, settings)
    found = system_shapes(*parts, tracks, *axes, settings.track_radius)
    return dict(zip(_SYSTEM_NAMES, found, strict=True))


def _tracks(jets: Jets, definition: JetDefinition, settings: VariableSettings) -> dict[str, Floats]:
    """Compute two groups at once. One whose input is missing is never asked for."""
    columns = jets.tracks.columns
    charge, dxy, error = (columns.get(name, columns["pt"]) for name in ("charge", "dxy", "dxyErr"))
    with np.errstate(divide="ignore", invalid="ignore"):
        sigmas = dxy / error
    tracks, axes = Lists(*jets.tracks.directions()), _axes(jets, definition, settings)
    found = track_details(tracks, charge, sigmas, *axes, settings.track_radius)
    return dict(zip((*CHARGES, *IMPACTS), found, strict=True))


GROUPS = [
    Group(_systems, tuple(map(_variable, _SYSTEM_NAMES))),
    Group(_tracks, tuple(map(_variable, CHARGES)), needs="track charges"),
    Group(_tracks, tuple(map(_variable, IMPACTS)), needs="impact parameters"),
    Group(
        lambda jets, *_: {"jet_pt": jets.pt.copy(), "abs_eta": np.abs(jets.eta)},
        (
            Variable("jet_pt", "jet pt", 25, 1600, 24, log=True),
            Variable("abs_eta", "abs eta", 0, 5, 25),
        ),
    ),
    Group(
        lambda jets, *_: {"pileup": jets.rho.copy()},
        (Variable("pileup", "pileup", 0, 75, 25),),
        "rho",
    ),
]
