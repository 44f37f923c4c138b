"""A recipe: everything that decides a finder, apart from the control samples."""

from collections import Counter
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, Field, StringConstraints, model_validator

from .errors import InputError, suggest
from .jets import JetDefinition
from .schema import Model, overlay, read_toml
from .segments import TOTAL, Segment, Segmentation, VariableName
from .variables import VariableSettings

RECIPES = Path(__file__).parent / "recipes"
DEFAULT_RECIPE = "paper"
MAX_CELLS = 4_000_000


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


class Recipe(Model):
    """The settings of a finder, as in ``recipes/paper.toml``."""

    name: str
    classes: list[ClassName] = Field(min_length=1)
    segments: list[Segment] = Field(min_length=1)
    bdts: list[Pair] = Field(min_length=1)
    vetoes: list[Veto]
    rates: dict[ClassName, Share]
    jets: JetDefinition
    variables: VariableSettings
    training: Training
    boosting: Boosting
    table: Table

    @classmethod
    def load(
        cls,
        name: str | None = None,
        *,
        config: str | Path | None = None,
        rates: Mapping[str, float] | None = None,
    ) -> Self:
        """Start from a built-in recipe; apply a TOML ``config``, then total ``rates``."""
        name = name or DEFAULT_RECIPE
        built_in = {path.stem: path for path in sorted(RECIPES.glob("*.toml"))}
        if name not in built_in:
            raise InputError(f"Unknown recipe {name!r}. {suggest(name, built_in)}")
        recipe = cls.parse(read_toml(built_in[name]), built_in[name])
        if config is not None:
            recipe = recipe.changed(read_toml(Path(config)), source=config)
        return recipe.changed({"rates": dict(rates or {})})

    def changed(self, changes: dict[str, Any], source: object = "recipe") -> Self:
        """Return a copy in which tables are merged with ``changes`` and lists are replaced."""
        return self.parse(overlay(self.model_dump(), changes), source)

    @property
    def segment_names(self) -> list[str]:
        """The segments, in the order of the table."""
        return [segment.name for segment in self.segments]

    @property
    def response_names(self) -> list[str]:
        """The responses, in the order of the table's axes."""
        return [pair.name for pair in self.bdts]

    @property
    def table_shape(self) -> tuple[int, ...]:
        """Segments, then the bins of each response."""
        return (len(self.segments), *[self.table.bins] * len(self.bdts))

    @model_validator(mode="after")
    def _check_names(self) -> Self:
        _unique("class", self.classes)
        _unique("segment", [*self.segment_names, TOTAL])
        _unique("BDT", self.response_names)
        _unique("veto", (f"{veto.against} in {veto.segment}" for veto in self.vetoes))
        for pair in self.bdts:
            _unique(f"in {pair.name}, the class", [pair.signal, pair.background])
            _unique(f"in {pair.name}, the variable", pair.variables)
            _known("bdts: unknown class", [pair.signal, pair.background], self.classes)
        _known("vetoes: unknown class", (veto.against for veto in self.vetoes), self.classes)
        _known("vetoes: unknown segment", (v.segment for v in self.vetoes), self.segment_names)
        _known("rates: unknown class", self.rates, self.classes)
        return self

    @model_validator(mode="after")
    def _check_table(self) -> Self:
        Segmentation(self.segments)
        cells = len(self.segments) * self.table.bins ** len(self.bdts)
        if cells > MAX_CELLS:
            raise ValueError(
                f"the table would have {cells:,} cells; the limit is {MAX_CELLS:,}. "
                "Use fewer bins or BDTs."
            )
        return self


def _unique(what: str, names: Iterable[str]) -> None:
    for name, count in Counter(names).items():
        if count > 1:
            raise ValueError(f"{what} {name!r} appears twice. Remove or rename one.")


def _known(fault: str, names: Iterable[str], known: list[str]) -> None:
    for name in names:
        if name not in known:
            raise ValueError(f"{fault} {name!r}. {suggest(name, known)}")
