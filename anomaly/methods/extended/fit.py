"""Fitting the classifier of the standard classes and the families of odd jets."""

from collections.abc import Mapping

import numpy as np
from numpy.random import Generator

from ...bdt.trees import BDT
from ...bdt.xgboost import boost
from ...controls.counts import Tally
from ...core.errors import InputError
from ...core.typing import Columns
from ...variables import measure
from ..settings import SharedSettings
from .axes import axis_edges, to_effective_counts
from .odd_jets import odd_jets
from .settings import Oddness

# All odd jets together weigh as much as this many standard classes.
_ODD_WEIGHT = 3.0
_MIN_ODD, _MAX_ODD = 60_000, 400_000


def _shuffled(random: Generator, samples: list[Columns], names: list[str], count: int) -> Columns:
    """Draw each variable by itself: jets that are odd in no way that was foreseen."""
    each_class = count // len(samples)
    return {
        name: random.permutation(np.ravel([random.choice(s[name], each_class) for s in samples]))
        for name in names
    }


def _by_effective_count(sample: Columns, shared: SharedSettings) -> Columns:
    """Give each bin of pT the weight of its effective count."""
    pt_bin = axis_edges(shared.jets, [])["jet_pt"].searchsorted(sample["jet_pt"])
    weight = np.abs(sample["weight"])
    sums = Tally.count(pt_bin, weight, (int(pt_bin.max()) + 1,))
    return sample | {"weight": weight * to_effective_counts(sums.weight, sums.square)[pt_bin]}


def odd_families(
    settings: Oddness, shared: SharedSettings, samples: Mapping[str, Columns]
) -> list[Columns]:
    """Return the variables of each family's odd jets."""
    random, names = np.random.default_rng(shared.training.seed), settings.variables
    wanted = settings.odd_per_standard * sum(len(each["weight"]) for each in samples.values())
    count = int(np.clip(wanted, _MIN_ODD, _MAX_ODD))
    batches: dict[str, list[Columns]] = {family: [] for family in settings.families}
    for family, jets in odd_jets(random, settings, shared.jets, samples, count):
        found = measure(jets, shared.jets, shared.variables, names)
        batches[family].append({k: found.values[k][found.sound].astype(np.float32) for k in names})
    *_, last_family = batches.values()
    shuffled_count = round(count * settings.shuffled_share)
    last_family.append(_shuffled(random, list(samples.values()), names, shuffled_count))

    families = []
    for own in batches.values():
        columns = {name: np.concatenate([batch.pop(name) for batch in own]) for name in names}
        families.append(columns | {"weight": np.ones(len(columns[names[0]]))})
    return families


def fit_classifier(
    settings: Oddness, shared: SharedSettings, samples: Mapping[str, Columns], threads: int
) -> list[BDT]:
    """Return a BDT for each standard class, and then one for each family of odd jets."""
    if not settings.mix():
        raise InputError("The recipe has no odd jets for these classes. Add to oddness.decays.")
    families = odd_families(settings, shared, samples)
    sizes = np.array([len(family["weight"]) for family in families])
    totals = [*[1.0] * len(samples), *(_ODD_WEIGHT * sizes / sizes.sum())]
    classes = [*(_by_effective_count(each, shared) for each in samples.values()), *families]
    return boost(
        classes, totals, settings.variables, shared.boosting, threads=threads, softmax=True
    )
