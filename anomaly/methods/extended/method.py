"""The extended method: one classifier of the standard classes and of odd jets."""

import statistics
from collections.abc import Collection, Mapping, Sequence
from typing import ClassVar, Self

from ...bdt.trees import BDT
from ...core.typing import Columns
from ...variables.registry import BUILT_IN_VARIABLES
from ..base import Method, require_few_cells
from ..settings import SharedSettings
from .fit import fit_oddness
from .settings import Oddness
from .table import OddnessGrid

_CELLS_PER_BIN = 1000
# Found so that the mixture needs little adjusting when the thresholds are set.
_PRIOR_EXPONENT = -1.5


class ExtendedMethod(Method):
    """The default method."""

    learns_from_particles: ClassVar[bool] = True

    oddness: Oddness

    def check(self, shared: SharedSettings) -> None:
        """Refuse too large a table."""
        require_few_cells(len(shared.classes) * self.table.bins * _CELLS_PER_BIN)

    def required_variables(self) -> list[str]:
        """Return the axes along which the mistag rates are made flat."""
        return ["jet_pt", "abs_eta"]

    def optional_variables(self) -> list[str]:
        """Return the classifier's inputs."""
        return [*(self.oddness.variables or BUILT_IN_VARIABLES), *self.oddness.extra_variables]

    def settled(self, shared: SharedSettings, computable: Collection[str]) -> Self:
        """Name the classifier's inputs, and weigh the classes by their rates."""
        rates = self.total_rates(shared)
        typical = statistics.geometric_mean(rates.values())
        priors = {k: round((v / typical) ** _PRIOR_EXPONENT, 6) or 1e-6 for k, v in rates.items()}
        inputs = [name for name in dict.fromkeys(self.optional_variables()) if name in computable]
        changes = {"variables": inputs, "extra_variables": [], "priors": priors}
        return self.model_copy(update={"oddness": self.oddness.model_copy(update=changes)})

    def total_rates(self, shared: SharedSettings) -> dict[str, float]:
        """Return a rate for every class: the one given, or else its default."""
        rates = self.oddness.default_rates | shared.rates
        return {name: rates.get(name, self.oddness.other_rate) for name in shared.classes}

    def scope(self, jets: str) -> str:
        """Say for which jets the rates hold."""
        return (
            f"The rates hold for {jets}, in each range of pT, |eta| and pile-up that the "
            "control samples cover. Jets beyond those are flagged as extrapolated."
        )

    def fit(self, shared: SharedSettings, halves: Mapping[str, Columns]) -> list[BDT]:
        """Build odd jets, and fit the classifier."""
        return fit_oddness(self.oddness, shared, halves)

    def grid(self, shared: SharedSettings, bdts: Sequence[BDT]) -> OddnessGrid:
        """Return the table's axes."""
        return OddnessGrid(self.oddness, self.table, shared, bdts)
