"""A rate holds, is broken, or cannot be told; and no sentence says otherwise."""

import re

import awkward as ak
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import binom, norm

import anomaly_processors as processors
from anomaly.core.statistics import Sums
from anomaly.results.rate_checks import Verdict, check_promises, verdicts
from anomaly.results.tables import checks_table
from anomaly_processors.outputs.terminal import show_results
from helpers import DEMO, QUIET, branches_of, write_tree

HOLDS, BROKEN, TOO_FEW = Verdict.HOLDS, Verdict.BROKEN, Verdict.TOO_FEW


def verdict(passed, jets, target, weight=1.0):
    part, whole = (Sums(weight * count, weight**2 * count) for count in (passed, jets))
    return verdicts(part, whole, target)[0]


@pytest.mark.parametrize(
    ("passed", "jets", "target", "expected"),
    [
        (182, 730, 0.208, TOO_FEW),  # 24.9 +- 1.6%
        (1820, 7300, 0.208, BROKEN),
        (152, 730, 0.208, HOLDS),
        (91, 1860, 0.0324, BROKEN),  # 4.9 +- 0.5%
        (5, 100, 0.0324, TOO_FEW),
        (0, 20, 0.0324, TOO_FEW),
        (0, 200, 0.0324, HOLDS),
        (0, 0, 0.0324, TOO_FEW),
        (0, 0, 0.9, TOO_FEW),
        (5, 5, 0.0324, BROKEN),
        (32_500, 1_000_000, 0.0324, HOLDS),
    ],
)
def test_known_cases(passed, jets, target, expected):
    assert verdict(passed, jets, target) == verdict(passed, jets, target, 1e-3) == expected


@given(st.integers(1, 20_000), st.floats(0, 3), st.floats(1e-3, 0.3))
def test_verdicts_agree_with_the_binomial_distribution(jets, ratio, target):
    passed = int(jets * ratio * target)
    found = verdict(passed, jets, target)
    assert (found == BROKEN) == (binom.sf(passed - 1, jets, target) < norm.sf(3))
    if found == HOLDS:
        assert passed / jets <= 1.1 * target
        assert binom.cdf(passed, jets, 2 * target) < 0.05


def branches(name):
    return branches_of(DEMO / f"test/{name}.root")


@pytest.fixture
def evaluated(tmp_path, capsys):
    """Evaluate some events as QCD; return the results, and all that the page and terminal say."""

    def run(events, finder="extended", **options):
        fileset = {"qcd": [write_tree(tmp_path / "in.root", events)]}
        results = processors.evaluate(finder, fileset, tmp_path / "out", running=QUIET, **options)
        show_results(results)
        return results, ((tmp_path / "out/report.html").read_text(), capsys.readouterr().out)

    return run


def assert_no_claim(results, texts):
    assert results.checks
    assert not any(check.holds for check in results.checks)
    for text in (*texts, results._repr_html_()):
        assert not re.search(r"\bholds\b(?! no event)", text)
        assert "rates hold" not in text
        assert "lie within" not in text


@pytest.mark.parametrize("lacking", ["jets", "events", "weight"])
def test_nothing_holds_without_evidence(evaluated, qcd, lacking):
    events = {
        "jets": qcd | {"Jet_eta": qcd["Jet_eta"] * 0 + 4},
        "events": {name: column[:0] for name, column in qcd.items()},
        "weight": qcd | {"genWeight": np.zeros(600, np.float32)},
    }
    results, texts = evaluated(events[lacking])
    assert_no_claim(results, texts)
    assert all("Too few jets to check" in text for text in texts)
    assert all(note in text for note in results.run.notes for text in texts)
    assert bool(results.run.notes) or lacking == "weight"


def test_a_broken_rate_is_not_followed_by_a_claim(evaluated):
    results, texts = evaluated(branches("ditau"))
    assert_no_claim(results, texts)
    rate = f"{100 * results.checks[0].seen.efficiency:.2f}% pass, for a target of 3.24%"
    assert all("1 promised rate is broken" in text and rate in text for text in texts)


def test_a_dataset_outside_the_conditions_gets_no_claim(evaluated, qcd):
    results, texts = evaluated(
        qcd | {"fixedGridRhoFastjetAll": qcd["fixedGridRhoFastjetAll"] + 60},
        "paper",
        extrapolate=True,
    )
    assert_no_claim(results, texts)
    assert {check.verdict for check in results.checks} == {Verdict.NO_CLAIM}
    assert all("No rate is claimed for qcd" in text and "BROKEN" not in text for text in texts)


def test_a_rate_that_is_broken_only_at_high_pt_is_shown(evaluated):
    qcd, signal = branches("qcd"), branches("dielectron")
    hardest = ak.to_numpy(ak.max(signal["Jet_pt"], axis=1))
    hard = np.flatnonzero((hardest > 105) & (hardest < 195))[:30]
    events = {name: ak.concatenate([qcd[name], signal[name][hard]]) for name in qcd}
    results, texts = evaluated(events | {"event": np.arange(len(events["event"]))})

    (check,) = results.checks
    assert check.broken
    assert not check.broken_overall
    jets = processors.read_jets(results.folder.parent / "in.root")
    passed = results.finder.score(jets).anomalous[(jets.pt >= 100) & (jets.pt < 200)]
    assert list(check.excesses) == ["100 to 200 GeV"]
    assert check.excesses["100 to 200 GeV"].value == pytest.approx(ak.mean(passed))
    assert_no_claim(results, texts)
    assert all("100 to 200 GeV" in text for text in texts)

    evidence = [check.promise], results.efficiencies, results.histograms["pt"], {"qcd": "qcd"}
    (unpromised,) = check_promises(*evidence, flat_in_pt=False, outside=())
    assert not unpromised.broken
    assert checks_table([unpromised]).rows[-1][-1] == "not promised in pT"


def test_unphysical_jets_are_told_of(evaluated, qcd):
    wrong = np.where(np.arange(600) == 0, -5, 0).astype(np.float32)
    fractions = qcd["Constituent_hadFraction"] + wrong
    results, texts = evaluated(qcd | {"Constituent_hadFraction": fractions})
    count = results.run.datasets["qcd"].unphysical
    words = {1: "1 jet was", 2: "2 jets were"}[count]
    assert all(f"qcd: {words} left out as unphysical." in text for text in texts)
