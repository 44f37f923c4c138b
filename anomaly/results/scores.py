"""The histograms of a finder's scores: those behind ROC curves, p-values and kinds of jet."""

from typing import Any

import hist
import numpy as np

from ..core.typing import Columns, Floats, Mask
from ..finder.finder import Decisions, Finder
from ..variables import Variable
from .histograms import JetFiller, passed_axis

KINDS = "kinds"
#: Tight cuts crowd towards an oddness of 1, and this axis spreads them out.
LOGIT = Variable("oddness_logit", "ln(oddness / (1 - oddness))", -4, 12, bins=400)
_ODDNESS = Variable("oddness", "Oddness", 0, 1, bins=40)


def score_quantities(finder: Finder) -> list[Variable]:
    """Return the axes of the responses, the oddness and the p-values."""
    responses = [each for each in finder.grid.responses if each.name != _ODDNESS.name]
    p_values = [
        Variable(f"p_{name}", f"p-value under {name}", 1e-6, 1, bins=30, log=True)
        for name in finder.recipe.classes
    ]
    return [*responses, _ODDNESS, LOGIT, *p_values]


def score_values(finder: Finder, decisions: Decisions) -> Columns:
    """Return each jet's values of the :func:`score_quantities`."""
    location = decisions.location
    oddness = finder.oddness(location)
    with np.errstate(divide="ignore"):
        logit = np.log(oddness / (1 - oddness))
    p_values = {f"p_{name}": each for name, each in finder.p_values(location).items()}
    return location.responses | {_ODDNESS.name: oddness, LOGIT.name: logit} | p_values


def count_kinds(finder: Finder, decisions: Decisions, leading: Mask) -> Floats:
    """Count the judged jets of each kind, without weights, for the :func:`kind_axes`."""
    filler = JetFiller.of(leading, decisions.anomalous, decisions.judged.astype(np.float64))
    return filler.fill(decisions.location.kind, len(finder.kinds) + 1)


def kind_axes(finder: Finder) -> list[Any]:
    """Return the axes ``kind`` and ``passed``."""
    # ROOT's axes of words have an overflow, so this one is read back with one.
    return [hist.axis.StrCategory(list(finder.kinds), name="kind", label="Kind"), passed_axis()]
