"""The promise, on toy samples whose true share in each cell is known."""

import numpy as np
import pytest

from anomaly import InputError, Recipe
from anomaly.controls.counts import Tally, check_size
from anomaly.core.statistics import Sums
from anomaly.methods.paper.vetoes import Halves, set_vetoes

TARGET, TOYS = 0.02, 60
RECIPE = Recipe.load("paper").changed(
    {
        "classes": ["qcd", "tau"],
        "bdts": [
            {"signal": a, "background": b, "variables": ["e2"]}
            for a, b in [("qcd", "tau"), ("tau", "qcd")]
        ],
        "vetoes": [{"segment": "HC2", "against": "qcd", "target": TARGET}],
        "table": {"bins": 60},
    }
)
SHAPE, HC2 = (9, 60, 60), RECIPE.segment_names.index("HC2")


def true_shares():
    x, y = np.meshgrid(*[np.linspace(-4, 4, 60)] * 2)
    segments = np.array([1, 1, 1, 1, 1, 1, 20, 2, 2])
    shares = segments[:, None, None] / (1 + x**2 + 2 * y**2) ** 2
    return shares / shares.sum()


def draw(random, jets, signed):
    cells = random.choice(np.prod(SHAPE), jets, p=true_shares().ravel())
    return Tally.count(cells, random.normal(1, 1, jets) if signed else np.ones(jets), SHAPE)


def true_rates(recipe, jets, *, signed=False, in_sample=False):
    """Return the true share that passes in each segment, for each of many toy samples."""
    random, rates = np.random.default_rng(jets), []
    for _ in range(TOYS):
        ranking = draw(random, jets, signed)
        held_out = ranking if in_sample else draw(random, jets, signed)
        control = Halves(ranking, held_out)
        table = set_vetoes(
            recipe.method, recipe.segment_names, {"qcd": control, "tau": control}, recipe.rates
        )
        rates.append((true_shares() * table).sum(axis=(1, 2)))
    return np.array(rates)


def promise_holds(rates, target):
    return rates.mean() <= target and np.mean(rates <= target) > 0.78


@pytest.mark.parametrize("signed", [False, True])
@pytest.mark.parametrize("jets", [1000, 10_000])
def test_a_veto_holds_on_unseen_jets(jets, signed):
    rates = true_rates(RECIPE, jets, signed=signed)
    assert promise_holds(rates[:, HC2], TARGET)
    assert rates[:, HC2].mean() > 0.4 * TARGET
    assert rates[:, 0] == pytest.approx(true_shares()[0].sum())


@pytest.mark.parametrize("jets", [1000, 10_000])
def test_thresholds_set_in_sample_break_the_promise(jets):
    assert not promise_holds(true_rates(RECIPE, jets, in_sample=True)[:, HC2], TARGET)


@pytest.mark.parametrize("rate", [0.005, 0.1])
def test_a_total_rate_holds_and_vetoes_further_segments(rate):
    rates = true_rates(RECIPE.changed({"rates": {"qcd": rate}}), 8000)
    assert promise_holds(rates.sum(axis=1), rate)
    assert rates.sum(axis=1).mean() > 0.7 * rate
    assert rates[:, 0].mean() < 0.5 * true_shares()[0].sum()


def test_a_segment_that_holds_less_than_its_target_has_no_veto():
    recipe = RECIPE.changed({"vetoes": [{"segment": "EC0", "against": "qcd", "target": 0.1}]})
    assert true_rates(recipe, 2000).sum(axis=1) == pytest.approx(1)


def test_size_is_judged_by_the_effective_count():
    check_size("qcd", TARGET, 0.9, 400, Sums(200, 200))
    with pytest.raises(InputError, match=r"qcd control sample is too small.*needs about [\d,]+"):
        check_size("qcd", TARGET, 0.9, 400, Sums(199 + 50, 199 + 50**2))
