"""Every variable by name, users' own included."""

import functools
from collections.abc import Callable
from typing import Any

import awkward as ak

from ..core.errors import InputError, suggest
from ..core.typing import Floats
from ..jets import awkward as columnar
from ..jets.arrays import Jets, floats
from . import extended, paper
from .definitions import Group, Variable

_BUILT_IN = [*paper.GROUPS, *extended.GROUPS]
PAPER_VARIABLES = [each.name for group in paper.GROUPS for each in group.variables]
VARIABLES = {each.name: each for group in _BUILT_IN for each in group.variables}
BUILT_IN_VARIABLES = list(VARIABLES)
# The other columns and histograms of a result.
_RESERVED = {*VARIABLES, "pt", "eta", "phi", "mass", "rho", "weight", "leading", "segment"}
_RESERVED |= {"dataset", "file", "entry", "run", "luminosityBlock", "event", "events", "jets"}
_RESERVED |= {"segments", "counts", "anomalies", "anomalous", "judged", "extrapolated", "oddness"}
_RESERVED |= {"lot", "seeded", "sumw", "constituents", "tracks", "variables", "datasets"}

#: Users' groups by name. Processors carry them to the workers.
REGISTERED: dict[str, Group] = {}


def groups() -> list[Group]:
    """Return every group."""
    return [*_BUILT_IN, *REGISTERED.values()]


def adopt(registered: dict[str, Group]) -> None:
    """Add users' groups."""
    REGISTERED.update(registered)
    VARIABLES.update({name: group.variables[0] for name, group in registered.items()})


def register_variable(
    name: str, function: Callable[[ak.Array], Any], *, low: float, high: float
) -> None:
    """Add a variable of your own, which recipes can then name.

    Register it again wherever a finder that uses it is loaded: finders hold no code.

    Args:
        name: An identifier that no built-in variable or result column has.
        function: Takes ``[jet]`` records, as ``Finder.score`` does, and returns a finite
            number for each.
        low: The lower end of its histogram.
        high: The upper end.
    """
    if not name.isidentifier() or name in _RESERVED or "_vs_" in name or name.startswith("p_"):
        raise InputError(f"A variable cannot be called {name!r}. Choose another identifier.")
    variable = Variable(name, name, low, high, minimum=-1e300)
    adopt({name: Group(functools.partial(_compute, name, function), (variable,))})


def _compute(name: str, function: Callable, jets: Jets, *_: Any) -> dict[str, Floats]:
    values = ak.Array(function(columnar.from_jets(jets)))
    if values.ndim != 1 or len(values) != len(jets):
        raise InputError(f"The variable {name} is {values.type}. Return one number for each jet.")
    return {name: floats(ak.to_numpy(ak.fill_none(values, float("nan")))).copy()}


def known_variable(name: str) -> str:
    """Return ``name`` if a variable has it."""
    if name not in VARIABLES:
        advice = suggest(name, VARIABLES)
        advice = advice if advice.startswith("Did") else "docs/method.md lists them."
        raise ValueError(f"unknown variable {name!r}. {advice} Register your own before use.")
    return name
