"""Both recipes, an isolation forest and an autoencoder at equal leakage, and how flat that is.

Usage: sensitivity.py TRAIN.json TEST.json [SUITE_DIR] [--without]

The ready finders must have been trained on TRAIN.json. With --without, each class in turn
is left out of training, to see how often it is flagged.
"""

import sys
import tempfile
from pathlib import Path

import awkward as ak
import numpy as np
from samples import QUIET, nano_events
from sklearn.ensemble import IsolationForest
from sklearn.neural_network import MLPRegressor
from sklearn.preprocessing import QuantileTransformer
from timing import table

import anomaly_processors as processors
from anomaly import Finder, Recipe
from anomaly.controls.split import draw_lots, is_held_out
from anomaly.core.typing import Columns, Floats, Mask
from anomaly.jets.arrays import Jets
from anomaly.kernels.cones import count_in_cone
from anomaly_processors.inputs.filesets import resolve
from anomaly_processors.reading.chunk import Reader

RATES = Recipe.load("extended").total_rates
Sample = list[tuple[Jets, Mask]]


def read(inputs: object) -> dict[str, Sample]:
    """Return each dataset's jets, truth-matched if it is of a class, and which of them lead."""
    samples: dict[str, Sample] = {}
    for name, dataset in resolve(inputs).items():
        for path, _ in dataset.files:
            chunk = Reader().read(nano_events(path), None, track_extras=True)
            jets, matched = chunk.jets, np.ones(len(chunk.jets), bool)
            if name in ("photon", "electron", "tau"):
                truth = chunk.truth().select(chunk.event).directions()
                matched = count_in_cone(*truth, jets.eta, jets.phi, 0.0, 0.4) > 0
            samples.setdefault(name, []).append((jets.select(matched), chunk.leading[matched]))
    return samples


def columns(finder: Finder, sample: Sample) -> Columns:
    """Return the jets' variables, decisions, ranks and halves."""
    parts = []
    for jets, leading in sample:
        decisions = finder.decide(jets)
        about = {"leading": leading, "held_out": is_held_out(draw_lots(jets, 0))}
        parts.append(decisions.measurement.values | about | {"passed": decisions.anomalous})
    return {key: np.concatenate([part[key] for part in parts]) for key in parts[0]}


class Baseline:
    """One detector for each class, on the extended variables. A jet must be odd to them all."""

    def __init__(self, kind: str, controls: dict[str, Columns], names: list[str]) -> None:
        self.kind, self.names, self.models = kind, names, {}
        for name, control in controls.items():
            inputs = self._inputs(control)[~control["held_out"]]
            scaler = QuantileTransformer(random_state=0).fit(inputs)
            if kind == "isolation forest":
                model = IsolationForest(n_estimators=200, random_state=0).fit(inputs)
            else:
                scaled = scaler.transform(inputs[:20_000])
                model = MLPRegressor(
                    hidden_layer_sizes=(64, 12, 64), early_stopping=True, random_state=0
                ).fit(scaled, scaled)
            self.models[name] = scaler, model
        self.held_out = [self.scores(c)[:, c["held_out"]] for c in controls.values()]

    def _inputs(self, values: Columns) -> Floats:
        return np.column_stack([values[name] for name in self.names])

    def scores(self, values: Columns) -> Floats:
        """Return how odd each jet is to each class."""
        inputs, scores = self._inputs(values), []
        for scaler, model in self.models.values():
            if self.kind == "isolation forest":
                scores.append(-model.score_samples(inputs))
            else:
                scaled = scaler.transform(inputs)
                scores.append(((model.predict(scaled) - scaled) ** 2).mean(axis=1))
        return np.array(scores)

    def thresholds(self, rates: list[float]) -> Floats:
        """Adjust each class's threshold in turn, so that it spends its whole rate."""
        cuts = np.full(len(rates), -np.inf)
        for index in list(range(len(rates))) * 6:
            scores = self.held_out[index]
            others = np.delete(scores > cuts[:, None], index, axis=0).all(axis=0)
            cuts[index] = np.quantile(np.where(others, scores[index], -1e9), 1 - rates[index])
        return cuts


