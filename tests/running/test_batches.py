"""Many files in few tasks, and workers that die."""

import json
import os
import signal
import uuid

import distributed
import numpy as np
import pytest
import uproot

import anomaly_processors as processors
from anomaly import InputError, Recipe
from anomaly_processors.running.batches import Batcher, Cost, Outcome, Piece, Unit
from anomaly_processors.running.condor import Site, job_options
from anomaly_processors.running.pool import Pool
from anomaly_processors.running.scheduler import local_cluster
from helpers import (
    DEMO,
    QUIET,
    assert_same_histograms,
    branches_of,
    chunked,
    sliced,
    weighted_copies,
    write_tree,
)


@pytest.fixture(scope="module")
def many(tmp_path_factory):
    """Copies of a small file under 250 UUIDs."""
    folder = tmp_path_factory.mktemp("many")
    branches = sliced(branches_of(DEMO / "test/ditau.root"), slice(10))
    with uproot.open(write_tree(folder / "000.root", branches)) as file:
        drawn, data = file.file.uuid.bytes, (folder / "000.root").read_bytes()
    for number in range(1, 250):
        (folder / f"{number:03}.root").write_bytes(data.replace(drawn, uuid.uuid4().bytes))
    return folder


@pytest.fixture(scope="module")
def client():
    with local_cluster(2) as cluster, distributed.Client(cluster, set_as_default=False) as client:
        yield client


def test_small_files_share_batches_and_the_ledger_stays_exact(many, qcd, tmp_path):
    wrong = write_tree(tmp_path / "wrong.root", qcd | {"Track_pt": qcd["Track_pt"] * 1000})
    files = sorted(many.iterdir())
    fileset = {"d": [*files[:100], wrong, *files[100:]]}
    for computed, reused in [(250, 0), (0, 250)]:
        record = processors.skim(
            fileset, tmp_path / "out", running=chunked(None, skip_bad_files=True)
        )
        assert record["chunks"] == {"planned": 251, "computed": computed, "reused": reused}
        assert (record["datasets"]["d"]["events"], len(record["failed"])) == (2500, 1)
    assert len(list(tmp_path.glob("out/.chunks/*.summary"))) < 80
    assert len(list(tmp_path.glob("out/.chunks/*.surveys"))) == 1


