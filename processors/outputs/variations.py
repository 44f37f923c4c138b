"""Histograms under systematic variations: a ROOT file with a directory for each, and a table."""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import hist

from anomaly.core.statistics import TOTAL
from anomaly.results.efficiency import Efficiency, efficiencies

from ..inputs.places import Place, place_of
from ..stages.variations import joined_by_variation
from .csv_file import write_csv
from .histograms import load_histograms, write_histograms

VARIATIONS, VARIATIONS_TABLE = "variations.root", "variations.csv"
_COLUMNS = ("dataset", "selection", "jets", "passed", "sumw", "efficiency", "low", "high")


def _each_variation(
    histograms: Mapping[str, hist.Hist],
) -> Iterator[tuple[str, dict[str, Any]]]:
    for name in histograms["segments"].axes["variation"]:
        yield name, {key: each[{"variation": name}] for key, each in histograms.items()}


def write_variations(folder: Path, histograms: Mapping[str, hist.Hist]) -> None:
    """Write histograms whose last axis is ``variation``, and their totals as CSV."""
    by_name = _each_variation(histograms)
    flat = {f"{name}/{key}": each for name, own in by_name for key, each in own.items()}
    write_histograms(folder / VARIATIONS, flat)
    rows = (
        [name, *(getattr(row, key) for key in _COLUMNS)]
        for name, row in variation_totals(histograms)
    )
    write_csv(folder / VARIATIONS_TABLE, ["variation", *_COLUMNS], rows)


def load_variations(folder: str | Place) -> dict[str, hist.Hist]:
    """Read the histograms of ``evaluate --vary``, whose last axis is ``variation``."""
    by_variation: dict[str, dict[str, hist.Hist]] = {}
    for key, histogram in load_histograms(place_of(folder) / VARIATIONS).items():
        name, _, quantity = key.partition("/")
        by_variation.setdefault(name, {})[quantity] = histogram
    return joined_by_variation(by_variation)


def variation_totals(histograms: Mapping[str, hist.Hist]) -> list[tuple[str, Efficiency]]:
    """Return each variation's name with its total for each dataset and selection."""
    return [
        (name, row)
        for name, own in _each_variation(histograms)
        for row in efficiencies(own)
        if row.segment == TOTAL
    ]
