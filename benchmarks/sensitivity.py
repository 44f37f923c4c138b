"""The ready finder's efficiencies and mistag rates at several working points.

Usage: sensitivity.py TEST.json [SUITE_DIR [CONTROLS_TEST.json]]

TEST.json has the paper's test samples; suite.sh and controls.sh make the others.
"""

import itertools
import sys
from pathlib import Path

import numpy as np
import xgboost
from labelled_jets import RATES, joined, leading, passing, read, read_suite
from timing import table

from anomaly import Finder
from anomaly.core.statistics import Sums, count_to_show, effective_count
from anomaly.core.typing import Columns

WORKING_POINTS = {
    "The paper's": {},
    "A tenth": {name: rate / 10 for name, rate in RATES.items()},
    "`qcd=3e-4`": {"qcd": 3e-4},
    "`qcd=1e-4`": {"qcd": 1e-4},
}
QCD_RATES = (RATES["qcd"], 3e-3, 3e-4, 1e-4)
PT_EDGES = (50, 100, 200, 500, 1000, 2000)


def efficiencies(finders: dict[str, Finder], samples: dict[str, Columns]) -> None:
    """Print the percentage of each sample that passes at each working point."""
    rows = [
        [
            name,
            len(jets["weight"]),
            *(f"{100 * passing(f, jets).mean():.3g}" for f in finders.values()),
        ]
        for name, jets in samples.items()
    ]
    table(["Leading jets", "Jets", *finders], rows)


def flatness(finders: dict[str, Finder], controls: dict[str, Columns]) -> None:
    """Print, for parts of each class, the jets that pass over those that its rate allows."""
    columns = {}
    for label, finder in finders.items():
        for name in finder.recipe.rates or RATES:
            jets, rate = controls[name], finder.recipe.total_rates[name]
            parts = {"all": jets["jet_pt"] > 0, "leading": jets["leading"]}
            parts |= {"not leading": ~jets["leading"], "with a neighbour": jets["crowded"]}
            for low, high in itertools.pairwise(PT_EDGES):
                parts[f"{low} to {high} GeV"] = (low < jets["jet_pt"]) & (jets["jet_pt"] <= high)
            for axis in ("abs_eta", "pileup"):
                upper = jets[axis] > np.quantile(jets[axis], 2 / 3)
                parts[f"top third in `{axis}`"] = upper
            passes = passing(finder, jets)
            columns[f"{label}, {name}"] = [
                f"{passes[inside].sum()} / {rate * inside.sum():.1f}" for inside in parts.values()
            ]
    table(["Passed / allowed", *columns], zip(parts, *columns.values(), strict=True))


def ceiling(signal: Columns, qcd: Columns, names: list[str]) -> list[str]:
    """Return the efficiencies of a BDT that is shown the signal, against QCD of the same pT.

    Each half of the signal is judged by a BDT of the other half. No other class is vetoed.
    """
    edges = np.quantile(signal["jet_pt"], np.linspace(0, 0.95, 7))
    pt_bin = np.searchsorted(edges, qcd["jet_pt"])
    inside = (pt_bin > 0) & (pt_bin < len(edges))
    weight = 1 / np.bincount(pt_bin)[pt_bin[inside]]
    background = np.column_stack([qcd[name][inside] for name in names]).astype(np.float32)
    inputs = np.column_stack([signal[name] for name in names]).astype(np.float32)
    fitted = np.random.default_rng(0).random(len(weight)) < min(0.3, 8000 / len(weight))
    settings = {"objective": "binary:logistic", "max_depth": 4, "colsample_bytree": 0.3}
    settings |= {"learning_rate": 0.15, "max_bin": 64, "nthread": 1}
    shown = effective_count(Sums(weight[~fitted].sum(), np.square(weight[~fitted]).sum()))

    passed = np.zeros(len(QCD_RATES))
    for half in (0, 1):
        own = inputs[half::2]
        data = xgboost.DMatrix(
            np.vstack([background[fitted], own]),
            np.repeat([0, 1], [fitted.sum(), len(own)]),
            weight=np.append(weight[fitted] / weight[fitted].mean(), np.ones(len(own))),
        )
        predict = xgboost.train(settings, data, 100).inplace_predict
        options = {"weights": weight[~fitted], "method": "inverted_cdf"}
        cuts = np.quantile(predict(background[~fitted]), 1 - np.array(QCD_RATES), **options)
        passed += (predict(inputs[1 - half :: 2])[:, None] > cuts).sum(axis=0)
    return [
        f"{100 * count / len(inputs):.0f}" if shown >= count_to_show(rate, 0.9) else ""
        for count, rate in zip(passed, QCD_RATES, strict=True)
    ]


