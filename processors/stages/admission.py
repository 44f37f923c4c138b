"""Whether a finder fits some input. ``evaluate`` and ``inspect`` ask alike."""

from contextlib import suppress
from dataclasses import astuple, dataclass
from functools import cache
from typing import Any

import numpy as np

from anomaly.core.errors import InputError
from anomaly.core.statistics import Moments
from anomaly.finder import file as finder_file
from anomaly.finder.guard import Conditions
from anomaly.jets.arrays import Detector, JetDefinition
from anomaly.recipes.model import RECIPES

from ..inputs.addresses import Address
from ..layouts.schema import Layout
from ..reading.chunk import Chunk
from ..reading.reader import Reader
from ..reading.survey import Needs
from ..reading.surveyed import File, SurveyedDataset
from ..reading.user_events import read_file
from .totals import Total

#: How many of a file's events ``inspect`` reads.
FIRST_EVENTS = 300
_PILEUP = "moments:pileup"


def pileup_sums(chunk: Chunk) -> dict[str, Any]:
    """Return the sums by which :meth:`Admission.outside` judges a dataset's pile-up."""
    return {_PILEUP: np.array(astuple(_pileup(chunk)))}


def _pileup(chunk: Chunk) -> Moments:
    return Moments.of(chunk.jets.rho[chunk.leading & ~chunk.unphysical])


@dataclass(frozen=True)
class Admission:
    """Refuses datasets outside a finder's ``conditions``, unless told to ``extrapolate``."""

    conditions: Conditions
    layout: Layout | None
    extrapolate: bool = False

    def before_reading(self, dataset: SurveyedDataset) -> list[str]:
        """Check what the files' surveys show; return why no rate can be claimed."""
        reasons = []
        for contents in dataset.contents:
            foreign = self.conditions.foreign(contents.jets)
            if missing := self.conditions.missing(contents.offers):
                fault = " and ".join(filter(None, [foreign, missing]))
                raise self._refusal(dataset.file_with(contents), fault, measurable=False)
            if foreign and not self.extrapolate:
                raise self._refusal(dataset.file_with(contents), foreign)
            reasons += [foreign] if foreign else []
        return list(dict.fromkeys(reasons))

    def outside(self, total: Total) -> list[str]:
        """Check the pile-up too, from :func:`pileup_sums`; return why no rate can be claimed."""
        reasons = self.before_reading(total.dataset)
        if fault := self.conditions.uncovered(Moments.from_array(total.sums[_PILEUP])):
            if not self.extrapolate:
                file = max(total.dataset.files, key=lambda each: each.survey.entries)
                raise self._refusal(file, f"in the dataset {total.dataset.name!r}, {fault}")
            reasons.append(fault)
        return reasons

    def _refusal(self, file: File, fault: str, *, measurable: bool = True) -> InputError:
        fitting = []
        with suppress(InputError):
            fitting = [
                name for name, why in ready_finders(file.address, self.layout).items() if not why
            ]
        anyway = " To measure anyway, with no claim on the rates, add --extrapolate."
        return InputError(
            f"{file.name}: the finder does not fit: {fault}. {remedy(fitting)}"
            + (anyway if measurable else "")
        )


def remedy(fitting: list[str]) -> str:
    """Name the ready finders that fit, or the commands that make one."""
    if fitting:
        return f"Use the ready finder {' or '.join(f'`{name}`' for name in fitting)}."
    return (
        "No ready finder fits. Make one with `anomaly train --card CARD.tcl -o FINDER` for a "
        "Delphes card, or with `anomaly train CONTROLS -o FINDER` on control samples like it."
    )


@cache
def _ready_conditions() -> dict[str, Conditions]:
    contents = {path.stem: finder_file.read(path)[0] for path in sorted(RECIPES.glob("*.json"))}
    return {name: Conditions.of(c.recipe, c.controls.values()) for name, c in contents.items()}


def ready_finders(address: Address, layout: Layout | None) -> dict[str, str | None]:
    """Return, for each ready finder, why it does not fit a file's first events; or None."""

    @cache
    def first_events(jets: JetDefinition) -> Chunk:
        return read_file(address, Reader(layout), Needs(jets), FIRST_EVENTS)

    def misfit(conditions: Conditions) -> str | None:
        try:
            chunk = first_events(conditions.jets.model_copy(update={"detector": Detector()}))
        except InputError as error:
            return str(error).removeprefix(f"{address.name}: ")
        if (contents := chunk.file.survey.contents) is None:
            return None
        return (
            conditions.foreign(contents.jets)
            or conditions.missing(contents.offers)
            or conditions.uncovered(_pileup(chunk))
        )

    return {name: misfit(conditions) for name, conditions in _ready_conditions().items()}
