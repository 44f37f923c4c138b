"""Figures from the histograms of an evaluation. Each function returns a matplotlib figure."""

from .efficiency import efficiency_against_leakage, efficiency_by_segment, efficiency_curves
from .paper import paper_figures, response_planes, sorted_cells
from .roc_curves import roc
from .variables import distributions

__all__ = [
    "distributions",
    "efficiency_against_leakage",
    "efficiency_by_segment",
    "efficiency_curves",
    "paper_figures",
    "response_planes",
    "roc",
    "sorted_cells",
]
