"""Each variable against its plain formula and its declaration, and jets that cannot be judged."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import plain_formulas
import pytest

from anomaly import InputError, JetDefinition, substructure
from anomaly.jets.arrays import Jets, Ragged
from anomaly.jets.awkward import to_jets
from anomaly.variables import (
    VARIABLES,
    VariableSettings,
    computable,
    inputs_needed,
    manual,
    measure,
)
from anomaly.variables.registry import BUILT_IN_VARIABLES, PAPER_VARIABLES


def measured(jets, names=BUILT_IN_VARIABLES, track_seeds=False, **settings):
    definition = JetDefinition(track_seeds=track_seeds)
    return measure(jets, definition, VariableSettings(**settings), names)


def made_up(seed=0, count=150, fewest=1):
    """Jets across phi = pi, from one tower to particle flow, with ties and values on each cut."""
    random = np.random.default_rng(seed)
    eta, phi = random.uniform(-2.5, 2.5, count), random.choice([0, 3.1, -3.1], count)

    def particles(counts, width):
        size = counts.sum()
        spread = random.normal(0, width, (2, size)) * random.choice([0.2, 1], size)
        on_a_cut = random.random(size) < 0.3
        pt = np.where(on_a_cut, random.choice([1, 2, 5], size), random.lognormal(1, 1, size))
        return {
            # As files store it, so that its sum is exact in any order.
            "pt": pt.astype(np.float32),
            "eta": eta.repeat(counts) + spread[0],
            "phi": (phi.repeat(counts) + spread[1] + np.pi) % (2 * np.pi) - np.pi,
        }

    counts = random.choice([fewest, 2, 3, 4, 8, 20, 90], count)
    parts = particles(counts, 0.15)
    parts["hadFraction"] = random.uniform(-0.5, 1.5, counts.sum()).clip(0, 1)
    track_counts = random.choice([0, 1, 2, 3, 6, 40], count)
    tracks, size = particles(track_counts, 0.25), track_counts.sum()
    tracks["charge"] = random.choice([-1, 1], size)
    tracks["dxy"] = random.choice([np.nan, -0.75, 0.01, 0.3, 2], size)
    tracks["dxyErr"] = random.choice([0, 0.25, 0.25, 0.02], size)
    return Jets(
        pt=random.uniform(50, 200, count),
        eta=eta,
        phi=phi,
        mass=np.zeros(count),
        rho=random.uniform(0, 40, count),
        constituents=Ragged.from_counts(counts, **parts),
        tracks=Ragged.from_counts(track_counts, **tracks),
    )


def with_column(jets, lists, name, values):
    old = getattr(jets, lists)
    return replace(jets, **{lists: replace(old, columns=old.columns | {name: values})})


def assert_formulas_hold(jets, **options):
    ours = measured(jets, **options)
    assert ours.sound.mean() > 0.9
    for index in np.flatnonzero(ours.sound):
        jet = {
            name: field.select([index]).packed().columns
            if isinstance(field, Ragged)
            else field[index]
            for name, field in vars(jets).items()
        }
        expected = plain_formulas.variables(jet, **options)
        found = {name: ours.values[name][index] for name in expected}
        assert found == pytest.approx(expected, rel=2**-23, abs=1e-12)
    return expected.keys()


def test_every_variable_of_real_jets_follows_its_formula(real_jets):
    checked = assert_formulas_hold(to_jets(real_jets[::25]))
    subjets = substructure(real_jets.constituents[:40])
    assert {*checked, *subjets.fields} == {*BUILT_IN_VARIABLES}
    values = measured(to_jets(real_jets[:40])).values
    assert all(np.array_equal(values[name], subjets[name]) for name in subjets.fields)


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"track_radius": 0.25, "track_min_pt": 0.5},
        {"reference_pt": "constituents"},
        {"reference_pt": "constituents", "track_seeds": True},
        {"track_seeds": True},
    ],
)
def test_made_up_jets_follow_the_formulas(options):
    assert_formulas_hold(made_up(fewest=0 if "track_seeds" in options else 1), **options)


def test_values_lie_in_their_declared_ranges():
    for name, values in measured(made_up(1, 2000)).values.items():
        assert values.std() > 0, name
        assert VARIABLES[name].minimum <= values.min(), name
        assert values.max() <= VARIABLES[name].maximum + 1e-12, name


@pytest.mark.parametrize(
    ("changed", "lists", "column"),
    [
        ("constituents", "constituents", "pt"),
        ("hadronic fractions", "constituents", "hadFraction"),
        ("tracks", "tracks", "eta"),
        ("track charges", "tracks", "charge"),
        ("impact parameters", "tracks", "dxy"),
    ],
)
def test_a_variable_depends_on_the_inputs_that_it_declares(changed, lists, column):
    jets = made_up()
    before = measured(jets).values
    shuffled = np.random.default_rng(0).permutation(getattr(jets, lists)[column])
    after = measured(with_column(jets, lists, column, shuffled)).values
    moved = {name for name in before if not np.allclose(before[name], after[name])}
    declared = {name for name in before if changed in VARIABLES[name].inputs}
    assert moved == declared - {"n_constituents"}


def test_fractions_of_the_constituents_ignore_a_jet_energy_correction():
    jets = made_up()
    before, after = (
        measured(replace(jets, pt=scale * jets.pt), reference_pt="constituents").values
        for scale in (1, 1.03)
    )
    assert [name for name in before if not np.array_equal(before[name], after[name])] == ["jet_pt"]


@pytest.mark.parametrize("reference_pt", ["jet", "constituents"])
def test_a_jet_does_not_depend_on_its_neighbours(reference_pt):
    jets, options = made_up(fewest=0), {"track_seeds": True, "reference_pt": reference_pt}
    together = measured(jets, **options).values
    for chosen in [np.arange(len(jets))[::-1], *np.arange(60)[:, None], np.arange(0)]:
        for name, values in measured(jets.select(chosen), **options).values.items():
            assert np.array_equal(values, together[name][chosen], equal_nan=True), name


@pytest.mark.parametrize("bad", [np.nan, np.inf])
@pytest.mark.parametrize("field", ["pt", "eta", "phi", "mass", "rho"])
def test_a_jet_with_a_faulty_field_is_not_sound(field, bad):
    jets = made_up()
    getattr(jets, field)[5] = bad
    found = measured(jets, reference_pt="constituents")
    assert np.flatnonzero(~found.sound).tolist() == np.flatnonzero(found.not_finite).tolist() == [5]
    assert all(np.isnan(values[5]) for values in found.values.values())


@pytest.mark.parametrize("field", ["pt", "eta", "phi", "hadFraction"])
def test_a_faulty_constituent_spoils_only_its_jet(field):
    jets = made_up()
    jets.constituents[field][jets.constituents.starts[5]] = np.nan
    assert np.flatnonzero(measured(jets).not_finite).tolist() == [5]


def test_nothing_is_guessed_from_values():
    jets = made_up()
    unknown = with_column(jets, "tracks", "dxy", np.full(len(jets.tracks["pt"]), np.nan))
    found = measured(unknown)
    assert found.sound.all()
    assert not found.values["sip1"].any()
    no_rho = replace(jets, rho=np.full(len(jets), np.nan))
    assert measured(no_rho).not_finite.all()
    assert measured(no_rho, computable(BUILT_IN_VARIABLES, set())).sound.all()


@pytest.mark.parametrize(
    ("field", "needed"), [("charge", "track charges"), ("dxyErr", "impact parameters")]
)
def test_an_absent_column_is_refused_only_where_it_is_needed(field, needed):
    jets = made_up()
    expected = measured(jets).values
    del jets.tracks.columns[field]
    with pytest.raises(InputError, match=f"no {needed}.*{field}"):
        measured(jets)
    names = computable(BUILT_IN_VARIABLES, inputs_needed(BUILT_IN_VARIABLES) - {needed})
    assert inputs_needed(expected.keys() - names) == {needed}
    found = measured(jets, names).values
    assert list(found) == names
    assert all(np.array_equal(found[name], expected[name]) for name in names)
    assert inputs_needed(PAPER_VARIABLES) == set()


def test_the_manual_is_current():
    page = Path(__file__).parents[2] / "docs/variables.md"
    assert page.read_text(encoding="utf-8") == manual.page(), "See the page's first line."
    assert len({VARIABLES[name].meaning for name in BUILT_IN_VARIABLES}) == len(BUILT_IN_VARIABLES)
