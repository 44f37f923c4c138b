"""A finder as files that xgboost and correctionlib evaluate, from C++ too."""

from typing import Any

from ..bdt.xgboost import xgboost_model
from .finder import Finder

TABLE, MANIFEST = "table.json", "manifest.json"


def exported(finder: Finder) -> dict[str, Any]:
    """Return the JSON data of each file, by its name."""
    grid, recipe = finder.grid, finder.recipe
    variables, names, node = grid.exported(finder.table)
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
