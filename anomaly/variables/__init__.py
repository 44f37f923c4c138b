"""Jet variables, in groups that each share one pass over the constituents.

A new variable is declared as a ``Variable``, and a ``Group`` computes it under that name.
Recipes, histograms, outputs and the manual follow.
"""

from .definitions import OptionalInput, Variable, VariableSettings
from .glossary import GLOSSARY
from .measurement import Measurement, computable, inputs_needed, measure
from .paper import substructure
from .registry import (
    VARIABLES,
    UserVariable,
    adopt,
    known_variable,
    register_variable,
    require_finite,
    user_variables,
)

__all__ = [
    "GLOSSARY",
    "VARIABLES",
    "Measurement",
    "OptionalInput",
    "UserVariable",
    "Variable",
    "VariableSettings",
    "adopt",
    "computable",
    "inputs_needed",
    "known_variable",
    "measure",
    "register_variable",
    "require_finite",
    "substructure",
    "user_variables",
]
