"""The conditions under which a finder's rates hold, and the refusal of jets outside them."""

import math
from collections.abc import Collection, Iterable
from typing import Protocol, Self

import numpy as np

from ..core.errors import InputError, MissingInputError
from ..core.schema import Model
from ..core.statistics import Moments
from ..jets.arrays import JetDefinition, Jets
from ..jets.sanity import diagnose, examine
from ..recipes.model import Recipe
from ..variables import OptionalInput, inputs_needed

# In standard deviations of the control jets' rho. Their own RMS distance from the mean is 1.
_RHO_REACH, _RHO_CHANCE = 1.8, 3.0
# In GeV. Without pile-up, rho is the underlying event's, which varies with the process.
_LEAST_RHO_REACH = 3.0
# Single tracks may have no impact parameter; if this many have none, the input has none.
_ENOUGH_TRACKS = 10
_TRAIN = "Use a finder that was trained on input like it; `anomaly inspect FILE` names ready ones."


class _Control(Protocol):
    @property
    def conditions(self) -> dict[str, Moments]: ...


class Conditions(Model):
    """What a finder needs of its input, and what its control samples were like."""

    jets: JetDefinition
    needs: list[OptionalInput]
    rho: Moments

    @classmethod
    def of(cls, recipe: Recipe, controls: Iterable[_Control]) -> Self:
        """Gather them from a finder's recipe and control samples."""
        rho = sum((control.conditions["rho"] for control in controls), Moments())
        return cls(jets=recipe.jets, needs=sorted(inputs_needed(recipe.variable_names)), rho=rho)

    def missing(self, offered: Collection[OptionalInput]) -> str | None:
        """Say what the finder's variables need that is not ``offered``."""
        lacking = [each for each in self.needs if each not in offered]
        return f"it has no {' and no '.join(lacking)}, which the finder uses" if lacking else None

    def foreign(self, definition: JetDefinition) -> str | None:
        """Say how jets of a ``definition`` differ in kind from the control jets."""
        return self.jets.conflict(definition)

    def uncovered(self, rho: Moments) -> str | None:
        """Say how the pile-up of some jets lies outside that of the control jets."""
        if rho.mean is None or self.rho.mean is None:
            return None
        distance = math.hypot(rho.mean - self.rho.mean, rho.deviation)
        reach = max(_RHO_REACH * self.rho.deviation, _LEAST_RHO_REACH)
        if distance <= reach + _RHO_CHANCE * self.rho.deviation / math.sqrt(rho.count):
            return None
        return (
            f"its pile-up density is {rho.mean:.1f} ± {rho.deviation:.1f} GeV, but the finder's "
            f"control samples have {self.rho.mean:.1f} ± {self.rho.deviation:.1f}"
        )

    def admitted(
        self,
        jets: Jets,
        origin: JetDefinition | None = None,
        *,
        extrapolate: bool = False,
        representative: bool = True,
    ) -> Jets:
        """Refuse jets in memory that are foreign or misread; give rare faulty ones a pT of NaN.

        Args:
            jets: The jets, whether or not they pass the finder's cuts.
            origin: How they were made, if they come from a file, which was checked as a whole.
            extrapolate: Accept jets of another kind, detector or pile-up.
            representative: False for jets picked by what they are, or for a single event's.
        """
        accepted = self.jets.accepts(jets.pt, jets.eta).nonzero()[0]
        inside = jets if len(accepted) == len(jets) else jets.select(accepted)
        offered = _offered_by(inside, checked=origin is not None) if self.needs else ()
        if len(inside) and (fault := self.missing(offered)):
            raise MissingInputError(f"The input cannot be judged: {fault}. {_TRAIN}")
        unphysical, evidence = examine(inside, self.jets)
        if diagnosis := diagnose(evidence, representative=representative and not origin):
            raise InputError(f"The input cannot be right: {diagnosis.message()}")
        if not extrapolate:
            fault = self.foreign(origin) if origin else None
            # The jets of one event share its rho, so they are one measurement of it.
            fault = fault or self.uncovered(Moments.of(np.unique(inside.rho)))
            if fault:
                raise InputError(
                    f"No rate would hold for this input: {fault}. {_TRAIN} To measure anyway, "
                    "pass extrapolate=True."
                )
        return jets.voiding(accepted[unphysical])


def _offered_by(jets: Jets, *, checked: bool) -> set[OptionalInput]:
    """Return the optional inputs of jets. Those of a ``checked`` file have no empty columns."""
    tracks = jets.tracks.columns
    has_dxy = tracks.keys() >= {"dxy", "dxyErr"}
    if has_dxy and not checked and len(tracks["dxy"]) >= _ENOUGH_TRACKS:
        has_dxy = not np.isnan(tracks["dxy"]).all()
    has: dict[OptionalInput, bool] = {
        "rho": not np.isnan(jets.rho).all(),
        "track charges": "charge" in tracks,
        "impact parameters": has_dxy,
    }
    return {name for name, there in has.items() if there}
