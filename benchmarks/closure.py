"""Checks on simulated samples: their agreement with the reference, and the control samples.

Usage: closure.py TRAIN.json TEST.json SIMULATED_DIR RECIPE

SIMULATED_DIR has a folder for each of photon, electron, tau, qcd, z-electrons, z-taus and
z-radiative, from `anomaly simulate`.
"""

import sys
import tempfile
from pathlib import Path

import numpy as np
from labelled_jets import RATES, leading, passing, read
from samples import QUIET
from scipy.stats import ks_2samp
from timing import table

import anomaly_processors as processors
from anomaly import InputError, Recipe
from anomaly_processors.inputs.addresses import Address
from anomaly_processors.layouts.particles import read_truth
from anomaly_processors.reading.reader import Reader
from anomaly_processors.reading.survey import Needs
from anomaly_processors.reading.user_events import read_file

CONTROLS = {
    "electron": ("z-electrons", "z-electrons", [11]),
    "tau": ("z-taus", "z-taus", [15]),
    "photon": ("z-radiative", "z-radiative", [22]),
    "qcd": ("qcd", "dijets", [1, 2, 3, 4, 5, 21]),
}


def agreement(train: str, simulated: Path, scratch: Path) -> None:
    """Print Table 1 for the fresh samples, and the variable in which each agrees least."""
    recipe = Recipe.load("extended").changed({"variables": {"reference_pt": "jet"}})
    reference, rows = read(train, recipe), []
    for name in reference:
        results = processors.evaluate("paper", simulated / name, scratch / name, running=QUIET)
        shares = [100 * row.occupancy for row in results.efficiencies if row.selection == "leading"]
        a, b = leading(read(simulated / name, recipe)[name]), leading(reference[name])
        tests = {key: ks_2samp(a[key], b[key], method="asymp") for key in recipe.variable_names}
        worst = min(tests, key=lambda key: tests[key].pvalue)
        cells = (f"{share:.1f}" for share in [*shares[:7], sum(shares[7:9])])
        least = f"`{worst}`", f"{tests[worst].statistic:.3f}", f"{tests[worst].pvalue:.1g}"
        rows.append([name, a["leading"].sum(), *cells, *least])
    segments = [*recipe.segment_names[:7], "HC3+"]
    table(["Fresh", "Jets", *segments, "Variable", "D", "p"], rows)


def purity(folder: Path, selection: str, codes: list[int]) -> tuple[int, float]:
    """Return how many jets a selection picks, and their weighted fraction with such a particle."""
    matched, weights = [], []
    for path in sorted(folder.glob("*.root")):
        reader = Reader.from_options({"selection": selection})
        chunk = read_file(Address(str(path)), reader, reader.needs(Needs(truth=True)))
        truth = read_truth(chunk.branches, chunk.layout)
        # A radiated photon is no hard particle, but a jet without a parton must be one.
        wanted = np.isin(np.abs(truth["pdgId"]), CONTROLS["qcd"][2] if codes == [22] else codes)
        near = chunk.count_near_jets(truth, wanted, 0.4) > 0
        matched.append(~near if codes == [22] else near)
        weights.append(chunk.weight[chunk.event])
    return sum(map(len, matched)), np.average(
        np.concatenate(matched), weights=np.concatenate(weights)
    )


def control_samples(train: str, test: str, simulated: Path, scratch: Path, base: str) -> None:
    """Train with each truth-free sample in turn, and print its class's rate on true objects."""
    recipe = Recipe.load(base, rates=RATES)
    rows, true_objects = [], read(test, recipe)
    for name, (sample, selection, codes) in CONTROLS.items():
        picked, pure = purity(simulated / sample, selection, codes)
        inputs = processors.load_fileset(train) | {name: [simulated / sample]}
        options = {"running": QUIET, "selection": {name: selection}}
        row = [name, f"`{selection}`", picked, f"{100 * pure:.1f}"]
        try:
            finder, _ = processors.train(inputs, scratch / "f", recipe, **options)
        except InputError as error:
            rows.append([*row, "", str(error)])
            continue
        rate = passing(finder, leading(true_objects[name])).mean()
        rows.append([*row, f"{100 * finder.recipe.total_rates[name]:.2f}", f"{100 * rate:.2f}"])
    table(["Class", "Selection", "Jets", "Purity, %", "Rate, %", "True objects that pass, %"], rows)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        agreement(sys.argv[1], Path(sys.argv[3]), Path(folder))
        control_samples(sys.argv[1], sys.argv[2], Path(sys.argv[3]), Path(folder), sys.argv[4])
