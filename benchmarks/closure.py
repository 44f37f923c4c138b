"""Checks on simulated samples: their agreement with the reference, and the control samples.

Usage: closure.py TRAIN.json TEST.json SIMULATED_DIR RECIPE

SIMULATED_DIR has a folder for each of photon, electron, tau, qcd, z-electrons, z-taus and
z-radiative, from `anomaly simulate`.
"""

import sys
import tempfile
from pathlib import Path

import awkward as ak
import numpy as np
from samples import QUIET, nano_events
from scipy.stats import ks_2samp
from sensitivity import RATES, columns, read
from timing import table

import anomaly_processors as processors
from anomaly import Finder, InputError, Recipe
from anomaly.kernels.cones import count_in_cone
from anomaly_processors.layouts.particles import read_truth
from anomaly_processors.reading.chunk import Reader

CONTROLS = {
    "electron": ("z-electrons", "z-electrons", [11]),
    "tau": ("z-taus", "z-taus", [15]),
    "photon": ("z-radiative", "z-radiative", [22]),
    "qcd": ("qcd", "dijets", [1, 2, 3, 4, 5, 21]),
}


def agreement(train: str, simulated: Path, scratch: Path) -> None:
    """Print Table 1 for the fresh samples, and the variable in which each agrees least."""
    finder, reference, rows = Finder.load("extended"), read(train), []
    for name in reference:
        results = processors.evaluate("paper", simulated / name, scratch / name, running=QUIET)
        shares = [100 * row.occupancy for row in results.efficiencies if row.selection == "leading"]
        a, b = (columns(finder, each) for each in (read(simulated / name)[name], reference[name]))
        tests = {
            key: ks_2samp(a[key][a["leading"]], b[key][b["leading"]], method="asymp")
            for key in finder.recipe.variable_names
        }
        worst = min(tests, key=lambda key: tests[key].pvalue)
        cells = (f"{share:.1f}" for share in [*shares[:7], sum(shares[7:9])])
        least = f"`{worst}`: D = {tests[worst].statistic:.3f}, p = {tests[worst].pvalue:.1g}"
        rows.append([name, a["leading"].sum(), *cells, least])
    segments = [*finder.recipe.segment_names[:7], "HC3+"]
    table(["Fresh", "Jets", *segments, "Least agreement"], rows)


def purity(folder: Path, selection: str, codes: list[int]) -> tuple[int, float]:
    """Return how many jets a selection picks, and their weighted share with such a particle."""
    matched, weights = [], []
    for path in sorted(folder.glob("*.root")):
        chunk = Reader.from_options({"selection": selection}).read(nano_events(path), None)
        truth, jets = read_truth(chunk.branches, chunk.layout), chunk.jets
        starts, counts, pt, eta, phi = truth.select(chunk.event).directions()
        wanted = pt * np.isin(np.abs(truth["pdgId"]), codes)
        if codes == [22]:
            # A radiated photon is no hard particle, but a jet without a parton must be one.
            wanted = pt * np.isin(np.abs(truth["pdgId"]), CONTROLS["qcd"][2])
        near = count_in_cone(starts, counts, wanted, eta, phi, jets.eta, jets.phi, 0.0, 0.4) > 0
        matched.append(~near if codes == [22] else near)
        weights.append(chunk.weight[chunk.event])
    return sum(map(len, matched)), np.average(
        np.concatenate(matched), weights=np.concatenate(weights)
    )


def control_samples(train: str, test: str, simulated: Path, scratch: Path, base: str) -> None:
    """Train with each truth-free sample in turn, and print its class's rate on true objects."""
    rows, true_objects = [], read(test)
    recipe = Recipe.load(base, rates=RATES)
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
        values = columns(finder, true_objects[name])
        rate = ak.mean(values["passed"][values["leading"]])
        rows.append([*row, f"{100 * finder.recipe.total_rates[name]:.2f}", f"{100 * rate:.2f}"])
    table(["Class", "Selection", "Jets", "Purity, %", "Rate, %", "True objects that pass, %"], rows)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        agreement(sys.argv[1], Path(sys.argv[3]), Path(folder))
        control_samples(sys.argv[1], sys.argv[2], Path(sys.argv[3]), Path(folder), sys.argv[4])
