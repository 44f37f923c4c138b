"""Draws the README's picture. Usage: leakage.py TRAIN.json TEST.json PICTURE.png."""

import sys
import tempfile
from pathlib import Path

from samples import QUIET

import anomaly_processors as processors
from anomaly import Recipe, plots

if __name__ == "__main__":
    train, test, picture = sys.argv[1:]
    points: dict[str, list] = {"extended": [], "paper": []}
    with tempfile.TemporaryDirectory() as name:
        for recipe, evaluations in points.items():
            for scale in (1, 0.3, 0.1):
                rates = {k: scale * v for k, v in Recipe.load("extended").total_rates.items()}
                finder, _ = processors.calibrate(
                    recipe, train, Path(name, "f"), rates, running=QUIET
                )
                folder = Path(name, f"{recipe}{scale}")
                evaluations.append(
                    processors.evaluate(finder, test, folder, running=QUIET).histograms
                )
    figure = plots.efficiency_against_leakage(points, ["diphoton", "dielectron", "ditau"])
    figure.savefig(picture, dpi=90)
