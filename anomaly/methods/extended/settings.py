"""The settings of the extended method."""

from collections.abc import Collection
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, Field, PositiveFloat, model_validator

from ...bdt.trees import VariableName
from ...core.schema import Model
from ..settings import ClassName, MistagRate, require_known
from .alterations import ALTERATIONS
from .prongs import CHARGED_HADRON, NEUTRAL_HADRON


def _known_alteration(name: str) -> str:
    require_known("unknown alteration", [name], list(ALTERATIONS))
    return name


class OddJets(Model):
    """A row of the mix: its ``family``, its ``share`` of its table, and any alterations.

    ``hosts`` weighs the classes whose jets it starts from. If none of them is given, all are.
    """

    family: ClassName
    share: PositiveFloat
    hosts: dict[ClassName, PositiveFloat] = {}
    alter: list[Annotated[str, AfterValidator(_known_alteration)]] = []


class Decays(OddJets):
    """Decays to from ``prongs[0]`` to ``prongs[1]`` particles, drawn from ``into`` by weight.

    The parent's ``mass``, over the jet's pT times its radius, is log-uniform in a range.
    """

    mass: tuple[Annotated[float, Field(gt=0, le=0.45)], Annotated[float, Field(le=0.6)]]
    prongs: tuple[Annotated[int, Field(ge=2)], Annotated[int, Field(le=50)]]
    into: dict[ClassName, PositiveFloat] = {}

    @model_validator(mode="after")
    def _check_ranges(self) -> Self:
        if self.prongs[0] > self.prongs[1] or self.mass[0] > self.mass[1]:
            raise ValueError("prongs and mass give the least first, and then the most.")
        return self


class Oddness(Model):
    """The classifier and its odd jets. Training fills in ``variables``.

    The thresholds follow the variable ``threshold_pt``.
    Only a finder of format 1 has ``priors``: the weights of the classes in its one mixture.
    """

    variables: list[VariableName]
    extra_variables: list[VariableName] = []
    threshold_pt: Literal["jet_pt", "uncorrected_pt"] = "jet_pt"
    default_rates: dict[ClassName, MistagRate]
    other_rate: MistagRate
    families: dict[ClassName, str] = Field(min_length=1)
    odd_per_standard: float = Field(gt=0)
    composite_share: float = Field(ge=0, le=1)
    shuffled_share: float = Field(ge=0, le=1)
    prong_shares: dict[ClassName, PositiveFloat]
    tower_size: PositiveFloat
    reserved_share: float = Field(ge=0, le=1)
    decays: list[Decays]
    altered: list[OddJets]
    priors: dict[ClassName, PositiveFloat] = {}

    @model_validator(mode="after")
    def _check_families(self) -> Self:
        named = [row.family for row in [*self.decays, *self.altered]]
        require_known("unknown family", named, list(self.families))
        return self

    def default_rate(self, name: str) -> float:
        """Return a class's mistag rate unless one is given."""
        return self.default_rates.get(name, self.other_rate)

    def for_classes(self, classes: Collection[str]) -> Self:
        """Drop the particles that no class supplies, and the rows and families left empty."""
        supplied = {*classes, CHARGED_HADRON, NEUTRAL_HADRON}
        any_class = {name: self.prong_shares.get(name, 1.0) for name in classes}
        decays = []
        for row in self.decays:
            if into := {k: v for k, v in (row.into or any_class).items() if k in supplied}:
                decays.append(row.model_copy(update={"into": into}))
        supplied_mix = self.model_copy(update={"decays": decays})
        used = {row.family for row, _ in supplied_mix.mix()} or self.families
        return supplied_mix.model_copy(
            update={
                "families": {name: text for name, text in self.families.items() if name in used},
                "decays": [row for row in decays if row.family in used],
                "altered": [row for row in self.altered if row.family in used],
            }
        )

    def mix(self) -> list[tuple[OddJets, float]]:
        """Return the rows of both tables, each with its fraction of the odd jets."""
        tables = (self.decays, self.composite_share), (self.altered, 1 - self.composite_share)
        return [
            (row, fraction * row.share / sum(each.share for each in rows))
            for rows, fraction in tables
            for row in rows
            if fraction > 0
        ]

    def reserved_fractions(self) -> list[float]:
        """Return, for each family, the least fraction of a class's mistag rate that goes to it."""
        return [
            self.reserved_share * sum(part for row, part in self.mix() if row.family == family)
            for family in self.families
        ]
