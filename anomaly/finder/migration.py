"""Finder files of earlier format versions, rewritten as today's with the same decisions."""

from typing import Any

Document = dict[str, Any]


def _from_version_1(document: Document) -> Document:
    """Name the method, and drop the other one's keys. Such a finder kept no calibration sample."""
    recipe = dict(document["recipe"])
    if recipe.get("oddness"):
        del recipe["bdts"], recipe["vetoes"]
        table = {key: recipe["table"][key] for key in ("bins", "confidence")}
        # Its odd jets were one family, in a mix that the recipe did not record.
        mix = {"families": {"odd": "any odd jet"}, "decays": [], "altered": []}
        oddness = recipe["oddness"] | mix | {"reserved_share": 0.0, "tower_size": 0.087}
        recipe |= {"method": "extended", "table": table, "oddness": oddness}
    else:
        recipe.pop("oddness", None)
        recipe["method"] = "paper"
    return document | {"recipe": recipe, "calibration": {}}


#: By version, the step to the next one.
MIGRATIONS = {1: _from_version_1}
