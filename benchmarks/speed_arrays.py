"""The calls on arrays: `substructure`, the BDTs and `score`, with and without AVX-512."""

import json
import os
import subprocess
import sys
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import awkward as ak
import numpy as np
import xgboost
from cpp import variables_in_cpp
from samples import QCD, nano_events
from timing import Cost, Row, in_turns, row

import anomaly
import anomaly_processors as processors
from anomaly.finder.export import exported

RECIPES = ("paper", "extended")
_ONLY_AVX2 = {
    "NUMBA_CPU_NAME": "haswell",
    "NUMBA_CPU_FEATURES": "+avx2,+fma,+bmi2",
    "NPY_DISABLE_CPU_FEATURES": "X86_V4 AVX512_ICL AVX512_SPR",
}


def real_jets() -> ak.Array:
    """Return the packaged QCD jets."""
    return ak.to_packed(ak.flatten(processors.read_jets(nano_events(QCD))))


def _jets_by_size(jets: ak.Array) -> Iterator[ak.Array]:
    """Yield real jets, then larger ones of real constituents drawn from many jets."""
    parts, random = jets.constituents[["pt", "eta", "phi"]], np.random.default_rng(0)
    yield parts
    dphi = (parts.phi - jets.phi + np.pi) % (2 * np.pi) - np.pi
    pool = ak.flatten(ak.zip({"pt": parts.pt, "eta": parts.eta - jets.eta, "phi": dphi}))
    for size, count in [(40, 8000), (100, 2000), (200, 600)]:
        sizes = random.poisson(size, count)
        picks = np.concatenate([random.choice(len(pool), n, replace=False) for n in sizes])
        yield ak.to_packed(ak.unflatten(pool[picks], sizes))


def _substructure(peers: Path, parts: ak.Array) -> Row:
    theirs, expected = variables_in_cpp(peers, parts)
    expected[:, 0] = np.maximum(expected[:, 0], 1e-6)
    found, names = (
        anomaly.substructure(parts),
        ("epsilon_j", "tau1", "tau2", "tau3", "e1", "e2", "e3"),
    )
    values = np.column_stack(
        [10 ** found.lambda_j.to_numpy(), *(found[k].to_numpy() for k in names)]
    )
    differing = np.sum(~np.isclose(values, expected, rtol=1e-4, atol=1e-12).all(axis=1))
    size = round(ak.mean(ak.num(parts)))
    work = f"`substructure`, a jet of {size} ({differing} of {len(parts):,} differ by 1e-4)"
    (ours,) = in_turns(5, partial(anomaly.substructure, parts))
    return row(work, ours.per(len(parts)), "C++ FastJet", theirs.per(len(parts)))


def _responses(finder: anomaly.Finder, jets: ak.Array) -> Row:
    scores, files, predictions = finder.score(jets), exported(finder), []
    values = {key: scores[key].to_numpy() for key in finder.recipe.variable_names}
    for each in files["manifest.json"]["bdts"].values():
        model = bytearray(json.dumps(files[each["file"]]).encode())
        inputs = np.column_stack([values[key] for key in each["inputs"]]).astype(np.float32)
        predictions.append(
            partial(xgboost.Booster({"nthread": 1}, model_file=model).inplace_predict, inputs)
        )
    ours, theirs = in_turns(
        5, partial(finder.grid.ensemble.margins, values), lambda: [p() for p in predictions]
    )
    work = f"BDT responses, {finder.recipe.name}, a jet"
    return row(work, ours.per(len(jets)), "xgboost", theirs.per(len(jets)))


def _scored(recipe: str, jets: ak.Array) -> tuple[Cost, list[bool]]:
    finder = anomaly.Finder.load(recipe)
    (cost,) = in_turns(5, partial(finder.score, jets))
    return cost.per(len(jets)), finder.score(jets).anomalous.to_list()


def rows(peers: Path, scratch: Path) -> Iterator[Row]:
    """Time the calls, and check their values too."""
    jets = real_jets()
    for parts in _jets_by_size(jets):
        yield _substructure(peers, parts)
    for recipe in RECIPES:
        yield _responses(anomaly.Finder.load(recipe), jets)
        ours, decisions = _scored(recipe, jets)
        yield row(f"`score`, {recipe}, a jet of {len(jets):,}", ours)
        yield row(f"`score`, {recipe}, a jet of 100", _scored(recipe, jets[:100])[0])
        if "avx512f" in Path("/proc/cpuinfo").read_text():
            env = os.environ | _ONLY_AVX2 | {"NUMBA_CACHE_DIR": str(scratch)}
            cost, others = json.loads(
                subprocess.check_output([sys.executable, __file__, recipe], env=env)
            )
            differing = np.sum(np.not_equal(decisions, others))
            work = f"`score`, {recipe}, on AVX2 alone ({differing} decisions differ)"
            yield row(work, Cost(*cost), "with AVX-512", ours)


if __name__ == "__main__":
    print(json.dumps(_scored(sys.argv[1], real_jets())))
