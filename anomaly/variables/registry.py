"""Every variable by name, users' own included."""

import math
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass
from typing import Any

import awkward as ak
import numpy as np

from ..core.errors import InputError, suggest
from ..core.typing import Floats
from ..jets import awkward as columnar
from ..jets.arrays import Jets
from . import extended, paper
from .definitions import Group, Variable

_BUILT_IN = [*paper.GROUPS, *extended.GROUPS]
PAPER_VARIABLES = [variable.name for variable in paper.VARIABLES]
VARIABLES = {variable.name: variable for variable in [*paper.VARIABLES, *extended.VARIABLES]}
BUILT_IN_VARIABLES = list(VARIABLES)
# The other columns and histograms of a result.
_RESERVED = {
    *VARIABLES,
    *("pt", "eta", "phi", "mass", "rho", "constituents", "tracks", "weight", "leading", "lot"),
    *("dataset", "file", "entry", "index", "run", "luminosityBlock", "event", "seeded"),
    *("anomalous", "judged", "extrapolated", "oddness", "oddness_logit", "segment", "kind"),
    *("kinds", "variations"),
    *("selection", "passed", "variation", "segments", "counts", "anomalies", "variables"),
    *("events", "kept_events", "jets", "not_finite", "too_large", "unphysical", "sumw"),
    *("generated_sumw", "generated_events", "rejected_events", "datasets", "metadata", "spans"),
}


@dataclass(frozen=True)
class UserVariable:
    """A variable that a user registered, with the ``function`` that computes it."""

    variable: Variable
    function: Callable[[ak.Array], Any]

    def compute(self, jets: Jets, *_: Any) -> Floats:
        """Call the function on jets as records, and return one row. None becomes NaN."""
        values = ak.Array(self.function(columnar.from_jets(jets)))
        if values.ndim != 1 or len(values) != len(jets):
            raise InputError(
                f"The variable {self.variable.name} is {values.type}. "
                "Return one number for each jet."
            )
        return np.array(ak.to_numpy(ak.fill_none(values, np.nan)), np.float64, ndmin=2)


REGISTERED: dict[str, UserVariable] = {}


def groups() -> list[Group]:
    """Return every group."""
    return [*_BUILT_IN, *(Group(own.compute, (name,)) for name, own in REGISTERED.items())]


def user_variables(names: Collection[str]) -> dict[str, UserVariable]:
    """Return those of ``names`` that users registered, for :func:`adopt` in another process."""
    return {name: own for name, own in REGISTERED.items() if name in names}


def adopt(registered: Mapping[str, UserVariable]) -> None:
    """Register what :func:`user_variables` returned."""
    REGISTERED.update(registered)
    VARIABLES.update({name: own.variable for name, own in registered.items()})


def require_finite(names: Collection[str], jets: Jets) -> None:
    """Refuse a user's variable among ``names`` that has no value for one of some valid ``jets``."""
    for name, own in user_variables(names).items():
        with np.errstate(all="ignore"):
            (values,) = own.compute(jets)
        for jet in np.flatnonzero(~np.isfinite(values)):
            raise InputError(
                f"The variable {name} is {values[jet]} for a jet with (constituents, tracks) = "
                f"({jets.constituents.counts[jet]}, {jets.tracks.counts[jet]}), so such jets could "
                "never be judged. Give them a number, as with ak.fill_none or ak.nan_to_num."
            )


def register_variable(
    name: str, function: Callable[[ak.Array], Any], *, low: float, high: float, meaning: str = ""
) -> None:
    """Add a variable of your own, which recipes can then name.

    Register it again wherever a finder that uses it is loaded: finders hold no code.

    Args:
        name: An identifier that no built-in variable or result column has.
        function: Takes ``[jet]`` records, as ``Finder.score`` does, and returns a finite
            number for each.
        low: The lower end of its histogram.
        high: The upper end.
        meaning: What it tells, in a few words for reports. By default, its name.
    """
    like_a_result = "_vs_" in name or name.startswith("p_")
    if not name.isidentifier() or name in _RESERVED or like_a_result:
        raise InputError(f"A variable cannot be called {name!r}. Choose another identifier.")
    if not -math.inf < low < high < math.inf:
        raise InputError(
            f"The variable {name} has the range {low} to {high}. "
            "Give finite ends, with low below high."
        )
    variable = Variable(name, name, low, high, meaning=meaning or name, minimum=-1e300)
    adopt({name: UserVariable(variable, function)})


def known_variable(name: str) -> str:
    """Return ``name`` if a variable has it."""
    if name not in VARIABLES:
        advice = suggest(name, VARIABLES)
        advice = advice if advice.startswith("Did") else "docs/variables.md lists them."
        raise ValueError(f"unknown variable {name!r}. {advice} Register your own before use.")
    return name
