"""The settings of the extended method."""

from pydantic import Field, PositiveFloat

from ...bdt.trees import VariableName
from ...core.schema import Model
from ..settings import ClassName, MistagRate


class Oddness(Model):
    """The classifier and its odd jets. Training fills in ``variables`` and ``priors``."""

    variables: list[VariableName]
    odd_per_standard: float = Field(gt=0)
    composite_share: float = Field(ge=0, le=1)
    shuffled_share: float = Field(ge=0, le=1)
    prong_shares: dict[ClassName, PositiveFloat]
    default_rates: dict[ClassName, MistagRate]
    other_rate: MistagRate
    extra_variables: list[VariableName] = []
    priors: dict[ClassName, PositiveFloat] = {}
