"""From generated events to tagged ones, through a filter, a skim or a selection."""

import math
from typing import NamedTuple, Self

import numpy as np

from ..core.statistics import Share, Sums, share
from .efficiency import Efficiency


class Cutflow(NamedTuple):
    """A dataset's events.

    Attributes:
        generated: Those from before any filter or skim, if their number is known.
        read: Those in the files.
        kept: Those that the selection and the luminosity mask kept.
        tagged: Those with an anomalous jet.
        efficiency: The weighted fraction of the kept events that is tagged, with its 68% interval.
        acceptance_x_efficiency: That of the generated events.
        filtered: Whether some generated events were not kept, so that the two differ.
    """

    generated: int | None
    read: int
    kept: int
    tagged: int
    efficiency: Share
    acceptance_x_efficiency: Share
    filtered: bool

    @classmethod
    def of(
        cls, events: Efficiency, read: int, generated: int | None, generated_sumw: float
    ) -> Self:
        """Complete a dataset's total in the selection ``event``."""
        # The squared weights of lost events are unknown: take them to be like the kept ones'.
        growth = generated_sumw / events.whole_sumw if events.whole_sumw > 0 else 0.0
        whole = Sums(generated_sumw, growth * events.whole_sumw2 or generated or 0)
        overall = share(Sums(events.sumw, events.sumw2), whole)
        same_weight = math.isclose(generated_sumw, events.whole_sumw, rel_tol=1e-6)
        return cls(
            generated,
            read,
            kept=events.jets,
            tagged=events.passed,
            efficiency=Share(*np.array([events.efficiency, events.low, events.high])),
            acceptance_x_efficiency=Share(*np.array(overall)),
            filtered=events.jets < (generated or read) or not same_weight,
        )
