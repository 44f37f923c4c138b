"""Deciding on one event from numpy arrays, as in a trigger. It needs neither coffea nor dask.

Particles are mappings of columns, as in the native layout: deposits have pt, eta, phi
and hadFraction; tracks come from the primary vertex and have pt, eta and phi, and for
the extended recipe also charge, dxy and dxyErr.
"""

import math
from collections.abc import Collection, Mapping

import numpy as np
from numpy.typing import ArrayLike

from .core.errors import InputError
from .core.typing import Mask
from .finder.finder import Finder
from .jets.arrays import Jets, Ragged, floats
from .jets.clustering import FoundJets, find_jets
from .jets.fields import CONSTITUENT_FIELDS, DIRECTION
from .jets.pileup import Density
from .jets.track_seeded import seeded_jets

Particles = Mapping[str, ArrayLike]
_START = np.zeros(1, np.int64)


def _one_list(particles: Particles, of: str, fields: Collection[str]) -> Ragged:
    if missing := [name for name in fields if name not in particles]:
        raise InputError(f"The {of} need the column {missing[0]!r}; they have {list(particles)}.")
    try:
        table = np.array([*particles.values()], np.float64)
        _, size = table.shape
    except ValueError:
        raise InputError(
            f"The columns {', '.join(particles)} must hold numbers, and be of one length."
        ) from None
    return Ragged(_START, np.array([size]), dict(zip(particles, table, strict=True)))


def _anomalous(
    finder: Finder, found: FoundJets, deposits: Ragged, tracks: Ragged, rho: float
) -> Mask:
    if finder.recipe.jets.track_seeds:
        accepted = found.select(finder.recipe.jets.accepts(found.pt, found.eta))
        found = found.followed_by(seeded_jets(accepted, deposits, tracks, finder.recipe.jets))
    density = np.full(len(found.pt), rho)
    jets = Jets(*found[1:5], density, found.constituents, tracks.select(found.event))
    # One event says nothing of a sample's pile-up or make-up, so only its jets are checked.
    jets = finder.conditions.admitted(jets, extrapolate=True, representative=False)
    return finder.decide(jets).anomalous


def decide_jets(
    finder: Finder,
    jets: Particles,
    constituents: Particles,
    tracks: Particles,
    rho: float = math.nan,
) -> Mask:
    """Return whether each of an event's jets is anomalous.

    ``jets`` have pt, eta and phi, and each of the ``constituents`` a ``jetIdx``. Objects
    that tracks seed, if the finder has them, follow the jets.
    """
    axes, deposits = (
        _one_list(jets, "jets", DIRECTION),
        _one_list(constituents, "constituents", (*CONSTITUENT_FIELDS, "jetIdx")),
    )
    count, owner = len(axes["pt"]), deposits.columns.pop("jetIdx")
    order = owner.argsort(kind="stable")
    bounds = owner[order].searchsorted(np.arange(count + 1))
    columns = {name: column[order] for name, column in deposits.columns.items()}
    parts = Ragged(bounds[:-1], bounds[1:] - bounds[:-1], columns)
    pt, eta, phi = axes["pt"], axes["eta"], axes["phi"]
    found = FoundJets(np.zeros(count, np.int64), pt, eta, phi, np.zeros(count), parts)
    return _anomalous(finder, found, deposits, _one_list(tracks, "tracks", DIRECTION), rho)


def decide_event(
    finder: Finder, deposits: Particles, tracks: Particles, rho: float | None = None
) -> bool:
    """Cluster a whole event, and return whether it holds an anomalous jet.

    With no ``rho``, the grid median of the deposits is taken.
    """
    towers = _one_list(deposits, "deposits", CONSTITUENT_FIELDS)
    density = Density.grid_median(towers) if rho is None else Density.uniform(floats([rho]))
    found = find_jets(towers, density, finder.recipe.jets)
    central = float(np.float32(density.ranges["rho"][0]))
    return bool(
        _anomalous(finder, found, towers, _one_list(tracks, "tracks", DIRECTION), central).any()
    )
