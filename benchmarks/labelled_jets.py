"""Jets of known origin as columns, for the benchmarks of the physics."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from anomaly import Finder, Recipe
from anomaly.core.typing import Columns, Mask
from anomaly_processors.inputs.datasets import classes_of, resolve
from anomaly_processors.inputs.metadata import Metadata
from anomaly_processors.reading.reader import Reader
from anomaly_processors.reading.survey import Needs
from anomaly_processors.reading.user_events import read_file
from anomaly_processors.stages.control_jets import control_jets

RATES = Recipe.load("extended").total_rates


def read(inputs: object, recipe: Recipe) -> dict[str, Columns]:
    """Return, by class or signal, the variables of its jets; a class's are truth-matched."""
    datasets, parts = resolve(inputs), {}
    for name, its_class in classes_of(datasets).items():
        every_jet = recipe.model_copy(
            update={
                "classes": [its_class],
                "training": recipe.training.model_copy(update={"jets": "all"}),
            }
        )
        for address in datasets[name].files:
            chunk = read_file(address, Reader(), Needs(recipe.jets, truth=True))
            chunk = replace(chunk, metadata=Metadata(label=its_class))
            _, columns, _ = control_jets(chunk, every_jet, recipe.variable_names)
            parts.setdefault(its_class, []).append(columns)
    return {name: joined(own) for name, own in parts.items()}


def read_suite(folder: Path, recipe: Recipe) -> dict[str, Columns]:
    """Return the leading jets of each model that suite.sh made."""
    models = {}
    for fileset in sorted(folder.glob("*/*/fileset.json")):
        (columns,) = read(fileset, recipe).values()
        models[str(fileset.parent.relative_to(folder))] = leading(columns)
    return models


def joined(parts: list[Columns]) -> Columns:
    """Put jets together."""
    return {key: np.concatenate([part[key] for part in parts]) for key in parts[0]}


def leading(jets: Columns) -> Columns:
    """Pick the hardest jet of each event."""
    return {key: column[jets["leading"]] for key, column in jets.items()}


def passing(finder: Finder, jets: Columns) -> Mask:
    """Decide jets from their variables."""
    return finder.grid.passes(finder.table, finder.grid.locate(jets, finder.table).coordinates)
