"""Made-up jets with every step of a finder's answer, to check another implementation against."""

import itertools
from typing import Any

import numpy as np

from ..jets.geometry import delta_phi
from .finder import Finder
from .self_test import Probe, probe_jets

# By kind of prong: its particles, their hadronic fraction, whether they are tracked, their spread.
_PRONGS = [(1, 0.0, False, 0.0), (1, 0.0, True, 0.0), (3, 1.0, True, 0.02), (12, 0.6, True, 0.12)]
_PRONG_COUNTS = (1, 2, 3)
# In units of the finder's cut.
_JET_PT = (1.1, 1.6, 5.0, 20.0)
_SOFT_DEPOSITS = 6


def _made_up_jet(
    random: np.random.Generator, pt: float, max_eta: float, prongs: int, kind: tuple
) -> Probe:
    size, hadronic, tracked, spread = kind
    hard, eta, phi = prongs * size, random.uniform(-max_eta, max_eta), random.uniform(2.9, 3.1)
    fractions = random.dirichlet(np.full(hard, 2.0))
    places = random.normal(0, 0.1, (prongs, 2)).repeat(size, 0) + random.normal(
        0, spread, (hard, 2)
    )
    places = np.vstack(
        [places - fractions @ places, random.uniform(-0.28, 0.28, (_SOFT_DEPOSITS, 2))]
    )
    deposits = {
        "pt": np.append(pt * fractions, random.uniform(0.6, 2.5, _SOFT_DEPOSITS)),
        "eta": eta + places[:, 0],
        "phi": delta_phi(phi + places[:, 1], 0.0),
        "hadFraction": np.append(
            random.normal(hadronic, 0.3 * (0 < hadronic < 1), hard), random.random(_SOFT_DEPOSITS)
        ).clip(0, 1),
    }
    count = hard * tracked
    tracks = {
        "pt": deposits["pt"][:count] * random.uniform(0.8, 1.1, count) * (0.6 if size > 3 else 1),
        "eta": deposits["eta"][:count] + random.normal(0, 0.015, count),
        "phi": delta_phi(deposits["phi"][:count], random.normal(0, 0.015, count)),
        "charge": random.choice([-1.0, 1.0], count),
        "dxy": random.normal(0, 0.008 if size == 3 else 0.002, count),
        "dxyErr": np.full(count, 0.002),
    }
    lists = [{k: v.round(5).tolist() for k, v in each.items()} for each in (deposits, tracks)]
    jet = {
        "pt": pt,
        "eta": round(eta, 5),
        "phi": round(phi, 5),
        "rho": round(random.uniform(5, 30), 2),
    }
    return Probe(**jet, constituents=lists[0], tracks=lists[1])


def _record(jet: Probe) -> dict[str, Any]:
    """Return a jet as ``Finder.score`` takes it."""
    record = jet.model_dump(include={"pt", "eta", "phi", "rho"})
    for name, columns in {"constituents": jet.constituents, "tracks": jet.tracks}.items():
        rows = zip(*columns.values(), strict=True)
        record[name] = [dict(zip(columns, row, strict=True)) for row in rows]
    return record


def vectors(finder: Finder, margin_names: list[str]) -> list[dict[str, Any]]:
    """Return jets of one to three prongs, each with its variables, margins and decision."""
    random, cuts = np.random.default_rng(0), finder.recipe.jets
    made_up = [
        _made_up_jet(random, factor * cuts.min_pt, 0.95 * cuts.max_eta, prongs, kind)
        for factor, prongs, kind in itertools.product(_JET_PT, _PRONG_COUNTS, _PRONGS)
    ]
    decisions = finder.decide(probe_jets(made_up))
    values = decisions.measurement.values
    margins = dict(zip(margin_names, finder.grid.ensemble.margins(values), strict=True))
    return [
        {
            "jet": _record(jet),
            "variables": {name: float(column[index]) for name, column in values.items()},
            "margins": {name: float(column[index]) for name, column in margins.items()},
            "anomalous": bool(decisions.anomalous[index]),
        }
        for index, jet in enumerate(made_up)
        if decisions.judged[index]
    ]
