"""Every event is counted once, whatever goes wrong on the way."""

import os
import resource
import shutil
import signal
import subprocess
import time

import awkward as ak
import distributed
import numpy as np
import psutil
import pytest

import anomaly_processors as processors
from anomaly import InputError
from anomaly_processors.running.scheduler import local_cluster
from anomaly_processors.running.store import Store
from helpers import (
    COMMAND,
    anomaly,
    assert_same_histograms,
    damage_last_basket,
    record,
    weighted_copies,
    write_tree,
)


@pytest.fixture
def data(tmp_path, qcd):
    return weighted_copies(tmp_path / "data", qcd, files=3)


@pytest.fixture
def evaluate(finder, data, tmp_path):
    def run(output="out", inputs=None, finder=finder, overwrite=False, selection=None, **running):
        options = processors.Running(**{"chunk_size": 200, "progress": False} | running)
        inputs = inputs or {"qcd": {"files": [data], "metadata": {"xsec": 2.0}}}
        return processors.evaluate(
            finder,
            inputs,
            tmp_path / output,
            running=options,
            overwrite=overwrite,
            selection=selection,
        )

    return run


@pytest.fixture
def expected(evaluate):
    return evaluate("expected", chunk_size=None)


@pytest.fixture(scope="module")
def client():
    with local_cluster(2) as cluster, distributed.Client(cluster, set_as_default=False) as client:
        yield client


def assert_same(results, expected):
    assert results.record["complete"]
    assert_same_histograms(results.histograms, expected.histograms)
    # As text, since unknown impact parameters are NaN.
    assert repr(results.anomalies().to_list()) == repr(expected.anomalies().to_list())


def test_a_users_client_gives_the_same_and_stays_open(evaluate, expected, client):
    assert_same(evaluate(client=client), expected)
    assert client.submit(abs, -1).result() == 1


def test_a_client_of_threads_gives_the_same(evaluate, expected):
    options = {"processes": False, "dashboard_address": "127.0.0.1:0"}
    with distributed.Client(set_as_default=False, threads_per_worker=2, **options) as threads:
        assert_same(evaluate(client=threads), expected)


def test_a_local_cluster_listens_on_loopback_with_tls(client):
    ours = [psutil.Process(), *psutil.Process().children(recursive=True)]
    listening = [c for each in ours for c in each.net_connections() if c.status == "LISTEN"]
    assert len(listening) >= 3
    assert {each.laddr.ip for each in listening} == {"127.0.0.1"}
    assert client.scheduler.address.startswith("tls://")


def test_a_killed_worker_loses_nothing(evaluate, client, tmp_path):
    marker = tmp_path / "killed"

    def kill_once(events, _):
        if events.metadata["entrystart"] == 400 and not marker.exists():
            marker.touch()
            os.kill(os.getpid(), signal.SIGKILL)
        return np.ones(len(events), bool)

    results = evaluate(client=client, selection=kill_once)
    assert marker.exists()
    assert_same(results, evaluate("undisturbed", selection=kill_once, chunk_size=None))


def test_a_worker_of_another_version_is_refused(evaluate):
    def pretend():
        import anomaly

        anomaly.__version__ = "0.0.1"

    with local_cluster(1) as cluster, distributed.Client(cluster, set_as_default=False) as client:
        client.run(pretend)
        with pytest.raises(InputError, match=r"worker runs anomaly-finder 0\.0\.1"):
            evaluate(client=client)


def test_a_scheduler_without_workers_times_out_with_advice(evaluate, tmp_path):
    options = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    with (
        distributed.LocalCluster(n_workers=0, **options) as cluster,
        pytest.raises(InputError, match=r"No worker connected for 1 s\. Check"),
    ):
        evaluate(scheduler=cluster.scheduler_address, worker_timeout=1)
    assert not (tmp_path / "out").exists()


def test_a_read_that_fails_once_is_retried(evaluate, expected, monkeypatch):
    import uproot

    read, failures = uproot.TTree.arrays, []

    def flaky(tree, *args, **options):
        if not failures:
            failures.append(tree)
            raise OSError("the server hung up")
        return read(tree, *args, **options)

    monkeypatch.setattr(uproot.TTree, "arrays", flaky)
    assert_same(evaluate(), expected)
    assert failures


def test_files_listed_twice_or_copied_count_once(evaluate, expected, data):
    shutil.copy(data / "part1.root", data / "z_copy.root")
    results = evaluate(
        inputs={"qcd": {"files": [data, data / "part0.root"], "metadata": {"xsec": 2}}}
    )
    assert_same(results, expected)
    assert len(results.record["dropped"]) == 2


