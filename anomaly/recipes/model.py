"""A recipe: everything that decides a finder, apart from the control samples."""

import statistics
from collections import Counter
from collections.abc import Collection, Iterable, Mapping
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, Field, PositiveFloat, StringConstraints, model_validator

from ..core.errors import InputError, suggest
from ..core.schema import Model, overlay, read_toml
from ..core.statistics import TOTAL
from ..jets.arrays import JetDefinition
from ..variables import VariableSettings
from ..variables.registry import BUILT_IN_VARIABLES, PAPER_VARIABLES
from .segments import Segment, Segmentation, VariableName

RECIPES = Path(__file__).parent
DEFAULT_RECIPE = "extended"
MAX_CELLS = 4_000_000
_ODDNESS_CELLS = 1000
# Found so that the mixture needs little adjusting when the thresholds are set.
_PRIOR_EXPONENT = -1.5


def _check_share(share: float) -> float:
    if not 0 < share <= 1:
        raise ValueError(f"a rate is a share above 0 and at most 1, not {share:g}. 1% is 0.01.")
    return share


Share = Annotated[float, AfterValidator(_check_share)]
ClassName = Annotated[str, StringConstraints(to_lower=True, pattern=r"^\w+$")]


class Training(Model):
    """Which jets are learnt from."""

    jets: Literal["leading", "all"]
    max_jets: int = Field(ge=100, le=20_000_000)
    seed: int = Field(ge=0, lt=2**32)
    truth: dict[ClassName, int]
    truth_radius: float = Field(gt=0)


class Boosting(Model):
    """The settings that all BDTs share."""

    trees: int = Field(ge=1, le=10_000)
    depth: int = Field(ge=1, le=8)
    learning_rate: float = Field(gt=0, le=1)
    min_node_share: float = Field(ge=0, lt=1)
    column_share: float = Field(gt=0, le=1)


class Pair(Model):
    """A BDT that tells one standard class from another (Table 3)."""

    signal: ClassName
    background: ClassName
    variables: list[VariableName] = Field(min_length=1)

    @property
    def name(self) -> str:
        """The name of the BDT's response."""
        return f"{self.signal}_vs_{self.background}"


class Veto(Model):
    """The share of all jets of a class that may pass in one segment (Table 4)."""

    segment: str
    against: ClassName
    target: Share


class Table(Model):
    """How responses become cells, and cells are vetoed."""

    bins: int = Field(ge=2)
    smoothing: float = Field(ge=0, le=10)
    confidence: float = Field(ge=0.5, lt=1)


class Oddness(Model):
    """The extended recipe's classifier. Training fills in ``variables`` and ``priors``."""

    variables: list[VariableName]
    odd_per_standard: float = Field(gt=0)
    composite_share: float = Field(ge=0, le=1)
    shuffled_share: float = Field(ge=0, le=1)
    prong_shares: dict[ClassName, PositiveFloat]
    default_rates: dict[ClassName, Share]
    other_rate: Share
    extra_variables: list[VariableName] = []
    priors: dict[ClassName, PositiveFloat] = {}


class OptionalClass(Model):
    """What changes when control samples of a further class are given."""

    track_seeds: bool = False
    segment: Segment | None = None


