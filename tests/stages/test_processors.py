"""The processors in a user's own Runner."""

import pickle
import shutil

import awkward as ak
import hist
import numpy as np
import pytest
from coffea import processor
from coffea.nanoevents import BaseSchema, NanoAODSchema

import anomaly_processors as processors
from anomaly import InputError, substructure
from helpers import DEMO, assert_same_histograms, in_runner, jets_of, write_rntuple, write_tree

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning:coffea")


def histograms(output):
    return {name: each for name, each in output.items() if isinstance(each, hist.Hist)}


@pytest.mark.parametrize(
    "options",
    [
        {"schema": NanoAODSchema, "chunksize": 1500},
        {"executor": processor.FuturesExecutor(workers=2, status=False), "chunksize": 700},
    ],
)
def test_evaluation_gives_what_the_command_does(finder, results, options):
    fileset = processors.load_fileset(DEMO / "test.json")
    output = in_runner(fileset, processors.EvaluationProcessor(finder), **options)
    assert output["segments"].axes.name == ("dataset", "selection", "segment", "passed")
    assert_same_histograms(histograms(output), results.histograms)
    written = results.anomalies()
    ours, theirs = output["anomalies"]["tau"].value, written[written.dataset == "tau"]
    assert (
        ours[["entry", "pt", "segment"]].to_list() == theirs[["entry", "pt", "segment"]].to_list()
    )
    assert output["datasets"]["qcd"]["events"] == 3000


def test_training_gives_what_the_command_does(finder):
    fileset = processors.load_fileset(DEMO / "train.json")
    output = in_runner(
        fileset, processors.TrainingProcessor("paper"), schema=NanoAODSchema, chunksize=5000
    )
    assert output["finder"].digest == finder.digest


def test_variables_come_as_records_and_histograms():
    path = DEMO / "test/tau.root"
    output = in_runner(
        {"tau": {"files": {str(path): "Events"}}}, processors.VariablesProcessor(), chunksize=500
    )
    expected = substructure(ak.flatten(jets_of(path)).constituents)
    records = output["variables"]["tau"].value
    assert records[expected.fields].to_list() == expected.to_list()
    for name in ("lambda_j", "e3"):
        plain = hist.Hist(output[name].axes[name]).fill(expected[name])
        assert np.array_equal(
            output[name]["tau", "all", :].values(flow=True), plain.values(flow=True)
        )
    assert output["tau1"]["tau", "leading", sum].value == 1200


def test_a_copy_in_a_users_fileset_is_refused(finder, tmp_path):
    files = [
        str(shutil.copy(DEMO / "test/tau.root", tmp_path / name)) for name in ("a.root", "b.root")
    ]
    with pytest.raises(InputError, match="same events twice"):
        in_runner(
            {"tau": {"files": dict.fromkeys(files, "Events")}},
            processors.EvaluationProcessor(finder),
        )


@pytest.mark.parametrize("write", [write_tree, write_rntuple])
def test_a_runner_can_skip_the_unused_branches(finder, qcd, tmp_path, write):
    flags = {f"HLT_{number}": np.arange(600) % 2 == number for number in range(30)}
    fileset = {"qcd": {"files": {str(write(tmp_path / "a.root", qcd | flags)): "Events"}}}

    def triggered(events, _):
        assert "HLT_7" not in events.fields
        return events.HLT_1

    instance = processors.EvaluationProcessor(finder, selection=triggered)
    options = pickle.loads(pickle.dumps(instance.uproot_options("HLT_1")))
    runner = processor.Runner(processor.IterativeExecutor(status=False), schema=BaseSchema)
    output = runner(fileset, instance, uproot_options=options)
    whole = processors.EvaluationProcessor(finder, selection=lambda events, _: events.HLT_1)
    assert output["datasets"]["qcd"]["kept_events"] == 300
    assert output["pt"] == in_runner(fileset, whole)["pt"]
