"""Users' arrays in every form that awkward gives them, against the plain Python lists."""

import awkward as ak
import numpy as np
import pytest
import vector

from anomaly import InputError
from anomaly.jets.awkward import from_jets, named, per_jet, to_jets

FORMS = {
    "as read": lambda jets: jets,
    "sliced": lambda jets: jets[7:19],
    "picked": lambda jets: jets[[9, 3, 3, 0]],
    "none": lambda jets: jets[:0],
    "from lists": lambda jets: ak.Array(jets.to_list()),
    "single precision": lambda jets: ak.values_astype(jets, np.float32),
    "masked, with nothing missing": lambda jets: ak.mask(jets, jets.pt > 0),
    "regular": lambda jets: ak.with_field(
        jets, ak.to_regular(jets.constituents[:, :1]), "constituents"
    ),
    "cut": lambda jets: ak.with_field(jets, jets.tracks[jets.tracks.pt > 3], "tracks"),
    "a union": lambda jets: ak.concatenate([jets, ak.with_field(jets, 1, "more")]),
}


@pytest.fixture
def jets(real_jets):
    return real_jets[:30][["pt", "eta", "phi", "mass", "rho", "constituents", "tracks"]]


@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_same_jets(jets, form):
    given = FORMS[form](jets)
    expected = [{name: jet[name] for name in jets.fields} for jet in given.to_list()]
    assert from_jets(to_jets(given)).to_list() == expected


def test_what_behaviours_compute_counts_as_a_field(jets):
    pt, eta, phi = (jets.tracks[name] for name in ("pt", "eta", "phi"))
    cartesian = vector.zip(
        {"px": pt * np.cos(phi), "py": pt * np.sin(phi), "pz": pt * np.sinh(eta)}
    )
    tracks = to_jets(ak.with_field(jets, cartesian, "tracks")).tracks
    np.testing.assert_allclose(tracks["eta"], ak.flatten(eta))


@pytest.mark.parametrize(
    ("field", "change", "message"),
    [
        ("pt", lambda pt: ak.mask(pt, pt != pt[3]), "jets hold None"),
        ("pt", lambda pt: ["hard"] * len(pt), "pt is string"),
        ("eta", lambda eta: ak.singletons(eta), "Give each one number"),
        ("tracks", lambda tracks: ak.mask(tracks, ak.num(tracks) > 5), "tracks hold None"),
        ("tracks", lambda tracks: ak.pad_none(tracks, 9), "tracks hold None"),
        ("tracks", lambda tracks: tracks[["pt", "eta"]], "tracks need a field 'phi'"),
        ("constituents", lambda parts: parts[:, 0], "one list of records"),
    ],
)
def test_a_wrong_form_is_refused(jets, field, change, message):
    with pytest.raises(InputError, match=message):
        to_jets(ak.with_field(jets, change(jets[field]), field))


def test_results_keep_the_outer_lists():
    def label(flat):
        numbers = ak.to_numpy(flat)
        return {"twice": 2 * numbers, "name": named(["a", "b"], numbers % 2, numbers > 1)}

    found = per_jet(label, ak.Array([[1, 2], [], [3]]), depth=1)
    assert found.twice.to_list() == [[2, 4], [], [6]]
    assert found.name.to_list() == [[None, "a"], [], ["b"]]
