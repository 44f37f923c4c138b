"""The figures of a results folder."""

from pathlib import Path

from anomaly import plots

from .results import Results


def write_figures(folder: Path, results: Results) -> None:
    """Write the efficiency plots."""
    for draw in (plots.efficiency_by_segment, plots.efficiency_curves):
        draw(results.histograms).savefig(folder / f"{draw.__name__}.png", dpi=120)
