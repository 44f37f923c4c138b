"""The extended method's thresholds, on toy scores of which any number of unseen ones is drawn."""

import numpy as np
import pytest

from anomaly.methods.extended.axes import PT_EDGES
from anomaly.methods.extended.calibration_sample import CalibrationSample
from anomaly.methods.extended.table import FamilyGrid
from anomaly.methods.extended.thresholds import Target, set_thresholds

SHAPE = (2, len(PT_EDGES), 2)
SPECTRUM = np.geomspace(1, 0.1, len(PT_EDGES)) / np.geomspace(1, 0.1, len(PT_EDGES)).sum()


def toy(seed, jets, *, odder=None, spectrum=SPECTRUM):
    """Jets whose score grows with pT and eta, and is far lower in the second family."""
    random = np.random.default_rng(seed)
    family, eta = random.integers(2, size=(2, jets))
    pt = random.choice(len(PT_EDGES), jets, p=spectrum)
    flags = {"leading": random.random(jets) < 0.7, "crowded": random.random(jets) < 0.2}
    score = random.logistic(0.15 * pt + 0.5 * eta - 3 * family - 3)
    if odder:
        score += 0.7 * (flags["crowded"] if odder == "crowded" else ~flags["leading"])
    cell = np.ravel_multi_index((family, pt, eta), SHAPE)
    columns = {"scores": score[:, None], "cell": cell, "weight": np.ones(jets)}
    return columns | flags | {"family": family, "pt": pt}


def kept(jets):
    return CalibrationSample.of(CalibrationSample.keep(jets, 0, SHAPE))


def passing(calibration, unseen, rate, reserved=(0, 0)):
    table = set_thresholds([kept(calibration)], [rate], Target(0.9, np.array(reserved), [0.1]))
    return FamilyGrid.passes(table, unseen)


@pytest.fixture(scope="module")
def unseen():
    return toy(99, 2_000_000)


@pytest.mark.parametrize(
    ("jets", "rate", "tolerance"), [(60_000, 0.03, 0.3), (600_000, 0.03, 0.12)]
)
def test_a_rate_that_grows_with_pt_is_made_flat(unseen, jets, rate, tolerance):
    passes = passing(toy(0, jets), unseen, rate)
    by_pt = np.bincount(unseen["pt"], passes) / np.bincount(unseen["pt"])
    assert by_pt == pytest.approx(0.98 * rate, rel=tolerance)
    assert 0.9 * rate < passes.mean() < 1.01 * rate


def test_a_rate_that_few_calibration_jets_pass_holds_and_stays_flat(unseen):
    trials = [passing(toy(seed, 60_000), unseen, 3e-4) for seed in range(12)]
    rates = np.mean(trials, axis=1)
    assert 0.55 * 3e-4 < rates.mean() < 0.9 * 3e-4
    assert np.mean(rates <= 3e-4) >= 0.75
    hard = np.mean(trials, axis=0)[unseen["pt"] >= 12].mean()
    assert hard == pytest.approx(3e-4, rel=0.3)


@pytest.mark.parametrize("odder", ["crowded", "other"])
def test_the_rate_holds_for_a_part_that_is_odder_than_the_rest(odder):
    unseen = toy(1, 500_000, odder=odder)
    part = unseen["crowded"] if odder == "crowded" else ~unseen["leading"]
    rate = passing(toy(0, 300_000, odder=odder), unseen, 0.03)[part].mean()
    assert rate == pytest.approx(0.03, rel=0.08)


def test_a_family_keeps_its_reserved_fraction(unseen):
    def second_family(reserved):
        return unseen["family"][passing(toy(0, 200_000), unseen, 2e-3, reserved)].mean()

    assert second_family((0, 0)) < 0.07
    assert second_family((0.3, 0.3)) == pytest.approx(0.3, abs=0.07)


def test_hard_jets_of_little_weight_are_still_made_flat(unseen):
    jets = toy(0, 200_000, spectrum=None)
    jets["weight"] = 0.3 ** jets["pt"]
    assert passing(jets, unseen, 0.03)[unseen["pt"] >= 10].mean() == pytest.approx(0.028, rel=0.15)


def test_thinning_keeps_few_jets_and_every_tail_fraction():
    jets = toy(0, 2_000_000)
    sample = kept(jets)
    assert len(sample.weight) < 0.07 * len(jets["weight"])
    for cut in (-2, 2, 6):
        thinned = sample.weight[sample.scores[0] > cut].sum()
        assert thinned == pytest.approx(np.sum(jets["scores"] > cut), rel=0.015)


@pytest.mark.parametrize(
    ("hard_jets", "rate", "covered"), [(200, 0.03, False), (3000, 0.03, True), (3000, 2e-4, False)]
)
def test_a_range_is_calibrated_only_if_its_jets_can_show_the_rate(hard_jets, rate, covered):
    spectrum = np.zeros(len(PT_EDGES))
    spectrum[:8], spectrum[8:11] = (100_000 - hard_jets) / 8, hard_jets / 3
    sample = kept(toy(0, 100_000, spectrum=spectrum / spectrum.sum()))
    assert sample.calibrated(0, "jet_pt", rate, 0.9) == (0, 10 if covered else 7)
