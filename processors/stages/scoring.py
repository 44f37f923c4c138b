"""The stage that keeps a row for every jet."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from ..reading.chunk import Chunk
from .admission import pileup_sums
from .finder_stage import FinderStage
from .jet_records import to_table
from .summary import Summary
from .totals import Total, count


class Scoring(FinderStage):
    """Judges every jet that passes the finder's cuts, and keeps all that it finds."""

    def summarise(self, chunk: Chunk) -> Summary:
        """Return a row for each jet."""
        decisions = self.finder.decide(chunk.jets)
        verdict = {"anomalous": decisions.anomalous, "judged": decisions.judged}
        columns = self.columns(chunk, decisions, np.arange(len(chunk.jets))) | verdict
        sums = count(chunk, decisions.measurement) | pileup_sums(chunk)
        return Summary(sums, rows=(to_table(columns),))

    def finish(self, totals: Mapping[str, Total]) -> dict[str, Any]:
        """Return the ``datasets``."""
        outside = self.admission.outside
        return {"datasets": {name: t.record(outside=outside(t)) for name, t in totals.items()}}
