"""The extended method: one classifier of the standard classes and of odd jets."""

from collections.abc import Collection, Mapping, Sequence
from typing import Any, Self

from ...bdt.trees import BDT
from ...core.typing import Columns
from ...jets.arrays import Jets
from ...variables.registry import BUILT_IN_VARIABLES
from ..base import Method, require_few_cells
from ..settings import SharedSettings
from .fit import fit_classifier
from .format_1 import MixtureGrid
from .particles import particle_columns
from .settings import Oddness
from .table import FamilyGrid

_CELLS_PER_BIN = 1000


class ExtendedMethod(Method):
    """The default method."""

    oddness: Oddness

    def check(self, shared: SharedSettings) -> None:
        """Refuse too large a table."""
        require_few_cells(len(shared.classes) * self.table.bins * _CELLS_PER_BIN)

    def required_variables(self) -> list[str]:
        """Return the axes along which the mistag rates are made flat."""
        return ["jet_pt", "abs_eta"]

    def particle_columns(self, jets: Jets, shared: SharedSettings) -> dict[str, Any]:
        """Return the jets whole, for odd jets to be built from."""
        return {"pt": jets.pt, "eta": jets.eta, **particle_columns(jets, shared.jets.radius)}

    def optional_variables(self) -> list[str]:
        """Return the classifier's inputs, and the pT that the thresholds follow."""
        return [*self._inputs(), self.oddness.threshold_pt]

    def _inputs(self) -> list[str]:
        # With both kinds of pT, it would learn the jets' calibration from their ratio.
        usual = [name for name in BUILT_IN_VARIABLES if name != "uncorrected_pt"]
        return [*(self.oddness.variables or usual), *self.oddness.extra_variables]

    def settled(self, shared: SharedSettings, computable: Collection[str]) -> Self:
        """Name the classifier's inputs, and keep the odd jets that the classes can supply."""
        inputs = [name for name in dict.fromkeys(self._inputs()) if name in computable]
        changes: dict[str, Any] = {"variables": inputs, "extra_variables": [], "priors": {}}
        if self.oddness.threshold_pt not in computable:
            changes["threshold_pt"] = "jet_pt"
        oddness = self.oddness.for_classes(shared.classes).model_copy(update=changes)
        return self.model_copy(update={"oddness": oddness})

    def total_rates(self, shared: SharedSettings) -> dict[str, float]:
        """Return a rate for every class: the one given, or else its default."""
        return {k: shared.rates.get(k, self.oddness.default_rate(k)) for k in shared.classes}

    def scope(self, jets: str) -> str:
        """Say for which jets the rates were set."""
        return (
            f"The rates were set for {jets}, in each range of pT, |eta| and pile-up that the "
            "control samples cover. Jets beyond those are flagged as extrapolated."
        )

    def fit(self, shared: SharedSettings, halves: Mapping[str, Columns], threads: int) -> list[BDT]:
        """Build odd jets, and fit the classifier."""
        return fit_classifier(self.oddness, shared, halves, threads)

    def grid(self, shared: SharedSettings, bdts: Sequence[BDT]) -> FamilyGrid:
        """Return the table's axes."""
        grid = MixtureGrid if self.oddness.priors else FamilyGrid
        return grid(self.oddness, self.table, shared, bdts)
