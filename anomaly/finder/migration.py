"""Finder files of earlier format versions, rewritten as today's with the same decisions."""

from typing import Any

Document = dict[str, Any]


def _from_version_1(document: Document) -> Document:
    """Name the method, and drop the other one's keys. Such a finder kept no calibration sample."""
    recipe = dict(document["recipe"])
    if recipe.get("oddness"):
        del recipe["bdts"], recipe["vetoes"]
        table = {key: recipe["table"][key] for key in ("bins", "confidence")}
        recipe |= {"method": "extended", "table": table}
    else:
        recipe.pop("oddness", None)
        recipe["method"] = "paper"
    return document | {"recipe": recipe, "calibration": {}}


#: By version, the step to the next one.
MIGRATIONS = {1: _from_version_1}
