import functools
from collections import Counter

import awkward as ak
import pytest

import anomaly_processors as processors
from anomaly import Finder, InputError, explain
from anomaly.jets.awkward import from_jets, origin_of, to_jets
from anomaly.variables import VARIABLES
from helpers import DEMO

ready = functools.cache(Finder.load)


@functools.cache
def jets_in(name):
    return processors.read_jets(DEMO / f"test/{name}.root")[:300]


@pytest.mark.parametrize("recipe", ["paper", "extended"])
@pytest.mark.parametrize(
    ("dataset", "expected"), [("dielectron", "electron"), ("diphoton", "photon"), ("ditau", "tau")]
)
def test_a_pair_is_explained_against_its_own_kind_of_particle(recipe, dataset, expected):
    jets = ak.flatten(jets_in(dataset))
    oddest = jets[ak.argsort(-ready(recipe).score(jets).oddness)[:40]]
    nearest = Counter(each.nearest for each in explain(ready(recipe), oddest))
    assert nearest[expected] > 20


def test_outliers_are_the_jets_values_outside_the_class(results):
    jets = results.anomalies()
    jets = jets[(jets.dataset == "dielectron") & (jets.segment == "EC2")][:50]
    explanations = explain(results.finder, jets)
    assert [each.p_values["qcd"] for each in explanations] == jets.p_qcd.to_list()
    assert [each.oddness for each in explanations] == pytest.approx(jets.oddness.to_list())

    electrons = results.finder.score(ak.flatten(jets_in("electron")[:, :1]))
    for jet, each in zip(jets, explanations, strict=True):
        assert (each.anomalous, each.kind) == (True, results.finder.kinds["EC2"])
        for name, value, *_, tail in each.outliers if each.nearest == "electron" else ():
            assert value == pytest.approx(jet[name], rel=1e-3)
            beyond = min(ak.mean(electrons[name] >= value), ak.mean(electrons[name] <= value))
            assert beyond < tail + 0.06
    first = explanations[0]
    assert VARIABLES[first.outliers[0].name].meaning in first._repr_html_()
    assert first._repr_html_().count("<circle") > len(jets.constituents[0])


def test_one_jet_and_nested_jets(finder):
    jets = jets_in("ditau")[:30]
    expected = finder.score(jets).oddness
    nested = explain(finder, jets)
    assert [[each.oddness for each in event] for event in nested] == expected.to_list()
    assert nested._repr_html_().count("<svg") == 20
    assert explain(finder, jets[3, 0]).oddness == expected[3, 0]
    assert explain(finder, jets[3, 0].to_list()).oddness == expected[3, 0]
    seconds = explain(finder, ak.firsts(jets[:, 1:]))
    assert [each and each.oddness for each in seconds] == ak.firsts(expected[:, 1:]).to_list()
    assert explain(finder, jets[:2, :0]) == [[], []]
    assert explain(finder, ak.Array([])) == []


def test_a_jet_that_is_not_judged_says_so(finder):
    jets = jets_in("ditau")[0]
    forward = explain(finder, ak.with_field(jets, jets.eta * 0 + 3, "eta"))[0]
    assert (forward.anomalous, forward.kind, forward.outliers) == (False, None, [])
    assert "not judged" in forward._repr_html_()


def test_chosen_jets_pass_the_guard_but_foreign_ones_do_not():
    finder, jets = ready("extended"), ak.flatten(jets_in("qcd"))
    busiest = ak.with_field(jets[:20], jets.rho[:20] + 30, "rho")
    with pytest.raises(InputError, match="pile-up"):
        finder.score(busiest)
    assert len(explain(finder, busiest)) == 20

    flow = from_jets(
        to_jets(jets[:3]), origin_of(jets).model_copy(update={"constituents": "particle flow"})
    )
    for foreign in (flow, flow[0]):
        with pytest.raises(InputError, match="does not fit"):
            explain(finder, foreign)
    assert len(explain(finder, flow, extrapolate=True)) == 3
