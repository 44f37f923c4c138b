"""The mistag rates that a recipe asks for."""

from typing import NamedTuple

from ..core.statistics import TOTAL
from .model import Recipe


class Promise(NamedTuple):
    """At most ``target`` of a class passes in a segment, or in total, as ``selection`` shows."""

    against: str
    selection: str
    segment: str
    target: float


def promises_of(recipe: Recipe) -> list[Promise]:
    """List a recipe's targets. A class's total rate replaces those of its segments."""
    jets = recipe.training.jets
    return [
        Promise(veto.against, jets, veto.segment, veto.target)
        for veto in recipe.method.segment_targets()
        if veto.against not in recipe.rates
    ] + [
        # The other jets in a photon's event are QCD, and evaluation never cuts on truth.
        Promise(name, "leading" if name in recipe.training.truth else jets, TOTAL, rate)
        for name, rate in recipe.total_rates.items()
    ]
