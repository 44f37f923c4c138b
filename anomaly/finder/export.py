"""A finder as files that xgboost and correctionlib evaluate, from C++ too."""

import functools
from typing import Any

import numpy as np

from ..bdt.xgboost import xgboost_model
from ..methods.extended.table import HIGH, LOW, OddnessGrid
from .finder import Finder

TABLE, MANIFEST = "table.json", "manifest.json"
_FAR = 1e300


def exported(finder: Finder) -> dict[str, Any]:
    """Return the JSON data of each file, by its name."""
    grid, recipe = finder.grid, finder.recipe
    if isinstance(grid, OddnessGrid):
        names = [f"margin_{name}" for name in [*recipe.classes, "odd"]]
        variables, node = list(grid.edges), _oddness_table(finder, grid, names)
    else:
        names = [f"margin_{pair.name}" for pair in recipe.bdts]
        variables, node = list(grid.segmentation.edges), _pair_table(finder, names)
    correction = {
        "name": "anomalous",
        "version": 1,
        "inputs": [{"name": name, "type": "real"} for name in [*variables, *names]],
        "output": {"name": "anomalous", "type": "real", "description": "1 if anomalous, else 0"},
        "data": node,
    }
    bdts = dict(zip(names, grid.bdts, strict=True))
    manifest = {
        "finder": finder.digest,
        "jets": recipe.jets.model_dump(),
        "variables": recipe.variables.model_dump(),
        "bdts": {
            name: {"file": f"{name}.json", "inputs": bdt.variables} for name, bdt in bdts.items()
        },
        "table": {"file": TABLE, "correction": "anomalous", "inputs": [*variables, *names]},
    }
    files = {f"{name}.json": xgboost_model(bdt) for name, bdt in bdts.items()}
    return files | {TABLE: {"schema_version": 2, "corrections": [correction]}, MANIFEST: manifest}


def _binning(edges: dict[str, Any], content: list[Any]) -> dict[str, Any]:
    return {
        "nodetype": "multibinning",
        "inputs": list(edges),
        "edges": [[float(edge) for edge in each] for each in edges.values()],
        "content": content,
        "flow": "clamp",
    }


def _pair_table(finder: Finder, names: list[str]) -> dict[str, Any]:
    segmentation, bins = finder.grid.segmentation, finder.recipe.table.bins
    margins = {
        name: np.linspace(bdt.low, bdt.high, bins + 1)
        for name, bdt in zip(names, finder.grid.bdts, strict=True)
    }
    tables = [
        _binning(margins, finder.table[s].astype(float).ravel().tolist())
        for s in segmentation.boxes
    ]
    boxes = {name: [*edges, _FAR] for name, edges in segmentation.edges.items()}
    return _binning(boxes, tables) if boxes else tables[0]


def _oddness_table(finder: Finder, grid: OddnessGrid, names: list[str]) -> dict[str, Any]:
    """Overwrite the last margin with the oddness, and the first with the nearest class."""
    terms = [f"(x[{index}]+({float(np.log(prior))!r}))" for index, prior in enumerate(grid.priors)]
    largest = functools.reduce(lambda a, b: f"max({a},{b})", terms)
    mixture = "+".join(f"exp({term})" for term in terms)
    nearest = "+".join(f"{index}*({term}=={largest})" for index, term in enumerate(terms))
    edges = {
        names[0]: np.arange(len(terms) + 1),
        **{name: [*each, _FAR] for name, each in grid.edges.items()},
        names[-1]: np.linspace(LOW, HIGH, grid.rank_count + 1),
    }
    node = _binning(edges, finder.table.astype(float).ravel().tolist())
    for name, expression in [(names[0], nearest), (names[-1], f"x[{len(terms)}]-log({mixture})")]:
        rule = {
            "nodetype": "formula",
            "expression": expression,
            "parser": "TFormula",
            "variables": names,
        }
        node = {"nodetype": "transform", "input": name, "rule": rule, "content": node}
    return node
