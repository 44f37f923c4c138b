"""The jet variables of the paper's section 3."""

from typing import Any

import awkward as ak

from ..core.errors import InputError
from ..core.typing import Floats
from ..jets import awkward as columnar
from ..jets.arrays import MAX_CONSTITUENTS, JetDefinition, Jets, Ragged
from ..kernels.cones import count_in_cone, energy_share
from ..kernels.substructure import LAMBDA_FLOOR, NAMES, shapes
from .definitions import Group, Variable, VariableSettings


def _substructure(parts: Ragged, radius: float, settings: VariableSettings) -> dict[str, Floats]:
    found = shapes(
        *parts.directions(), radius=radius, beta=settings.beta, n_t=settings.n_t, n_f=settings.n_f
    )
    return dict(zip(NAMES, found, strict=True))


def _content(jets: Jets, _: JetDefinition, settings: VariableSettings) -> dict[str, Floats]:
    parts, cone = jets.constituents, (settings.track_min_pt, settings.track_radius)
    return {
        "theta_j": energy_share(*parts.directions()[:4], parts["hadFraction"]),
        "n_tracks": count_in_cone(*jets.tracks.directions(), jets.eta, jets.phi, *cone),
    }


GROUPS = [
    Group(
        _content,
        (
            Variable("theta_j", r"$\theta_J$", 1e-3, 1.001, log=True),
            Variable("n_tracks", "$N_T$", -0.5, 24.5, bins=25),
        ),
    ),
    Group(
        lambda jets, definition, settings: _substructure(
            jets.constituents, definition.radius, settings
        ),
        (
            Variable("lambda_j", r"$\lambda_J$", -3, 0, minimum=LAMBDA_FLOOR),
            Variable("epsilon_j", r"$\epsilon_J$", 0, 0.35),
            Variable("tau1", r"$\tau_1$", 1e-3, 1, log=True),
            Variable("tau2", r"$\tau_2$", 1e-3, 1, log=True),
            Variable("tau3", r"$\tau_3$", 1e-3, 1, log=True),
            Variable("tau31", r"$\tau_{31}$", 0, 1),
            Variable("e1", "$e_1$", 0.999, 1.049),
            Variable("e2", "$e_2$", 1e-4, 1, log=True),
            Variable("e3", "$e_3$", 1e-8, 1e-2, log=True),
            Variable("r1", "$r_1$", 0, 0.2),
            Variable("r2", "$r_2$", 0, 0.04),
            Variable("C1", "$C_1$", 0, 0.2),
            Variable("C2", "$C_2$", 0, 0.5),
        ),
    ),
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
        parts = columnar.to_ragged(lists, columnar.DIRECTION, "constituents")
        if (most := parts.counts.max(initial=0)) > MAX_CONSTITUENTS:
            raise InputError(
                f"Jet {parts.counts.argmax()} has {most} constituents; the limit is "
                f"{MAX_CONSTITUENTS}. Pass each jet's constituents, not whole events."
            )
        return _substructure(parts, radius, checked)

    return columnar.per_jet(of_jets, ak.Array(constituents), depth=2)