def test_a_bad_file_fails_the_run_or_is_left_out_whole(evaluate, expected, data, tmp_path):
    import uproot

    with uproot.open(data / "part1.root") as file:
        branches = file["Events"].arrays(how=dict)
    bad = write_tree(
        data / "part1.root",
        {k: v[:400] for k, v in branches.items()},
        more={k: v[400:] for k, v in branches.items()},
    )
    whole = bad.read_bytes()
    damage_last_basket(bad)

    with pytest.raises(InputError, match=r"part1\.root: cannot read it .*decompressing"):
        evaluate()
    assert record(tmp_path / "out")["chunks"] == {"planned": 9, "computed": 8, "reused": 0}
    assert not (tmp_path / "out/efficiencies.csv").exists()

    results = evaluate(skip_bad_files=True)
    good = {"qcd": {"files": [data / "part0.root", data / "part2.root"], "metadata": {"xsec": 2}}}
    without = evaluate("without", inputs=good)
    assert_same_histograms(results.histograms, without.histograms)
    assert results.scales == pytest.approx(without.scales)
    assert not results.record["complete"]
    assert [each["file"] for each in results.record["failed"]] == [str(bad)]

    bad.write_bytes(whole)
    mended = evaluate()
    assert mended.record["chunks"] == {"planned": 9, "computed": 3, "reused": 6}
    assert_same(mended, expected)


@pytest.mark.parametrize("suffix", ["root", "parquet"])
def test_only_what_changed_is_computed_again(evaluate, qcd, tmp_path, suffix):
    def write(name, weight):
        branches, path = qcd | {"genWeight": np.full(600, weight)}, tmp_path / f"{name}.{suffix}"
        if suffix == "root":
            return write_tree(path, branches)
        ak.to_parquet(ak.zip(branches, depth_limit=1), path, extensionarray=False)
        return path

    inputs = {"qcd": [write("a", 1.0), write("b", 2.0)]}
    assert evaluate(inputs=inputs).record["datasets"]["qcd"]["sumw"] == 1800
    assert evaluate(inputs=inputs).record["chunks"]["reused"] == 6
    write("b", 3.0)
    results = evaluate(inputs=inputs)
    assert (results.record["chunks"]["reused"], results.record["datasets"]["qcd"]["sumw"]) == (
        3,
        2400,
    )
    next((tmp_path / "out/.chunks").iterdir()).write_bytes(b"PK damaged")
    assert evaluate(inputs=inputs).record["chunks"]["reused"] == 5


def test_other_results_are_never_overwritten_unasked(evaluate, finder, data, tmp_path):
    evaluate()
    before = (tmp_path / "out/efficiencies.csv").read_bytes()
    other = type(finder)(finder.contents.model_copy(update={"probes": finder.contents.probes[:1]}))
    for change in ({"finder": other}, {"inputs": data / "part0.root"}):
        with pytest.raises(InputError, match="--overwrite"):
            evaluate(**change)
    assert (tmp_path / "out/efficiencies.csv").read_bytes() == before
    assert evaluate(finder=other, overwrite=True).record["chunks"]["reused"] == 0
    evaluate(inputs=data / "part0.root", overwrite=True)
    assert not (tmp_path / "out/yields.csv").exists()

    (data / "efficiencies.csv").write_text("mine")
    with pytest.raises(InputError, match="holds other files"):
        evaluate("data")
    with pytest.raises(InputError, match="is an input"):
        processors.skim(data / "part0.root", data, overwrite=True)
    with Store(tmp_path / "busy/.chunks"), pytest.raises(InputError, match="Another command"):
        evaluate("busy")


def command(finder_path, data, output, chunk_size):
    return ["evaluate", finder_path, f"qcd={data}", "-o", output, "--chunk-size", chunk_size]


def test_a_run_resumes_after_sigkill(expected, finder_path, data, tmp_path):
    arguments = command(finder_path, data, tmp_path / "out", 20)
    with subprocess.Popen([*COMMAND, *map(str, arguments)], stderr=subprocess.DEVNULL) as run:
        while run.poll() is None and len(list(tmp_path.glob("out/.chunks/*.summary"))) < 5:
            time.sleep(0.01)
        run.kill()
    assert not (tmp_path / "out/run.json").exists()
    anomaly(*arguments)
    results = processors.Results.load(tmp_path / "out")
    assert 5 <= results.record["chunks"]["reused"] < 90
    assert_same(results, expected)


def test_a_run_resumes_after_writes_fail(expected, finder_path, data, tmp_path):
    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (20_000, 20_000))

    arguments = command(finder_path, data, tmp_path / "out", 200)
    assert "space" in anomaly(*arguments, status=2, preexec_fn=limit).stderr
    assert not list(tmp_path.glob("out/**/*.*"))
    anomaly(*arguments)
    assert_same(processors.Results.load(tmp_path / "out"), expected)
