"""Measuring jets, and telling which of them can be judged."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass, replace

import numpy as np

from ..core.errors import MissingInputError
from ..core.typing import Floats, Mask
from ..jets.arrays import MAX_CONSTITUENTS, JetDefinition, Jets
from .definitions import OptionalInput, VariableSettings
from .registry import groups

_TRACK_FIELDS = {"track charges": {"charge"}, "impact parameters": {"dxy", "dxyErr"}}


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
    used = (group for group in groups() if not group.names.keys().isdisjoint(names))
    return {group.needs for group in used if group.needs}


def computable(names: Iterable[str], offered: Collection[OptionalInput]) -> list[str]:
    """Return, in order, the ``names`` that need no optional input beyond those ``offered``."""
    return [name for name in names if inputs_needed([name]).issubset(offered)]


def _lacks(jets: Jets, needed: OptionalInput | None) -> bool:
    return not jets.tracks.columns.keys() >= _TRACK_FIELDS.get(needed or "", set())


def measure(
    jets: Jets,
    definition: JetDefinition,
    settings: VariableSettings,
    names: Collection[str],
    *,
    skip_missing: bool = False,
) -> Measurement:
    """Compute the variables ``names``. Those of a faulty jet are NaN.

    Variables whose input the jets lack are an error, or with ``skip_missing`` left out.
    """
    parts = jets.constituents
    too_large = parts.counts > MAX_CONSTITUENTS
    if np.count_nonzero(too_large):
        jets = replace(jets, constituents=replace(parts, counts=parts.counts * ~too_large))
    values: dict[str, Floats] = {}
    computed: dict[object, dict[str, Floats]] = {}
    for group in groups():
        if group.names.keys().isdisjoint(names):
            continue
        if skip_missing and group.needs == "rho" and np.isnan(jets.rho).all() and len(jets):
            continue
        if not _lacks(jets, group.needs):
            if group.compute not in computed:
                computed[group.compute] = group.compute(jets, definition, settings)
            found = computed[group.compute]
            values |= {name: found[name] for name in group.names if name in names}
        elif not skip_missing:
            raise MissingInputError(
                f"the jets have no {group.needs}, which the finder uses. Use the finder `paper`, "
                "or train one on input like this, which then does without."
            )

    # Only an object that a track seeded may have no constituents.
    finite = (parts.counts > 0) | definition.track_seeds
    with np.errstate(invalid="ignore", over="ignore"):
        finite &= np.isfinite(sum([jets.eta, jets.phi, jets.mass, *values.values()], jets.pt))
    if np.count_nonzero(faulty := ~finite | too_large):
        for column in values.values():
            column[faulty] = np.nan
    return Measurement(values, ~finite & ~too_large, too_large)