def test_the_chunks_of_a_wide_file_share_its_opening(qcd, tmp_path):
    events = len(qcd["event"])
    flags = {f"HLT_{number}": np.zeros(events, bool) for number in range(900)}
    wide = write_tree(tmp_path / "wide.root", qcd | flags)
    record = processors.skim(wide, tmp_path / "out", running=chunked(-(-events // 8)))
    assert record["chunks"]["computed"] == 8
    assert len(list(tmp_path.glob("out/.chunks/*.summary"))) == 2


def test_a_batch_that_costs_too_much_hands_back_its_rest(many, qcd, tmp_path, monkeypatch):
    # Empty files teach the client that chunks cost nothing. Then come some that do.
    monkeypatch.setattr("anomaly_processors.running.batches._BATCH_BYTES", 20_000)
    monkeypatch.setattr("anomaly_processors.running.batches._BATCH_SECONDS", 1e6)
    monkeypatch.setattr("anomaly_processors.running.batches._LEAST_BATCHES", 1)
    empty = write_tree(tmp_path / "empty.root", sliced(qcd, slice(0)))
    long = write_tree(tmp_path / "long.root", sliced(qcd, slice(400)))
    small = sorted(many.iterdir())[:40]
    for name, files in [("chunks", [long]), ("files", small)]:
        output = tmp_path / name
        record = processors.skim({"d": [empty, *files]}, output, running=chunked(10))
        assert record["chunks"] == {"planned": 41, "computed": 41, "reused": 0}
        assert record["datasets"]["d"]["events"] == 400
        stored = [json.loads(path.read_text()) for path in output.glob(".chunks/*.summary")]
        sizes = [[size for size, *_ in each["files"].values()][1:] for each in stored]
        assert 40_000 < max(map(sum, sizes)) <= 40_000 + max(map(max, filter(None, sizes)))


def test_a_dataset_that_is_handed_out_at_once_still_gets_full_batches():
    units = [Unit(f"d{n // 500}", str(n), str(n), 1, None) for n in range(100_000)]
    batcher = Batcher([Piece(unit, range(1)) for unit in units])
    batches = batcher.batches(lambda: 100)
    first = next(batches)
    batcher.learn(first, Outcome(None, {}, Cost(chunks=1, seconds=0.25)))
    others = list(batches)
    assert [piece.unit for batch in (first, *others) for piece in batch] == units
    assert max(map(len, others)) == 120
    assert len(others) < 1500


def test_workers_need_not_reach_one_another(finder, many, client, tmp_path):
    def received():
        return client.run(lambda dask_worker: dask_worker.state.transfer_incoming_count_total)

    before = received()
    running = chunked(None, client=client)
    run = processors.evaluate(finder, f"d={many}/0[0-3]*.root", tmp_path, running=running).run
    assert (run.datasets["d"].events, received()) == (400, before)
    assert {each for key, each in client.get_metadata([]).items() if "anomaly" in key} == {None}


def test_a_file_that_kills_its_worker_fails_alone(finder, many, client, tmp_path):
    def deadly(events, jets):
        if events.metadata["filename"].endswith("017.root"):
            os.kill(os.getpid(), signal.SIGKILL)
        return jets.pt > 0

    running = chunked(None, client=client, skip_bad_files=True)
    inputs = f"d={many}/0[0-3]*.root"
    run = processors.evaluate(finder, inputs, tmp_path, running=running, selection=deadly).run
    assert [each.file for each in run.failed] == [str(many / "017.root")]
    assert run.datasets["d"].events == 390


def test_evictions_are_not_blamed_on_a_file(finder, many, client, tmp_path):
    def deaths():
        return len(list(evictions.iterdir()))

    def evicted_five_times(events, jets):
        if events.metadata["filename"].endswith("003.root") and deaths() < 5:
            (evictions / str(os.getpid())).touch()
            # Four workers die on it. Then the process that runs it apart is told to leave.
            os.kill(os.getpid(), signal.SIGKILL if deaths() < 5 else signal.SIGTERM)
        return jets.pt > 0

    (evictions := tmp_path / "evictions").mkdir()
    inputs, running = f"d={many}/00*.root", chunked(None, client=client)
    results = processors.evaluate(
        finder, inputs, tmp_path / "a", running=running, selection=evicted_five_times
    )
    assert deaths() == 5
    expected = processors.evaluate(finder, inputs, tmp_path / "b", running=QUIET)
    assert_same_histograms(results.histograms, expected.histograms)


def test_a_tasks_timeout_is_not_taken_for_the_clusters(client):
    def times_out(_):
        raise TimeoutError("of the task")

    with Pool(chunked(None, client=client), 1) as pool, pytest.raises(TimeoutError, match="task"):
        list(pool.map(times_out, [0]))


def test_training_stores_no_more_than_it_keeps_and_keeps_that_after_a_refusal(tmp_path):
    recipe = Recipe.load("paper").changed({"training": {"max_jets": 100}, "rates": {"qcd": 1e-6}})

    def stored_after_refusal():
        with pytest.raises(InputError, match="raise the rate"):
            processors.train(DEMO / "train.json", tmp_path / "f", recipe, running=chunked(500))
        return set(tmp_path.glob(".f.chunks/*.npz"))

    stored = stored_after_refusal()
    assert stored_after_refusal() == stored
    assert 400 <= sum(len(np.load(path)["sample/lot"]) for path in stored) <= 800


def test_htcondor_gets_as_many_jobs_as_the_site_allows():
    assert (processors.Running(condor=True).workers, processors.Running().workers) == (None, 1)


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
def test_the_job_description_needs_no_shared_folder_and_keeps_text_as_text(tmp_path):
    from dask_jobqueue.htcondor import HTCondorJob

    site = Site(memory="3GB", python="/my env/$(x)/python", submit={"+JobFlavour": '"workday"'})
    script = HTCondorJob("tls://127.0.0.1:1", name="w", **job_options(site, tmp_path)).job_script()
    lines = dict(line.split(" = ", 1) for line in script.splitlines() if " = " in line)
    assert lines["transfer_input_files"] == "anomaly, anomaly_processors, tls.key, tls.crt"
    assert (lines["should_transfer_files"], lines["+JobFlavour"]) == ("YES", '"workday"')
    assert lines["MY.DaskWorkerMemory"] == "3000000000"
    assert "''/my env/$(DOLLAR)(x)/python''" in lines["Arguments"]


def test_many_datasets_wait_on_disk_and_give_the_same(finder, qcd, tmp_path, monkeypatch):
    folder = weighted_copies(tmp_path / "data", qcd, files=3)
    expected = processors.evaluate(finder, folder, tmp_path / "expected", running=QUIET)
    monkeypatch.setattr("anomaly_processors.running.job._DATASETS_IN_MEMORY", 2)
    monkeypatch.setattr("anomaly_processors.outputs.histograms._CELLS_AT_ONCE", 5000)
    processors.evaluate(finder, folder, tmp_path / "out", running=QUIET)
    assert_same_histograms(processors.load_histograms(tmp_path / "out"), expected.histograms)
