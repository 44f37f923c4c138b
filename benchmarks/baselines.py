"""The paper's recipe, an isolation forest and an autoencoder at the default mistag rates.

Usage: baselines.py TRAIN.json TEST.json [--without]

With --without, each class in turn is left out of training, to see how often it is flagged.
"""

import sys

import numpy as np
from labelled_jets import RATES, leading, passing, read
from samples import QUIET
from sklearn.ensemble import IsolationForest
from sklearn.neural_network import MLPRegressor
from sklearn.preprocessing import QuantileTransformer
from timing import table

import anomaly_processors as processors
from anomaly import Finder, Recipe
from anomaly.controls.split import is_held_out
from anomaly.core.typing import Columns, Floats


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
        """Adjust each class's threshold in turn, until its mistag rate equals the target."""
        cuts = np.full(len(rates), -np.inf)
        for index in list(range(len(rates))) * 6:
            scores = self.held_out[index]
            others = np.delete(scores > cuts[:, None], index, axis=0).all(axis=0)
            cuts[index] = np.quantile(np.where(others, scores[index], -1e9), 1 - rates[index])
        return cuts


def compare(train: str, test: str) -> None:
    """Print the percentage of leading jets that pass."""
    recipe = Recipe.load("extended").changed({"variables": {"reference_pt": "jet"}})
    controls = {k: v | {"held_out": is_held_out(v["lot"])} for k, v in read(train, recipe).items()}
    tested = {name: leading(jets) for name, jets in read(test, recipe).items()}
    kinds = "isolation forest", "autoencoder"
    baselines = [Baseline(kind, controls, recipe.variable_names) for kind in kinds]
    scores = [{name: each.scores(jets) for name, jets in tested.items()} for each in baselines]
    for scale in (1, 0.1):
        rates = {name: scale * rate for name, rate in RATES.items()}
        paper = Finder.load("paper").with_rates(**rates)
        passed = {"paper": {name: passing(paper, jets) for name, jets in tested.items()}}
        for baseline, own in zip(baselines, scores, strict=True):
            cuts = baseline.thresholds([rates[name] for name in controls])[:, None]
            passed[baseline.kind] = {name: (each > cuts).all(axis=0) for name, each in own.items()}
        rows = [[k, *(f"{100 * each[k].mean():.2f}" for each in passed.values())] for k in tested]
        table([f"Rates x {scale}", *passed], rows)


def without_each_class(train: str, test: str) -> None:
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
            finder, _ = processors.train(train, recipe=recipe, running=QUIET)
            jets = leading(read(test, finder.recipe)[absent])
            row.append(f"{100 * passing(finder, jets).mean():.1f}")
        rows.append(row)
    table(["Left out", "extended", "paper"], rows)


if __name__ == "__main__":
    (without_each_class if "--without" in sys.argv else compare)(*sys.argv[1:3])
