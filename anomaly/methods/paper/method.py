"""The paper's method: BDTs between pairs of classes, and a veto in each segment."""

from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor

import numpy as np

from ...bdt.evaluator import Ensemble
from ...bdt.trees import BDT
from ...bdt.xgboost import boost
from ...core.typing import Columns
from ..base import Method, require_few_cells
from ..settings import SharedSettings, Veto, require_known, require_unique
from .settings import Pair, PaperSettings, SmoothedTable
from .table import PairGrid


class PaperMethod(PaperSettings, Method):
    """The method of Chakraborty, Iyer and Roy, arXiv:1707.07084."""

    table: SmoothedTable

    def check(self, shared: SharedSettings) -> None:
        """Refuse unknown and repeated names, and too large a table."""
        require_unique("BDT", (pair.name for pair in self.bdts))
        require_unique("veto", (f"{veto.against} in {veto.segment}" for veto in self.vetoes))
        for pair in self.bdts:
            require_unique(f"in {pair.name}, the class", [pair.signal, pair.background])
            require_unique(f"in {pair.name}, the variable", pair.variables)
            require_known("bdts: unknown class", [pair.signal, pair.background], shared.classes)
        for veto in self.vetoes:
            require_known("vetoes: unknown class", [veto.against], shared.classes)
            require_known("vetoes: unknown segment", [veto.segment], shared.segment_names)
        require_few_cells(len(shared.segments) * self.table.bins ** len(self.bdts))

    def required_variables(self) -> list[str]:
        """Return the BDTs' inputs."""
        return [name for pair in self.bdts for name in pair.variables]

    def segment_targets(self) -> list[Veto]:
        """Return the vetoes."""
        return self.vetoes

    def scope(self, jets: str) -> str:
        """Say for which jets the rates were set."""
        return (
            f"The rates were set for {jets} with the control samples' spectrum. "
            "Other jets, and above all harder ones, can pass more often."
        )

    def fit(self, shared: SharedSettings, halves: Mapping[str, Columns], threads: int) -> list[BDT]:
        """Fit the BDTs side by side, and record the range of each one's margin."""

        def fit_pair(pair: Pair) -> BDT:
            classes = halves[pair.background], halves[pair.signal]
            (bdt,) = boost(classes, [1, 1], pair.variables, shared.boosting, threads=1)
            ensemble = Ensemble([bdt])
            margin = np.hstack([ensemble.margins(each) for each in classes])
            low, high = float(margin.min()), float(margin.max())
            return bdt.model_copy(update={"low": low, "high": high if high > low else low + 1})

        with ThreadPoolExecutor(threads) as pool:
            return list(pool.map(fit_pair, self.bdts))

    def grid(self, shared: SharedSettings, bdts: Sequence[BDT]) -> PairGrid:
        """Return the table's axes."""
        return PairGrid(self, shared, bdts)
