"""The settings of a recipe that every method shares."""

from collections import Counter
from collections.abc import Iterable
from typing import Annotated, Literal

from pydantic import AfterValidator, Field, StringConstraints

from ..bdt.xgboost import Boosting
from ..core.errors import suggest
from ..core.schema import Model
from ..jets.arrays import JetDefinition
from ..variables import VariableSettings
from .segments import Segment


def _check_rate(rate: float) -> float:
    if not 0 < rate <= 1:
        raise ValueError(f"a rate is a fraction above 0 and at most 1, not {rate:g}. 1% is 0.01.")
    return rate


MistagRate = Annotated[float, AfterValidator(_check_rate)]
ClassName = Annotated[str, StringConstraints(to_lower=True, pattern=r"^\w+$")]


class Training(Model):
    """Which jets are used: at most ``max_jets`` of a class, and ``max_fitted`` in the fit."""

    jets: Literal["leading", "all"]
    max_jets: int = Field(ge=100, le=20_000_000)
    max_fitted: int = Field(10_000_000, ge=50)
    seed: int = Field(ge=0, lt=2**32)
    truth: dict[ClassName, int]
    truth_radius: float = Field(gt=0)

    @property
    def sample_size(self) -> int:
        """The most jets of a class that are held with their variables; half are fitted on."""
        return min(self.max_jets, 2 * self.max_fitted)


class Veto(Model):
    """The fraction of all jets of a class that may pass in one segment (Table 4)."""

    segment: str
    against: ClassName
    target: MistagRate


class SharedSettings(Model):
    """The standard classes, their mistag rates, the jets, and how BDTs are fitted."""

    classes: list[ClassName] = Field(min_length=1)
    segments: list[Segment] = Field(min_length=1)
    rates: dict[ClassName, MistagRate]
    jets: JetDefinition
    variables: VariableSettings
    training: Training
    boosting: Boosting

    @property
    def segment_names(self) -> list[str]:
        """The segments, in the order of the table."""
        return [segment.name for segment in self.segments]


def require_unique(what: str, names: Iterable[str]) -> None:
    """Refuse a name that appears twice."""
    for name, count in Counter(names).items():
        if count > 1:
            raise ValueError(f"{what} {name!r} appears twice. Remove or rename one.")


def require_known(fault: str, names: Iterable[str], known: list[str]) -> None:
    """Refuse a name that is not ``known``."""
    for name in names:
        if name not in known:
            raise ValueError(f"{fault} {name!r}. {suggest(name, known)}")
