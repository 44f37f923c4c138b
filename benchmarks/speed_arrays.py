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
from anomaly.jets.awkward import to_jets
from anomaly.jets.geometry import delta_phi
from anomaly.results.histograms import JetFiller
from anomaly.variables import VARIABLES

RECIPES = ("paper", "extended")
_ONLY_AVX2 = {
    "NUMBA_CPU_NAME": "haswell",
    "NUMBA_CPU_FEATURES": "+avx2,+fma,+bmi2",
    "NPY_DISABLE_CPU_FEATURES": "X86_V4 AVX512_ICL AVX512_SPR",
}


def real_jets() -> ak.Array:
    """Return the packaged QCD jets."""
    return ak.to_packed(ak.flatten(processors.read_jets(nano_events(QCD))))


def enlarged(jets: ak.Array, size: int, count: int) -> ak.Array:
    """Give ``count`` real jets about ``size`` real constituents each, drawn from many jets."""
    parts, random = jets.constituents, np.random.default_rng(size)
    offsets = {"eta": parts.eta - jets.eta, "phi": delta_phi(parts.phi, jets.phi)}
    pool = ak.flatten(ak.zip({"pt": parts.pt, "hadFraction": parts.hadFraction} | offsets))
    sizes = random.poisson(size, count)
    picks = np.concatenate([random.choice(len(pool), n, replace=False) for n in sizes])
    drawn, hosts = ak.unflatten(pool[picks], sizes), jets[:count]
    drawn["pt"] = drawn.pt * ak.sum(hosts.constituents.pt, axis=1) / ak.sum(drawn.pt, axis=1)
    drawn["eta"], drawn["phi"] = drawn.eta + hosts.eta, delta_phi(drawn.phi, -hosts.phi)
    return ak.to_packed(ak.with_field(hosts, drawn, "constituents"))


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


def _to_histograms(finder: anomaly.Finder, records: ak.Array) -> Row:
    """Time all that `evaluate` does to a jet between reading it and storing the sums."""
    jets = to_jets(records)
    quantities = [
        *(VARIABLES[name] for name in finder.recipe.variable_names),
        *finder.grid.responses,
    ]

    def work() -> None:
        decisions = finder.decide(jets)
        filler = JetFiller.of(decisions.judged, decisions.anomalous, jets.pt)
        filler.fill_all(quantities, decisions.measurement.values | decisions.location.responses)

    (cost,) = in_turns(5, work)
    size = round(jets.constituents.counts.mean())
    return row(
        f"Variables, BDTs and histograms, {finder.recipe.name}, a jet of {size}",
        cost.per(len(jets)),
    )


def _scored(recipe: str, jets: ak.Array) -> tuple[Cost, list[bool]]:
    finder = anomaly.Finder.load(recipe)
    (cost,) = in_turns(5, partial(finder.score, jets))
    return cost.per(len(jets)), finder.score(jets).anomalous.to_list()


def rows(peers: Path, scratch: Path) -> Iterator[Row]:
    """Time the calls, and check their values too."""
    jets = real_jets()
    yield _substructure(peers, jets.constituents)
    for size, count in [(40, 8000), (100, 2000), (200, 600)]:
        yield _substructure(peers, enlarged(jets, size, count).constituents)
    like_particle_flow = enlarged(jets, 85, 4000)
    for recipe in RECIPES:
        finder = anomaly.Finder.load(recipe)
        yield _responses(finder, jets)
        yield _to_histograms(finder, jets)
        yield _to_histograms(finder, like_particle_flow)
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
