"""A recipe: everything that decides a finder, apart from the control samples."""

from collections.abc import Collection, Mapping
from pathlib import Path
from typing import Any, Self

from pydantic import (
    ModelWrapValidatorHandler,
    SerializeAsAny,
    SerializerFunctionWrapHandler,
    model_serializer,
    model_validator,
)

from ..core.errors import InputError
from ..core.schema import Model, built_in_path, overlay, read_toml
from ..core.statistics import TOTAL
from ..methods import METHODS
from ..methods.base import Method
from ..methods.segments import Segment, Segmentation
from ..methods.settings import ClassName, SharedSettings, require_known, require_unique
from ..variables import OptionalInput, computable, inputs_needed
from ..variables.registry import PAPER_VARIABLES

RECIPES = Path(__file__).parent
DEFAULT_RECIPE = "extended"


class OptionalClass(Model):
    """What changes when control samples of a further class are given."""

    track_seeds: bool = False
    segment: Segment | None = None


class Recipe(SharedSettings):
    """The settings of a finder, as in ``recipes/``.

    In a file, ``method`` is a name, and that method's own keys stand beside the shared ones.
    ``missing`` lists the variables that training did without, since its input lacked what
    they need.
    """

    name: str
    method: SerializeAsAny[Method]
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
        base = str(changes.pop("extends", None) or _implied_by(changes))
        name = name or base
        recipe = cls.parse(_built_in(name), name).changed(changes, source=config)
        return recipe.changed({"rates": dict(rates or {})})

    def changed(self, changes: dict[str, Any], source: object = "recipe") -> Self:
        """Return a copy in which tables are merged with ``changes`` and lists are replaced."""
        return self.parse(_changed(self.model_dump(), changes), source)

    @property
    def total_rates(self) -> dict[str, float]:
        """The mistag rates that hold for whole classes."""
        return self.method.total_rates(self)

    @property
    def required_variables(self) -> list[str]:
        """The paper's variables, and those that the segments and the method depend on."""
        optional = [each.segment for each in self.optional_classes.values() if each.segment]
        cuts = [name for each in self.segments + optional for name in each.at_least | each.below]
        return list(dict.fromkeys([*PAPER_VARIABLES, *cuts, *self.method.required_variables()]))

    @property
    def variable_names(self) -> list[str]:
        """Every variable that is computed."""
        return list(dict.fromkeys(self.required_variables + self.method.optional_variables()))

    def settled(self, classes: Collection[str], offered: Collection[OptionalInput]) -> Self:
        """Return the recipe for control samples of these ``classes``, with the inputs ``offered``.

        Optional classes that are given become standard ones, and variables that need any
        other input become ``missing``. Settling twice changes nothing.
        """
        recipe = self._with_classes(classes)
        for name in recipe.required_variables:
            if lacking := inputs_needed([name]).difference(offered):
                raise InputError(
                    f"The input has no {lacking.pop()}, which {name} needs. "
                    "Remove that variable from the config."
                )
        usable = computable(recipe.variable_names, offered)
        missing = [*self.missing, *(name for name in recipe.variable_names if name not in usable)]
        method = recipe.method.settled(recipe, usable)
        return recipe.model_copy(update={"method": method, "missing": missing})

    def _with_classes(self, given: Collection[str]) -> Self:
        data: dict[str, Any] = self.model_dump() | {"optional_classes": {}}
        for name, optional in self.optional_classes.items():
            if name in given:
                data["classes"] = list(dict.fromkeys([*data["classes"], name]))
                data["jets"]["track_seeds"] |= optional.track_seeds
                data["segments"] += [optional.segment] if optional.segment else []
            elif name in self.rates:
                raise InputError(f"A rate is given for {name}, but no sample. Add {name}=PATH.")
        return self.parse(data, "recipe")

    @model_validator(mode="wrap")
    @classmethod
    def _gather_method(cls, data: Any, validate: ModelWrapValidatorHandler[Self]) -> Self:
        if not isinstance(data, dict):
            return validate(data)
        require_known("method: unknown method", [name := str(data.get("method"))], list(METHODS))
        own_keys = METHODS[name].model_fields
        require_known("unknown key", data, [*cls.model_fields, *own_keys])
        own = {key: value for key, value in data.items() if key in own_keys}
        shared = {key: value for key, value in data.items() if key not in own_keys}
        return validate(shared | {"method": METHODS[name].model_validate(own)})

    @model_serializer(mode="wrap")
    def _spread_method(self, serialize: SerializerFunctionWrapHandler) -> dict[str, Any]:
        data: dict[str, Any] = serialize(self)
        if "method" not in data:
            return data
        (name,) = (name for name, method in METHODS.items() if method is type(self.method))
        return data | data["method"] | {"method": name}

    @model_validator(mode="after")
    def _check(self) -> Self:
        require_unique("class", self.classes)
        require_unique("segment", [*self.segment_names, TOTAL])
        require_known("rates: unknown class", self.rates, [*self.classes, *self.optional_classes])
        self.method.check(self)
        Segmentation(self.segments)
        return self


def _changed(base: dict[str, Any], changes: dict[str, Any]) -> dict[str, Any]:
    """Apply ``changes``. If they name another method, the settings of the old one go."""
    if changes.get("method", base["method"]) != base["method"]:
        old_keys = METHODS[base["method"]].model_fields
        base = {key: value for key, value in base.items() if key not in old_keys}
    merged = overlay(base, changes)
    # Tables are merged, so an empty one would otherwise leave truth matching on.
    if isinstance(training := changes.get("training"), dict) and training.get("truth") == {}:
        merged["training"]["truth"] = {}
    return merged


def _implied_by(changes: dict[str, Any]) -> str:
    """Return the built-in recipe whose method has a config's keys: by preference the default."""
    own_keys = changes.keys() - Recipe.model_fields.keys()
    for name in [DEFAULT_RECIPE, *_built_in_paths()]:
        if own_keys <= _built_in(name).keys():
            return name
    return DEFAULT_RECIPE


def _built_in_paths() -> dict[str, Path]:
    return {path.stem: path for path in sorted(RECIPES.glob("*.toml"))}


def _built_in(name: str) -> dict[str, Any]:
    paths = _built_in_paths()
    data = read_toml(built_in_path(name, paths, "recipe"))
    return _changed(_built_in(data.pop("extends")), data) if "extends" in data else data
