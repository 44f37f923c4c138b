"""Figures from the histograms of an evaluation. Each function returns a matplotlib figure."""

from .efficiency import efficiency_by_segment, efficiency_curves

__all__ = ["efficiency_by_segment", "efficiency_curves"]
