"""The jet variables of the paper's section 3."""

from typing import Any

import awkward as ak
import numpy as np

from ..core.errors import InputError
from ..core.typing import Floats
from ..jets import awkward as columnar
from ..jets.arrays import MAX_CONSTITUENTS, JetDefinition, Jets, Ragged
from ..jets.fields import DIRECTION
from ..jets.geometry import count_near
from ..kernels.cones import weighted_mean
from ..kernels.substructure import LAMBDA_FLOOR, NAMES, shapes
from .definitions import Group, Variable, VariableSettings


def _of_constituents(name: str, label: str, low: float, high: float, **more: Any) -> Variable:
    return Variable(name, label, low, high, inputs=("constituents",), **more)


def _subjettiness(axes: int, meaning: str) -> Variable:
    origin = "their four-vector sum" if axes == 1 else f"the nearest of {axes} subjets"
    return _of_constituents(
        f"tau{axes}",
        rf"$\tau_{axes}$",
        1e-3,
        1,
        log=True,
        meaning=meaning,
        definition=f"Σ pT ΔR / (R Σ pT) over the constituents, with ΔR to {origin} "
        "and R the jet's radius (Eq. 5)",
    )


VARIABLES = [
    Variable(
        "theta_j",
        r"$\theta_J$",
        1e-3,
        1.001,
        log=True,
        meaning="hadronic fraction of the energy",
        definition="Σ h E / Σ E over the constituents, with E = pT cosh(eta) (Eq. 2)",
        maximum=1,
        inputs=("constituents", "hadronic fractions"),
    ),
    Variable(
        "n_tracks",
        "$N_T$",
        -0.5,
        24.5,
        bins=25,
        meaning="number of tracks",
        definition="Number of tracks with pT > `track_min_pt` and ΔR < `track_radius` "
        "from the axis",
        inputs=("tracks",),
    ),
    _of_constituents(
        "lambda_j",
        r"$\lambda_J$",
        -3,
        0,
        meaning="pT outside the hardest subjet, as a logarithm",
        definition=f"log10(1 - pT / pT_J) for the hardest of `n_t` subjets, but at least "
        f"{LAMBDA_FLOOR:g}, which a jet with no constituent has too (Eq. 3)",
        minimum=LAMBDA_FLOOR,
        maximum=0,
    ),
    _of_constituents(
        "epsilon_j",
        r"$\epsilon_J$",
        0,
        0.35,
        meaning="how evenly the hardest subjets share the energy",
        definition="Σ E_i E_j / E_J² over the pairs among the `n_f` highest in pT "
        "of `n_t` subjets (Eq. 3)",
        maximum=0.5,
    ),
    _subjettiness(1, "spread around one axis"),
    _subjettiness(2, "spread around two axes"),
    _subjettiness(3, "spread around three axes"),
    _of_constituents(
        "tau31",
        r"$\tau_{31}$",
        0,
        1,
        meaning="spread around three axes over that around one",
        definition="`tau3` / `tau1`",
    ),
    _of_constituents(
        "e1",
        "$e_1$",
        0.999,
        1.049,
        meaning="scalar over vector sum of the pT",
        definition="Σ pT / pT_J over the constituents (Eq. 6)",
    ),
    _of_constituents(
        "e2",
        "$e_2$",
        1e-4,
        1,
        log=True,
        meaning="two-point energy correlator",
        definition="Σ pT_i pT_j ΔR_ij^`beta` / pT_J² over the pairs of constituents (Eq. 6)",
    ),
    _of_constituents(
        "e3",
        "$e_3$",
        1e-8,
        1e-2,
        log=True,
        meaning="three-point energy correlator",
        definition="Σ pT_i pT_j pT_k (ΔR_ij ΔR_ik ΔR_jk)^`beta` / pT_J³ over the triples of "
        "constituents (Eq. 6)",
    ),
    _of_constituents(
        "r1",
        "$r_1$",
        0,
        0.2,
        meaning="typical angle between two constituents",
        definition="`e2` / `e1` (Eq. 7)",
    ),
    _of_constituents(
        "r2",
        "$r_2$",
        0,
        0.04,
        meaning="three-point over two-point correlator",
        definition="`e3` / `e2` (Eq. 7)",
    ),
    _of_constituents(
        "C1",
        "$C_1$",
        0,
        0.2,
        meaning="radiation beyond one prong",
        definition="`e2` / `e1`² (Eq. 7)",
    ),
    _of_constituents(
        "C2",
        "$C_2$",
        0,
        0.5,
        meaning="radiation beyond two prongs",
        definition="`e3` `e1` / `e2`² (Eq. 7)",
    ),
]


def _theta_j(jets: Jets, *_: Any) -> Floats:
    parts = jets.constituents
    with np.errstate(over="ignore", invalid="ignore"):
        energy = np.cosh(parts["eta"])
        energy *= parts["pt"]
    return weighted_mean(parts.starts, parts.counts, parts["hadFraction"], energy)[np.newaxis]


def _n_tracks(jets: Jets, _: JetDefinition, settings: VariableSettings) -> Floats:
    cone = jets.eta, jets.phi, settings.track_radius
    return count_near(jets.tracks, *cone, min_pt=settings.track_min_pt)[np.newaxis]


def _shapes(parts: Ragged, radius: float, settings: VariableSettings) -> Floats:
    return shapes(
        *parts.directions(), radius=radius, beta=settings.beta, n_t=settings.n_t, n_f=settings.n_f
    )


def _shapes_of_jets(jets: Jets, definition: JetDefinition, settings: VariableSettings) -> Floats:
    return _shapes(jets.constituents, definition.radius, settings)


GROUPS = [
    Group(_theta_j, ("theta_j",)),
    Group(_n_tracks, ("n_tracks",)),
    Group(_shapes_of_jets, NAMES),
]


def substructure(constituents: ak.Array, *, radius: float = 0.4, **settings: Any) -> ak.Array:
    """Compute the variables of Eqs. 3 to 7.

    Args:
        constituents: ``[jet][constituent]`` records with pt, eta and phi, taken as
            massless. Outer lists, such as events, are kept.
        radius: R in Eq. 5.
        settings: ``beta``, ``n_t`` and ``n_f``.

    Returns:
        ``[jet]`` records with lambda_j, epsilon_j, tau1, tau2, tau3, tau31, e1, e2, e3,
        r1, r2, C1 and C2. They are NaN only for a jet with a non-finite constituent.

    >>> two_prongs = [{"pt": 30, "eta": 0.0, "phi": 0.0}, {"pt": 30, "eta": 0.2, "phi": 0.0}]
    >>> round(float(substructure(ak.Array([two_prongs])).tau1[0]), 6)
    0.25
    """
    checked = VariableSettings.parse(settings, "substructure")
    JetDefinition.parse({"radius": radius}, "substructure")

    def of_jets(lists: ak.Array) -> dict[str, Floats]:
        parts = columnar.to_ragged(lists, DIRECTION, "constituents")
        if (most := parts.counts.max(initial=0)) > MAX_CONSTITUENTS:
            raise InputError(
                f"Jet {parts.counts.argmax()} has {most} constituents; the limit is "
                f"{MAX_CONSTITUENTS}. Pass each jet's constituents, not whole events."
            )
        return dict(zip(NAMES, _shapes(parts, radius, checked), strict=True))

    return columnar.per_jet(of_jets, ak.Array(constituents), depth=2)
