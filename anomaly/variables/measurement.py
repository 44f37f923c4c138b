"""Measuring jets, and telling which of them can be judged."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass, replace
from typing import get_args

import numpy as np

from ..core.errors import MissingInputError
from ..core.typing import Floats, Mask
from ..jets.arrays import MAX_CONSTITUENTS, JetDefinition, Jets, Ragged
from ..jets.fields import CHARGE_FIELDS, IMPACT_FIELDS
from .definitions import OptionalInput, VariableSettings
from .registry import VARIABLES, groups

_TRACK_COLUMNS: dict[OptionalInput, tuple[str, ...]] = {
    "track charges": CHARGE_FIELDS,
    "impact parameters": IMPACT_FIELDS,
}


@dataclass(frozen=True)
class Measurement:
    """The variables of some jets, and the jets whose values mean nothing."""

    values: dict[str, Floats]
    not_finite: Mask
    too_large: Mask

    @property
    def sound(self) -> Mask:
        """The jets that can be judged."""
        return ~(self.not_finite | self.too_large)


def inputs_needed(names: Collection[str]) -> set[OptionalInput]:
    """Return the optional inputs that the variables ``names`` are computed from."""
    used = {each for name in names for each in VARIABLES[name].inputs}
    return {each for each in get_args(OptionalInput) if each in used}


def computable(names: Iterable[str], offered: Collection[OptionalInput]) -> list[str]:
    """Return, in order, the ``names`` that need no optional input beyond those ``offered``."""
    return [name for name in names if inputs_needed([name]).issubset(offered)]


def _require_columns(tracks: Ragged, names: Collection[str]) -> None:
    for needed, fields in _TRACK_COLUMNS.items():
        if not all(field in tracks.columns for field in fields) and needed in inputs_needed(names):
            raise MissingInputError(
                f"the jets have no {needed}, which the finder uses. Give their tracks "
                f"{' and '.join(fields)}, use the finder `paper`, or train one on input like this, "
                "which then does without."
            )


def measure(
    jets: Jets,
    definition: JetDefinition,
    settings: VariableSettings,
    names: Collection[str],
) -> Measurement:
    """Compute the variables ``names``. Those of a faulty jet are NaN.

    It is an error if the tracks lack a column that one of them needs.
    """
    _require_columns(jets.tracks, names)
    parts, wanted = jets.constituents, set(names)
    too_large = parts.counts > MAX_CONSTITUENTS
    if np.count_nonzero(too_large):
        jets = replace(jets, constituents=replace(parts, counts=parts.counts * ~too_large))

    values: dict[str, Floats] = {}
    tables = []
    for group in groups():
        if wanted.isdisjoint(group.names):
            continue
        table = group.compute(jets, definition, settings)
        if not wanted.issuperset(group.names):
            table = table[[name in wanted for name in group.names]]
        values.update(zip([name for name in group.names if name in wanted], table, strict=True))
        tables.append(table)

    # Only an object that a track seeded may have no constituents.
    finite = (parts.counts > 0) | definition.track_seeds
    with np.errstate(invalid="ignore", over="ignore"):
        kinematics = jets.pt + jets.eta + jets.phi + jets.mass
        finite &= np.isfinite(sum((table.sum(axis=0) for table in tables), kinematics))
    if np.count_nonzero(faulty := ~finite | too_large):
        for table in tables:
            table[:, faulty] = np.nan
    return Measurement(values, ~finite & ~too_large, too_large)