class Recipe(Model):
    """The settings of a finder, as in ``recipes/``.

    It has either the paper's ``bdts`` and ``vetoes``, or ``oddness``. ``missing`` lists
    the variables that training did without, since its input lacked what they need.
    """

    name: str
    classes: list[ClassName] = Field(min_length=1)
    segments: list[Segment] = Field(min_length=1)
    bdts: list[Pair]
    vetoes: list[Veto]
    rates: dict[ClassName, Share]
    jets: JetDefinition
    variables: VariableSettings
    training: Training
    boosting: Boosting
    table: Table
    oddness: Oddness | None = None
    optional_classes: dict[ClassName, OptionalClass] = {}
    missing: list[str] = []

    @classmethod
    def load(
        cls,
        name: str | None = None,
        *,
        config: str | Path | None = None,
        rates: Mapping[str, float] | None = None,
    ) -> Self:
        """Start from a built-in recipe; apply a TOML ``config``, then total ``rates``."""
        changes = read_toml(Path(config)) if config else {}
        # A config that sets BDT pairs or vetoes is about the paper's method.
        implied = "paper" if changes.get("bdts") or changes.get("vetoes") else DEFAULT_RECIPE
        base = str(changes.pop("extends", implied))
        name = name or base
        recipe = cls.parse(_built_in(name), name).changed(changes, source=config)
        return recipe.changed({"rates": dict(rates or {})})

    def changed(self, changes: dict[str, Any], source: object = "recipe") -> Self:
        """Return a copy in which tables are merged with ``changes`` and lists are replaced."""
        return self.parse(overlay(self.model_dump(), changes), source)

    @property
    def segment_names(self) -> list[str]:
        """The segments, in the order of the table."""
        return [segment.name for segment in self.segments]

    @property
    def total_rates(self) -> dict[str, float]:
        """The rates that hold for whole classes: those given, or with oddness its defaults."""
        if not (oddness := self.oddness):
            return self.rates
        rates = oddness.default_rates | self.rates
        return {name: rates.get(name, oddness.other_rate) for name in self.classes}

    @property
    def required_variables(self) -> list[str]:
        """The paper's variables, and those that segments, BDT pairs and thresholds name."""
        optional = [each.segment for each in self.optional_classes.values() if each.segment]
        cuts = [name for each in self.segments + optional for name in each.at_least | each.below]
        pairs = [name for pair in self.bdts for name in pair.variables]
        axes = ["jet_pt", "abs_eta"] if self.oddness else []
        return list(dict.fromkeys([*PAPER_VARIABLES, *cuts, *pairs, *axes]))

    @property
    def variable_names(self) -> list[str]:
        """Every variable that is computed."""
        return list(dict.fromkeys(self.required_variables + self._classified))

    @property
    def _classified(self) -> list[str]:
        if not (oddness := self.oddness):
            return []
        return [*(oddness.variables or BUILT_IN_VARIABLES), *oddness.extra_variables]

    @property
    def training_definition(self) -> JetDefinition:
        """The jets to gather, before it is known which optional classes are given."""
        seeds = self.jets.track_seeds or any(c.track_seeds for c in self.optional_classes.values())
        return self.jets.model_copy(update={"track_seeds": seeds})

    def settled(self, classes: Collection[str], variables: Collection[str]) -> Self:
        """Take up the optional classes that are given, and drop variables that are missing."""
        data: dict[str, Any] = self.model_dump() | {"optional_classes": {}}
        for name, optional in self.optional_classes.items():
            if name in classes:
                data["classes"] += [name] * (name not in self.classes)
                data["jets"]["track_seeds"] |= optional.track_seeds
                data["segments"] += [optional.segment] if optional.segment else []
            elif name in self.rates:
                raise InputError(f"A rate is given for {name}, but no sample. Add {name}=PATH.")
        recipe = self.parse(data, "recipe")
        if lacking := [name for name in recipe.required_variables if name not in variables]:
            raise InputError(f"The input lacks what {lacking[0]} needs. Take it out of the config.")
        if not recipe.oddness:
            return recipe
        typical = statistics.geometric_mean((rates := recipe.total_rates).values())
        oddness = {
            "variables": [name for name in dict.fromkeys(self._classified) if name in variables],
            "extra_variables": [],
            "priors": {
                k: round((v / typical) ** _PRIOR_EXPONENT, 6) or 1e-6 for k, v in rates.items()
            },
        }
        missing = [name for name in self._classified if name not in variables]
        return recipe.changed({"oddness": oddness, "missing": missing})

    @model_validator(mode="after")
    def _check_names(self) -> Self:
        _unique("class", self.classes)
        _unique("segment", [*self.segment_names, TOTAL])
        _unique("BDT", (pair.name for pair in self.bdts))
        _unique("veto", (f"{veto.against} in {veto.segment}" for veto in self.vetoes))
        for pair in self.bdts:
            _unique(f"in {pair.name}, the class", [pair.signal, pair.background])
            _unique(f"in {pair.name}, the variable", pair.variables)
            _known("bdts: unknown class", [pair.signal, pair.background], self.classes)
        _known("vetoes: unknown class", (veto.against for veto in self.vetoes), self.classes)
        _known("vetoes: unknown segment", (v.segment for v in self.vetoes), self.segment_names)
        _known("rates: unknown class", self.rates, [*self.classes, *self.optional_classes])
        return self

    @model_validator(mode="after")
    def _check_table(self) -> Self:
        Segmentation(self.segments)
        if bool(self.oddness) == bool(self.bdts) or (self.oddness and self.vetoes):
            raise ValueError("give bdts and vetoes, as the recipe paper does, or else oddness.")
        cells = len(self.segments) * self.table.bins ** len(self.bdts)
        if self.oddness:
            cells = len(self.classes) * self.table.bins * _ODDNESS_CELLS
        if cells > MAX_CELLS:
            raise ValueError(
                f"the table would have {cells:,} cells; the limit is {MAX_CELLS:,}. "
                "Use fewer bins or BDTs."
            )
        return self


def _built_in(name: str) -> dict[str, Any]:
    paths = {path.stem: path for path in sorted(RECIPES.glob("*.toml"))}
    if name not in paths:
        raise InputError(f"Unknown recipe {name!r}. {suggest(name, paths)}")
    data = read_toml(paths[name])
    return overlay(_built_in(data.pop("extends")), data) if "extends" in data else data


def _unique(what: str, names: Iterable[str]) -> None:
    for name, count in Counter(names).items():
        if count > 1:
            raise ValueError(f"{what} {name!r} appears twice. Remove or rename one.")


def _known(fault: str, names: Iterable[str], known: list[str]) -> None:
    for name in names:
        if name not in known:
            raise ValueError(f"{fault} {name!r}. {suggest(name, known)}")
