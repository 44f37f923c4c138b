"""Fitting the classifier of the standard classes and the odd one."""

from collections.abc import Mapping

import numpy as np

from ...bdt.trees import BDT
from ...bdt.xgboost import boost
from ...core.typing import Columns
from ...variables import measure
from ..settings import SharedSettings
from .odd_jets import odd_batches
from .padded_jets import Parts
from .settings import Oddness

# The odd class has many kinds, so it weighs as much as two standard ones.
_ODD_WEIGHT = 2.0
_MIN_ODD, _MAX_ODD = 60_000, 400_000
_THREADS = 2


def fit_oddness(
    settings: Oddness, shared: SharedSettings, halves: Mapping[str, Columns]
) -> list[BDT]:
    """Return a BDT for each standard class, and a last one for the odd class."""
    names = settings.variables
    random = np.random.default_rng(shared.training.seed)
    standard = [halves[name] for name in shared.classes]
    wanted = settings.odd_per_standard * sum(len(each["lot"]) for each in standard)
    count = int(np.clip(wanted, _MIN_ODD, _MAX_ODD))

    pools = [Parts.of(each) for each in standard]
    prong_shares = [settings.prong_shares.get(name, 1.0) for name in shared.classes]
    batches = []
    for parts in odd_batches(random, pools, count, settings.composite_share, prong_shares):
        found = measure(parts.jets(), shared.jets, shared.variables, names)
        batches.append({k: v[found.sound].astype(np.float32) for k, v in found.values.items()})
    # Shuffled columns: whatever is far from every standard jet in no way that was foreseen.
    each_class = round(count * settings.shuffled_share / len(standard))
    batches.append(
        {
            name: random.permutation(
                np.ravel([random.choice(c[name], each_class) for c in standard])
            )
            for name in names
        }
    )
    odd = {name: np.concatenate([batch[name] for batch in batches]) for name in names}
    odd["weight"] = np.ones(len(odd[names[0]]))
    totals = [*[1.0] * len(standard), _ODD_WEIGHT]
    return boost([*standard, odd], totals, names, shared.boosting, threads=_THREADS, softmax=True)