def suite(finder: Finder, signals: dict[str, Columns], qcd: Columns) -> None:
    """Print each model's efficiency against the QCD rate, and beside it the ceiling."""
    finders = [finder.with_rates(qcd=rate) for rate in QCD_RATES]
    found = {k: [100 * passing(f, jets).mean() for f in finders] for k, jets in signals.items()}
    names = finder.recipe.variable_names
    rows = [
        [name, len(jets["weight"]), *(f"{x:.0f}" for x in found[name]), *ceiling(jets, qcd, names)]
        for name, jets in signals.items()
    ]
    rates = [f"{rate:g}" for rate in QCD_RATES]
    table(["Model", "Jets", *rates, *(f"Ceiling, {rate}" for rate in rates)], rows)
    for half in ("design", "unseen"):
        own = [each[0] for name, each in found.items() if name.startswith(half)]
        print(f"{half}: mean {np.mean(own):.1f}, least {np.min(own):.1f}")


def largest_loss(finder: Finder, signals: dict[str, Columns]) -> None:
    """Print the most that loosening one class's rate costs any signal, in standard errors."""
    tenth, rows = WORKING_POINTS["A tenth"], []
    steps = {f"{name}, from a tenth": (tenth, {name: rate}) for name, rate in RATES.items()}
    steps |= {f"{name}, doubled": (RATES, {name: 2 * rate}) for name, rate in RATES.items()}
    tight = {name: max(rate / 100, finder.tightest_rates[name]) for name, rate in RATES.items()}
    steps |= {f"{name}, from a hundredth": (tight, {name: rate}) for name, rate in RATES.items()}
    for label, (start, change) in steps.items():
        before, after = finder.with_rates(**start), finder.with_rates(**start | change)
        losses = {}
        for name, jets in signals.items():
            was, now = passing(before, jets), passing(after, jets)
            losses[name] = (was.sum() - now.sum()) / np.sqrt(len(was) * was.var() + 1)
        worst = max(losses, key=losses.get)
        rows.append([label, worst, f"{losses[worst]:.1f}", sum(x > 1 for x in losses.values())])
    table(["Loosened", "Worst model", "Its loss", "Models that lose over 1"], rows)


def main(test: str, suite_folder: str | None = None, more_controls: str | None = None) -> None:
    """Print every table that the samples allow."""
    finder = Finder.load("extended")
    finders = {label: finder.with_rates(**rates) for label, rates in WORKING_POINTS.items()}
    samples = read(test, finder.recipe)
    efficiencies(finders, {name: leading(jets) for name, jets in samples.items()})
    more = read(more_controls, finder.recipe) if more_controls else {}
    controls = {k: joined([each[k] for each in (samples, more) if k in each]) for k in RATES}
    flatness(finders, controls)
    if suite_folder:
        signals = {name: leading(jets) for name, jets in samples.items() if name not in RATES}
        signals |= read_suite(Path(suite_folder), finder.recipe)
        suite(finder, signals, controls["qcd"])
        largest_loss(finder, signals)


if __name__ == "__main__":
    main(*sys.argv[1:])
