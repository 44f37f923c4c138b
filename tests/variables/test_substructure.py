"""The variables against FastJet's clustering and the paper's formulas, written plainly."""

import itertools
import math

import awkward as ak
import fastjet
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from anomaly import InputError, substructure


def reference(pt, eta, phi, radius=0.4, beta=1.0, n_t=5, n_f=3):
    pt, eta, phi = (np.asarray(each, float) for each in (pt, eta, phi))
    particles = [fastjet.PtYPhiM(*each, 0.0) for each in zip(pt, eta, phi, strict=True)]
    history = fastjet.ClusterSequence(particles, fastjet.JetDefinition(fastjet.kt_algorithm, 1000))
    (jet,) = history.exclusive_jets(1)
    subjets = fastjet.sorted_by_pt(history.exclusive_jets_up_to(n_t))

    def distances(y, azimuth):
        return np.hypot(eta - y, (phi - azimuth + math.pi) % math.tau - math.pi)

    pairs = itertools.combinations(subjets[:n_f], 2)
    out = {
        "lambda_j": math.log10(max(1 - subjets[0].pt() / jet.pt(), 1e-6)),
        "epsilon_j": sum(a.E() * b.E() for a, b in pairs) / jet.E() ** 2,
    }
    for n in (1, 2, 3):
        axes = history.exclusive_jets_up_to(n)
        nearest = np.min([distances(axis.rap(), axis.phi()) for axis in axes], axis=0)
        out[f"tau{n}"] = pt @ nearest / pt.sum() / radius
    z = pt / jet.pt()
    weighted = np.array([distances(*each) for each in zip(eta, phi, strict=True)]) ** beta * z
    e1, e2, e3 = z.sum(), (z @ weighted).sum() / 2, np.trace(weighted @ weighted @ weighted) / 6
    tau31 = out["tau3"] / out["tau1"] if out["tau1"] > 1e-9 else 0
    r2, c2 = (e3 / e2, e3 * e1 / e2**2) if e2 > 1e-12 else (0, 0)
    ratios = {"r1": e2 / e1, "r2": r2, "C1": e2 / e1**2, "C2": c2, "tau31": tau31}
    return out | {"e1": e1, "e2": e2, "e3": e3} | ratios


def as_jets(*jets):
    return ak.Array(
        [[{"pt": a, "eta": b, "phi": c} for a, b, c in zip(*jet, strict=True)] for jet in jets]
    )


def assert_agree(constituents, **options):
    ours = substructure(constituents, **options).to_list()
    for jet, found in zip(constituents, ours, strict=True):
        expected = reference(*(ak.to_numpy(jet[k]) for k in ("pt", "eta", "phi")), **options)
        assert found == pytest.approx(expected, rel=1e-4, abs=1e-11)


@st.composite
def random_jets(draw):
    """Continuous values, so that the only ties are among coincident constituents."""
    size = draw(st.integers(1, 12) | st.integers(1, 300))
    places = draw(st.just(size) | st.integers(1, size))
    centre = draw(st.sampled_from([0.0, 1.0, math.pi, -math.pi]))
    width = draw(st.sampled_from([0.01, 0.1, 0.4]))
    random = np.random.default_rng(draw(st.integers(0, 2**32)))
    eta = random.normal(draw(st.floats(-4, 4)), width, places)
    phi = (random.normal(centre, width, places) + math.pi) % math.tau - math.pi
    which = np.r_[np.arange(places), random.integers(0, places, size - places)]
    if places <= 5:
        # With fewer places than subjets, which coincident pair stays unmerged is a tie.
        which = np.arange(places)
    return random.lognormal(0, 1.5, len(which)), eta[which], phi[which]


@settings(max_examples=120)
@given(st.lists(random_jets(), min_size=1, max_size=3))
def test_random_jets_agree_with_fastjet(jets):
    assert_agree(as_jets(*jets))


def test_real_jets_agree_with_fastjet(real_jets):
    assert_agree(real_jets.constituents[::15])


@pytest.mark.parametrize(
    "options",
    [{"radius": 0.8}, {"beta": 2.0}, {"beta": 0.5}, {"n_t": 8, "n_f": 5}, {"n_t": 2, "n_f": 2}],
)
def test_settings_take_effect(real_jets, options):
    assert_agree(real_jets.constituents[::200], **options)


@pytest.mark.filterwarnings("ignore:dcut and exclusive")
@pytest.mark.parametrize("points", [2, 3])
def test_correlators_agree_with_the_contrib(real_jets, points):
    parts = real_jets.constituents[::40]
    momenta = ak.zip(
        {
            "px": parts.pt * np.cos(parts.phi),
            "py": parts.pt * np.sin(parts.phi),
            "pz": parts.pt * np.sinh(parts.eta),
            "E": parts.pt * np.cosh(parts.eta),
        }
    )
    history = fastjet.ClusterSequence(momenta, fastjet.JetDefinition(fastjet.kt_algorithm, 1000))
    raw = history.exclusive_jets_energy_correlator(
        1, npoint=points, func="generic", normalized=False
    )
    jet_pt = np.hypot(ak.sum(momenta.px, axis=1), ak.sum(momenta.py, axis=1))
    np.testing.assert_allclose(substructure(parts)[f"e{points}"], raw / jet_pt**points, rtol=1e-4)


@pytest.mark.parametrize("copies", [1, 2, 4, 9])
def test_a_single_prong_has_the_documented_values(copies):
    (found,) = substructure(as_jets(([60.0] * copies, [1.3] * copies, [3.1] * copies))).to_list()
    assert np.isfinite(list(found.values())).all()
    for name in ("tau1", "tau2", "tau3", "tau31", "e2", "e3", "r1", "r2", "C1", "C2"):
        assert found[name] == 0
    assert copies > 1 or (found["lambda_j"], found["epsilon_j"]) == (-6, 0)


def test_a_jet_does_not_depend_on_the_others(real_jets):
    parts = real_jets.constituents[:500]
    together = substructure(parts).to_list()
    assert substructure(parts[::-1]).to_list() == together[::-1]
    assert [substructure(parts[i : i + 1]).to_list()[0] for i in range(20)] == together[:20]


def test_events_empty_lists_and_single_precision(real_jets):
    parts = real_jets.constituents[:5]
    nested = substructure(ak.values_astype(ak.unflatten(parts, [2, 0, 3]), np.float32))
    assert ak.num(nested).to_list() == [2, 0, 3]
    assert ak.flatten(nested).to_list() == substructure(parts).to_list()
    assert len(substructure(parts[:0])) == 0
    assert substructure(parts[:, :0]).lambda_j.to_list() == [-6] * 5


@pytest.mark.parametrize("bad", [math.nan, math.inf, -1.0])
def test_a_faulty_jet_spoils_only_itself(bad):
    good = ([30.0, 20.0], [0.0, 0.1], [0.0, 0.1])
    found = substructure(as_jets(([bad, 1.0], [0.0, 0.1], [0.0, 0.0]), good))
    assert np.isnan(list(found.to_list()[0].values())).all()
    assert found.to_list()[1] == substructure(as_jets(good)).to_list()[0]


def test_refusals():
    with pytest.raises(InputError, match="2001 constituents"):
        substructure(as_jets([[1.0] * 2001] * 3))
    with pytest.raises(InputError, match="field 'phi'"):
        substructure(ak.Array([[{"pt": 1, "eta": 0}]]))
    with pytest.raises(InputError, match="at most n_t"):
        substructure(as_jets([[1.0]] * 3), n_t=2)
