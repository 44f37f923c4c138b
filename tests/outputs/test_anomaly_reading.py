import dataclasses
import pickle

import awkward as ak
import numpy as np
import pyarrow.parquet as pq
import pytest

import anomaly_processors as processors
from anomaly import InputError
from anomaly_processors.outputs.anomaly_reading import examples
from helpers import DEMO


@pytest.fixture(scope="module")
def in_parts(results, tmp_path_factory):
    """The same results with a folder of 40 parts, as a large run leaves them."""
    folder = tmp_path_factory.mktemp("parts")
    (folder / "anomalies.parquet").mkdir()
    table = pq.read_table(results.folder / "anomalies.parquet")
    for number, rows in enumerate(np.array_split(np.arange(len(table)), 40)):
        pq.write_table(table.take(rows), folder / f"anomalies.parquet/part-{number:07}.parquet")
    return dataclasses.replace(results, folder=folder)


def test_chosen_columns_and_batches(results, in_parts):
    expected = results.anomalies()[["pt", "tracks"]]
    for each in (results, in_parts):
        assert ak.array_equal(each.anomalies(["pt", "tracks"]).tracks.pt, expected.tracks.pt)
        assert each.anomalies(["pt", "tracks"]).fields == ["pt", "tracks"]
        batches = list(each.iterate_anomalies(["pt", "kind"], batch_size=50))
        assert max(map(len, batches)) == 50
        assert ak.concatenate(batches).pt.to_list() == expected.pt.to_list()
    with pytest.raises(InputError, match="Did you mean 'oddness'"):
        results.anomalies(["odness"])


def test_a_dataframe_has_one_row_for_each_jet(results):
    jets = results.anomalies()
    assert ak.any(ak.num(jets.tracks) == 0)
    joined = ak.concatenate([jets[:5], jets[jets.pt > 70]])
    for each in (
        jets,
        joined,
        pickle.loads(pickle.dumps(joined)),
        results.anomalies(["pt", "tracks"]),
    ):
        frame = ak.to_dataframe(each)
        assert frame.pt.tolist() == each.pt.to_list()
        assert set(each.fields) - set(frame) <= {"constituents", "tracks"}
    assert len(ak.to_dataframe(jets.tracks)) == ak.sum(ak.num(jets.tracks))
    assert ak.zip({"jet": jets[:2]}, depth_limit=1).jet.pt.to_list() == jets.pt[:2].to_list()


def test_a_dataframe_of_scores_has_one_row_for_each_jet(finder):
    jets = processors.read_jets(DEMO / "test/ditau.root")[:100]
    scores = finder.score(jets)
    assert ak.to_dataframe(scores).oddness.tolist() == ak.flatten(scores.oddness).to_list()


def test_examples_go_from_the_oddest_to_the_median(results):
    standard = results.standard_datasets
    found = examples(results.folder / "anomalies.parquet", standard, standard)
    frame = ak.to_dataframe(results.anomalies())
    assert found.chosen_from == len(frame)
    assert found.jets.keys() == set(frame.kind)
    for kind, jets in found.jets.items():
        own = frame[frame.kind == kind]
        own = own if own.dataset.isin(standard).all() else own[~own.dataset.isin(standard)]
        ranked = own.sort_values("oddness", ascending=False, kind="stable").pt.tolist()
        assert (jets.pt[0], jets.pt[-1]) == (ranked[0], ranked[len(ranked) // 2])


def test_examples_of_a_large_run_come_from_a_few_parts(results, in_parts):
    found = examples(in_parts.folder / "anomalies.parquet", [], [])
    everything = results.anomalies(["pt", "kind"])
    assert 0.25 < found.chosen_from / len(everything) < 0.35
    for kind, jets in found.jets.items():
        assert set(jets.pt.to_list()) <= set(everything.pt[everything.kind == kind].to_list())
