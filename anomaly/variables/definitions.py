"""What describes a variable."""

import math
from collections.abc import Callable
from dataclasses import KW_ONLY, dataclass
from typing import Literal, Self

from pydantic import Field, model_validator

from ..core.schema import Model
from ..core.typing import Floats
from ..jets.arrays import JetDefinition, Jets

OptionalInput = Literal["track charges", "impact parameters", "rho"]
Input = Literal["jet", "constituents", "hadronic fractions", "tracks"] | OptionalInput


class VariableSettings(Model):
    """The free parameters of the variables, apart from the jet's radius."""

    beta: float = Field(1.0, gt=0, le=4, description="The angular exponent of the correlators")
    n_t: int = Field(5, ge=1, le=100, description="The number of subjets of Eq. 3")
    n_f: int = Field(3, ge=1, description="How many of those enter `epsilon_j`")
    track_min_pt: float = Field(
        2.0, ge=0, description="The pT, in GeV, above which `n_tracks` counts"
    )
    track_radius: float = Field(0.4, gt=0, description="The cone in which tracks are the jet's")
    reference_pt: Literal["jet", "constituents"] = Field(
        "jet",
        description="What P is. With `constituents`, a jet energy correction changes no variable "
        "but `jet_pt`",
    )

    @model_validator(mode="after")
    def _check_subjets(self) -> Self:
        if self.n_f > self.n_t:
            raise ValueError(f"n_f is {self.n_f}, and may be at most n_t, which is {self.n_t}.")
        return self


@dataclass(frozen=True)
class Variable:
    """A quantity that each jet has.

    Attributes:
        name: Its name in recipes, columns and histograms.
        label: The title of its histogram's axis.
        low: The lower end of that axis.
        high: The upper end.
        bins: The number of bins.
        log: Whether they are equal on a logarithmic scale.
        meaning: What it tells, in a few plain words.
        definition: How it is computed, in the terms of :data:`GLOSSARY`.
        unit: Empty for a pure number.
        minimum: The least value that it can take.
        maximum: The largest.
        inputs: What it is computed from.
    """

    name: str
    label: str
    low: float
    high: float
    bins: int = 50
    log: bool = False
    _: KW_ONLY
    meaning: str = ""
    definition: str = ""
    unit: str = ""
    minimum: float = 0.0
    maximum: float = math.inf
    inputs: tuple[Input, ...] = ()


@dataclass(frozen=True)
class Group:
    """One function, which returns the variables ``names`` as the rows of a new array."""

    compute: Callable[[Jets, JetDefinition, VariableSettings], Floats]
    names: tuple[str, ...]