def compare(train: str, test: dict[str, Sample], scratch: Path) -> None:
    """Print the share of leading jets that pass, and the extended recipe's flatness."""
    extended = Finder.load("extended")
    controls = {name: columns(extended, each) for name, each in read(train).items()}
    tested = {name: columns(extended, each) for name, each in test.items()}
    names = extended.recipe.variable_names
    baselines = [Baseline(kind, controls, names) for kind in ("isolation forest", "autoencoder")]
    scores = [{name: each.scores(values) for name, values in tested.items()} for each in baselines]
    for scale in (1, 0.1):
        rates = {name: scale * rate for name, rate in RATES.items()}
        passed = {}
        for recipe in ("extended", "paper"):
            finder, _ = processors.calibrate(recipe, train, scratch / "f", rates, running=QUIET)
            passed[recipe] = {name: columns(finder, each)["passed"] for name, each in test.items()}
        for baseline, own in zip(baselines, scores, strict=True):
            cuts = baseline.thresholds([rates[name] for name in controls])[:, None]
            passed[baseline.kind] = {name: (each > cuts).all(axis=0) for name, each in own.items()}
        rows = [
            [
                name,
                *(f"{100 * each[name][values['leading']].mean():.2f}" for each in passed.values()),
            ]
            for name, values in tested.items()
        ]
        table([f"Rates x {scale}", *passed], rows)
        flatness(
            {name: tested[name] | {"passed": passed["extended"][name]} for name in rates}, rates
        )


def flatness(tested: dict[str, Columns], rates: dict[str, float]) -> None:
    """Print each slice's rate in percent, and in brackets its distance from the target in sigma."""
    rows: dict[str, list[str]] = {}
    for name, values in tested.items():
        slices = {"all": values["jet_pt"] > 0, "leading": values["leading"]}
        slices |= {"other": ~values["leading"], "above 150 GeV": values["jet_pt"] > 150}
        for axis in ("jet_pt", "abs_eta", "pileup"):
            third = np.searchsorted(np.quantile(values[axis], [1 / 3, 2 / 3]), values[axis])
            slices |= {f"{axis}, third {k + 1}": third == k for k in range(3)}
        for label, inside in slices.items():
            seen, rate = values["passed"][inside].mean(), rates[name]
            sigmas = (seen - rate) / np.sqrt(rate * (1 - rate) / inside.sum())
            rows.setdefault(label, []).append(f"{100 * seen:.2f} ({sigmas:+.1f})")
    table(["Extended", *tested], [[label, *cells] for label, cells in rows.items()])


def without_each_class(train: str, test: dict[str, Sample], scratch: Path) -> None:
    """Print how often a class is flagged by finders that never saw it."""
    rows, paper = [], Recipe.load("paper")
    for absent in RATES:
        rates = {name: rate for name, rate in RATES.items() if name != absent}
        shared = {"classes": list(rates), "rates": rates}
        # The paper's BDTs keep their variables; a class that is absent gives way to the electron.
        swap = {absent: "electron"}
        pairs = [
            pair.model_dump()
            | {k: swap.get(getattr(pair, k), getattr(pair, k)) for k in ("signal", "background")}
            for pair in paper.method.bdts
        ]
        vetoes = [veto for veto in paper.method.vetoes if veto.against != absent]
        recipes = (
            Recipe.load("extended").changed(shared),
            paper.changed(shared | {"bdts": pairs, "vetoes": vetoes}),
        )
        row = [absent]
        for recipe in recipes:
            finder, _ = processors.train(train, scratch / "f", recipe, running=QUIET)
            values = columns(finder, test[absent])
            row.append(f"{100 * ak.mean(values['passed'][values['leading']]):.1f}")
        rows.append(row)
    table(["Left out", "extended", "paper"], rows)


def main(train: str, test: str, *others: str) -> None:
    """Run the comparison."""
    samples = read(test)
    for suite in (Path(each) for each in others if each != "--without"):
        for fileset in sorted(suite.glob("*/*/fileset.json")):
            (sample,) = read(fileset).values()
            samples[str(fileset.parent.relative_to(suite))] = sample
    with tempfile.TemporaryDirectory() as scratch:
        (without_each_class if "--without" in others else compare)(train, samples, Path(scratch))


if __name__ == "__main__":
    main(*sys.argv[1:])
