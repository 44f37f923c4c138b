"""Variables that users register."""

import awkward as ak
import cloudpickle
import numpy as np
import pytest

from anomaly import InputError, JetDefinition, register_variable
from anomaly.jets.awkward import to_jets
from anomaly.variables import (
    VARIABLES,
    VariableSettings,
    adopt,
    measure,
    registry,
    require_finite,
    user_variables,
)
from anomaly_processors.stages.totals import Counts


@pytest.fixture(autouse=True)
def _forget_afterwards():
    yield
    forget()


def forget():
    registry.REGISTERED.pop("hardest_track", None)
    VARIABLES.pop("hardest_track", None)


def hardest_track(jets):
    return ak.max(jets.tracks.pt, axis=1)


def measured(records):
    return measure(to_jets(records), JetDefinition(), VariableSettings(), ["hardest_track"])


@pytest.mark.parametrize(
    "name", ["not_finite", "kind", "index", "unphysical", "variation", "tau1", "p_qcd", "a b"]
)
def test_a_taken_name_is_refused(name):
    with pytest.raises(InputError, match="cannot be called"):
        register_variable(name, hardest_track, low=0, high=1)


def test_no_column_or_histogram_of_a_result_can_be_shadowed(finder, results, real_jets):
    for name in {
        *finder.score(real_jets[:1]).fields,
        *results.anomalies().fields,
        *results.histograms,
        *Counts.model_fields,
    }:
        with pytest.raises(InputError, match="cannot be called"):
            register_variable(name, hardest_track, low=0, high=1)


@pytest.mark.parametrize(("low", "high"), [(1, 1), (2, 1), (0, np.inf), (np.nan, 1)])
def test_a_range_that_no_histogram_can_have_is_refused(low, high):
    with pytest.raises(InputError, match="low below high"):
        register_variable("hardest_track", hardest_track, low=low, high=high)


def test_a_variable_that_some_jets_lack(real_jets):
    register_variable("hardest_track", hardest_track, low=0, high=100)
    trackless = ak.to_numpy(ak.num(real_jets.tracks) == 0)
    assert trackless.any()
    assert np.array_equal(measured(real_jets).not_finite, trackless)
    require_finite(["hardest_track"], to_jets(real_jets[~trackless]))
    with pytest.raises(InputError, match=r"hardest_track is nan .* 0\).*fill_none"):
        require_finite(["hardest_track"], to_jets(real_jets))


def test_variables_travel_to_another_process(real_jets):
    register_variable("hardest_track", lambda jets: 2 * jets.pt, low=0, high=100)
    parcel = cloudpickle.dumps(user_variables(["tau1", "hardest_track"]))
    forget()
    adopt(cloudpickle.loads(parcel))
    assert np.array_equal(measured(real_jets).values["hardest_track"], 2 * real_jets.pt)
    assert VARIABLES["hardest_track"].high == 100
