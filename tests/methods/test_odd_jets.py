import awkward as ak
import numpy as np
import pytest
from scipy.stats import ks_2samp

from anomaly import Recipe
from anomaly.jets.arrays import JetDefinition, Jets, Ragged
from anomaly.jets.awkward import to_jets
from anomaly.methods.extended.calorimeter import Calorimeter
from anomaly.methods.extended.decays import phase_space
from anomaly.methods.extended.odd_jets import odd_jets
from anomaly.methods.extended.particles import OpenJets, Particles, particle_columns
from anomaly.methods.extended.prongs import find_sources
from anomaly.variables import measure
from helpers import DEMO, jets_of

RECIPE = Recipe.load("extended")


def sample_of(jets):
    return {"pt": jets.pt, "eta": jets.eta, "rho": jets.rho, **particle_columns(jets, 0.4)}


def leading(path):
    return to_jets(ak.flatten(jets_of(path)[:, :1]))


@pytest.fixture(scope="module")
def samples():
    return {name: sample_of(leading(DEMO / f"train/{name}.root")) for name in ("photon", "tau")}


def variables(jets):
    return measure(jets, RECIPE.jets, RECIPE.variables, RECIPE.variable_names).values


def decays(samples, definition, **row):
    row = {"family": "other", "share": 1} | row
    settings = RECIPE.changed({"oddness": {"decays": [row], "composite_share": 1}}).method.oddness
    batches = odd_jets(np.random.default_rng(0), settings, definition, samples, 3000)
    parts = [variables(jets) for _, jets in batches]
    return {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}


def test_three_bodies_fill_the_dalitz_plot_evenly():
    count = 20_000
    parent = np.repeat(np.arange(count), 3)
    z, place = phase_space(np.random.default_rng(0), parent, np.full(count, 0.1))
    z, place = z.reshape(-1, 3), place.reshape(-1, 3)
    pairs = z * np.roll(z, 1, axis=1) * np.abs(place - np.roll(place, 1, axis=1)) ** 2 / 0.1**2
    np.testing.assert_allclose(pairs.sum(axis=1), 1)
    even = np.random.default_rng(1).dirichlet(np.ones(3), count)
    assert ks_2samp(pairs[:, 0], even[:, 0]).statistic < 0.02


def test_a_jet_of_any_size_is_kept_whole():
    random, counts = np.random.default_rng(0), [300, 1, 85]
    lists = {"pt": random.uniform(1, 9, 386)}
    lists |= {"eta": random.normal(1, 0.08, 386), "phi": random.normal(0, 0.08, 386)}
    parts = Ragged.from_counts(counts, **lists, hadFraction=random.random(386))
    extras = {
        "charge": np.ones(386),
        "dxy": random.normal(0, 0.01, 386),
        "dxyErr": np.full(386, 0.01),
    }
    axes = np.full(3, 500.0), np.ones(3), np.zeros(3), np.zeros(3), np.full(3, 20.0)
    jets = Jets(*axes, parts, Ragged.from_counts(counts, **lists, **extras))
    reopened = variables(OpenJets.of(sample_of(jets), np.arange(3)).closed())
    assert reopened["n_constituents"].tolist() == reopened["n_soft_tracks"].tolist() == counts
    for name, values in variables(jets).items():
        np.testing.assert_allclose(reopened[name], values, rtol=1e-3, atol=1e-5, err_msg=name)


@pytest.mark.parametrize(("joint", "towers"), [(True, 1), (False, 2)])
def test_hits_in_one_place_share_a_tower_if_the_calorimeter_is_joint(joint, towers):
    def particles(pt, place, hadronic):
        columns = {"pt": pt, "place": place, "hadFraction": hadronic, "jet": [0] * len(pt)}
        return Particles({name: np.array(values) for name, values in columns.items()})

    hits, far = particles([30.0, 10.0], [0j, 0j], [0.0, 1.0]), particles([2.0], [0.3j], [1.0])
    calorimeter = Calorimeter((0.087, 0.087), (0.087, 0.087), joint=joint, bend=0)
    found = calorimeter.towers(np.random.default_rng(0), hits, far, np.zeros(1))
    assert len(found) == towers + 1
    assert (found["pt"].sum(), found["pt"] @ found["hadFraction"]) == pytest.approx((42, 12))


def test_the_bend_is_that_of_the_magnet(samples):
    # 0.3 B r / 2 for 3.8 T and 1.29 m, measured on a few hundred hadrons.
    assert find_sources(samples)[1] == pytest.approx(-0.735, abs=0.25)


def test_two_photons_resemble_simulated_diphotons(samples):
    built = decays(samples, RECIPE.jets, prongs=[2, 2], mass=[0.28, 0.48], into={"photon": 1})
    real = variables(leading(DEMO / "test/diphoton.root"))
    for name in ("ecal_dr12", "ecal_z1", "n_tracks", "tau1"):
        assert np.mean(built[name]) == pytest.approx(np.mean(real[name]), rel=0.2), name


@pytest.mark.parametrize("kind", ["towers", "particle flow"])
def test_four_charged_hadrons_are_neutral_prompt_and_hadronic(samples, kind):
    row = {"prongs": [4, 4], "mass": [0.1, 0.1], "into": {"charged_hadron": 1}}
    built = decays(samples, JetDefinition(constituents=kind), **row)
    assert 3 < np.mean(built["n_soft_tracks"]) < 4.5
    assert np.mean(built["charge_sum"] == 0) > 0.4
    assert np.mean(built["n_displaced"] == 0) > 0.9
    assert np.median(built["theta_j"]) > 0.85
