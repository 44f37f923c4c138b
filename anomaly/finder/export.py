"""A finder as files that xgboost and correctionlib evaluate, from C++ too."""

from typing import Any

from ..bdt.xgboost import xgboost_model
from ..variables import GLOSSARY, VARIABLES
from .export_vectors import vectors
from .finder import Finder

TABLE, MANIFEST, VECTORS = "table.json", "manifest.json", "test_vectors.json"
_INPUT_UNITS = {"pt": "GeV", "phi": "rad", "rho": "GeV", "charge": "e", "dxy": "cm", "dxyErr": "cm"}


def exported(finder: Finder) -> dict[str, Any]:
    """Return the JSON data of each file, by its name."""
    recipe = finder.recipe
    variables, margins, node, formulas = finder.grid.exported(finder.table)
    correction = {
        "name": "anomalous",
        "version": 1,
        "inputs": [{"name": name, "type": "real"} for name in [*variables, *margins]],
        "output": {"name": "anomalous", "type": "real", "description": "1 if anomalous, else 0"},
        "generic_formulas": list(formulas),
        "data": node,
    }
    bdts = dict(zip(margins, finder.grid.bdts, strict=True))
    manifest = {
        "finder": finder.digest,
        "jets": recipe.jets.model_dump(),
        "variables": recipe.variables.model_dump(),
        "units": _INPUT_UNITS,
        "definitions": {name: _definition(name) for name in recipe.variable_names},
        "glossary": GLOSSARY,
        "rates": _rates(finder),
        "scope": finder.scope,
        "bdts": {
            name: {"file": f"{name}.json", "inputs": bdt.variables} for name, bdt in bdts.items()
        },
        "table": {"file": TABLE, "correction": "anomalous", "inputs": [*variables, *margins]},
        "test_vectors": {"file": VECTORS},
    }
    return {f"{name}.json": xgboost_model(bdt) for name, bdt in bdts.items()} | {
        TABLE: {"schema_version": 2, "corrections": [correction]},
        VECTORS: vectors(finder, margins),
        MANIFEST: manifest,
    }


def _definition(name: str) -> dict[str, Any]:
    return {
        key: getattr(VARIABLES[name], key) for key in ("meaning", "definition", "unit", "inputs")
    }


def _rates(finder: Finder) -> list[dict[str, Any]]:
    return [
        {
            "class": against,
            "selection": selection,
            "segment": segment,
            "target": target,
            "measured": finder.controls[against].rates[segment].model_dump(),
            "calibrated_ranges": finder.controls[against].ranges,
        }
        for against, selection, segment, target in finder.promises
    ]
