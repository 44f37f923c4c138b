"""Jet variables, in groups that each share one pass over the constituents.

A new variable needs only an entry in a group: recipes, histograms and outputs follow.
"""

from .definitions import Variable, VariableSettings
from .measurement import Measurement, measure
from .paper import substructure
from .registry import VARIABLES, known_variable, register_variable

__all__ = [
    "VARIABLES",
    "Measurement",
    "Variable",
    "VariableSettings",
    "known_variable",
    "measure",
    "register_variable",
    "substructure",
]
