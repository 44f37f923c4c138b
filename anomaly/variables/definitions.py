"""What describes a variable."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Literal, Self

from pydantic import Field, model_validator

from ..core.schema import Model
from ..core.typing import Floats
from ..jets.arrays import JetDefinition, Jets

OptionalInput = Literal["track charges", "impact parameters", "rho"]


class VariableSettings(Model):
    """The free parameters of the variables, apart from the jet's radius.

    ``reference_pt`` is what the extended variables' pT fractions are taken of: the ``jet``'s
    calibrated pT, or the sum over its ``constituents``, which no jet energy correction changes.
    """

    beta: float = Field(1.0, gt=0, le=4)
    n_t: int = Field(5, ge=1, le=100)
    n_f: int = Field(3, ge=1)
    track_min_pt: float = Field(2.0, ge=0)
    track_radius: float = Field(0.4, gt=0)
    reference_pt: Literal["jet", "constituents"] = "jet"

    @model_validator(mode="after")
    def _check_subjets(self) -> Self:
        if self.n_f > self.n_t:
            raise ValueError(f"n_f is {self.n_f}, and may be at most n_t, which is {self.n_t}.")
        return self


@dataclass(frozen=True)
class Variable:
    """A variable's name, its histogram's axis, and the least value it can take."""

    name: str
    label: str
    low: float
    high: float
    bins: int = 50
    log: bool = False
    minimum: float = 0.0


@dataclass(frozen=True)
class Group:
    """Variables that one function computes, and an input that it ``needs`` but files may lack."""

    compute: Callable[[Jets, JetDefinition, VariableSettings], dict[str, Floats]]
    variables: tuple[Variable, ...]
    needs: OptionalInput | None = None

    @cached_property
    def names(self) -> dict[str, None]:
        """The variables' names, as an ordered set."""
        return dict.fromkeys(variable.name for variable in self.variables)
