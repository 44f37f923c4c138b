"""A real HTCondor pool and XRootD server. `make test-cluster` starts them and runs this."""

import json
import os
import random
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import pytest

import anomaly_processors as processors
from helpers import COMMAND, QUIET, ROOT, anomaly, assert_same_histograms, weighted_copies


def wait_for(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.2)


def condor(*command):
    return subprocess.run(command, capture_output=True, text=True, check=True).stdout


def jobs(constraint="JobStatus != 3"):
    return condor("condor_q", "-constraint", constraint, "-af", "ClusterId").split()


@pytest.fixture
def home():
    """A folder that the pool's jobs cannot read."""
    with tempfile.TemporaryDirectory(dir=Path.home()) as name:
        site = 'host = "127.0.0.1"\nports = [8786, 8790]\nmemory = "1GB"\ndisk = "200MB"\n'
        Path(name, "site.toml").write_text(site)
        yield Path(name)
    wait_for(lambda: not jobs("true"), 60)
    assert not list(Path.home().glob(".cache/anomaly-finder/*/tls.key"))


@pytest.fixture
def data(home, qcd):
    return weighted_copies(home / "data", qcd, files=4)


@pytest.fixture
def urls(data):
    return [f"qcd={os.environ['XROOTD_URL']}/{path}" for path in sorted(data.iterdir())]


@pytest.fixture
def expected(finder, data, home):
    return processors.evaluate(finder, f"qcd={data}", home / "expected", running=QUIET)


def assert_same(folder, expected):
    results = processors.Results.load(folder)
    assert results.record["complete"]
    assert_same_histograms(results.histograms, expected.histograms)
    columns = ["entry", "pt", "weight"]
    assert results.anomalies()[columns].to_list() == expected.anomalies()[columns].to_list()
    return results.record


def on_condor(finder_path, inputs, chunk_size=200, output="out"):
    options = ["--condor", "--site", "site.toml", "--workers", 2, "--chunk-size", chunk_size]
    return ["evaluate", finder_path, *inputs, "-o", output, *options]


def started(arguments, home):
    def as_in_a_terminal():
        signal.signal(signal.SIGINT, signal.SIG_DFL)
        signal.pthread_sigmask(signal.SIG_SETMASK, [])

    return subprocess.Popen([*COMMAND, *map(str, arguments)], cwd=home, preexec_fn=as_in_a_terminal)


def chunks_done(home):
    stored = (json.loads(path.read_text()) for path in home.glob("out/.chunks/*.summary"))
    return sum(stop - start for each in stored for _, start, stop in each["spans"])


@pytest.mark.parametrize("workers", [1, 2])
def test_over_xrootd(finder_path, urls, expected, home, workers):
    anomaly("evaluate", finder_path, *urls, "-o", home / "out", "--workers", workers)
    assert_same(home / "out", expected)


def test_workers_share_no_filesystem(finder_path, data, home):
    done = anomaly(*on_condor(finder_path, [data]), cwd=home, status=2)
    assert "part0.root: no such file" in done.stderr


def test_on_the_pool_with_a_worker_removed_midway(finder_path, urls, expected, home):
    with started(on_condor(finder_path, urls, chunk_size=25), home) as run:
        wait_for(lambda: chunks_done(home) >= 3)
        arguments = condor("condor_q", "-af", "Arguments")
        condor("condor_rm", jobs("JobStatus == 2")[0])
        assert not (home / "out/run.json").exists()
        assert run.wait(300) == 0
    assert "tls://127.0.0.1:878" in arguments
    assert_same(home / "out", expected)


def test_jobs_evicted_at_random_write_to_the_server(finder_path, urls, expected, home):
    (home / "slow.py").write_text(
        "import time\ndef every(events, jets):\n    time.sleep(0.5)\n    return jets.pt > 0\n"
    )
    url, chance = f"{os.environ['XROOTD_URL']}/{home}/out", random.Random(1)
    arguments = [*on_condor(finder_path, urls, 25, url), "--select", "slow.py:every"]
    with started(arguments, home) as run:
        for stored in sorted(chance.sample(range(2, 45), 4)):
            wait_for(lambda n=stored: chunks_done(home) >= n and jobs("JobStatus == 2"), 300)
            how = chance.choice([[], ["-fast"]])
            condor("condor_vacate_job", *how, chance.choice(jobs("JobStatus == 2")))
        assert not (home / "out/run.json").exists()
        assert run.wait(600) == 0
    assert not assert_same(url, expected)["failed"]
    assert_same(home / "out", expected)


def test_a_skim_on_the_server_is_an_input(finder, urls, expected, home):
    url = f"{os.environ['XROOTD_URL']}/{home}/skim"
    anomaly("skim", *urls, "-o", url, "--condor", "--site", "site.toml", "--workers", 2, cwd=home)
    processors.evaluate(finder, url, home / "out", running=QUIET)
    assert_same(home / "out", expected)


def test_ctrl_c_leaves_no_job_and_the_run_resumes(finder_path, urls, expected, home):
    with started(on_condor(finder_path, urls, chunk_size=25), home) as run:
        wait_for(lambda: chunks_done(home) >= 3)
        run.send_signal(signal.SIGINT)
        assert run.wait(60) == 130
    assert not jobs()
    anomaly("evaluate", finder_path, *urls, "-o", home / "out", "--chunk-size", 25)
    assert 3 <= assert_same(home / "out", expected)["chunks"]["reused"] < 96


def test_a_skim_comes_back_from_the_pool(finder, urls, expected, home):
    anomaly("skim", *urls, "-o", "skim", "--condor", "--site", "site.toml", cwd=home)
    processors.evaluate(finder, home / "skim", home / "out", running=QUIET)
    assert_same(home / "out", expected)


def test_workers_are_sent_the_compiled_kernels(finder_path, urls, home):
    (home / "check.py").write_text(
        "def loaded(events, jets):\n"
        "    import anomaly.kernels.substructure as shapes\n"
        "    __import__('anomaly').substructure(jets.constituents)\n"
        "    stats = shapes._measure.stats\n"
        "    assert stats.cache_hits and not stats.cache_misses, stats\n"
        "    return jets.pt > 0\n"
    )
    anomaly(*on_condor(finder_path, urls[:1]), "--select", "check.py:loaded", cwd=home)


@pytest.mark.parametrize(
    ("setting", "advice"),
    [
        ('python = "/absent/$(x) python"', "/absent/$(x) python"),
        ('[submit]\nrequirements = "false"', "idle jobs"),
    ],
)
def test_workers_that_never_connect(finder_path, data, home, setting, advice):
    with (home / "site.toml").open("a") as site:
        site.write(setting)
    done = anomaly(*on_condor(finder_path, [data]), "--worker-timeout", 15, cwd=home, status=2)
    assert "No worker connected for 15 s" in done.stderr
    assert advice in done.stderr


def test_the_submit_file_runs_a_whole_command(finder_path, urls, expected, home):
    for name in ("run.sub", "run.sh"):
        shutil.copy(ROOT / "condor" / name, home)
    arguments = f'arguments = "{sys.executable} evaluate {finder_path} {" ".join(urls)} -o out"'
    environment = f"environment = PYTHONPATH={os.environ['PYTHONPATH']}"
    command = ["condor_submit", "run.sub", "-append", arguments, "-append", environment]
    subprocess.run(command, cwd=home, check=True)
    wait_for(lambda: not jobs(), 200)
    assert_same(home / "out", expected)


def test_a_full_disk_that_is_freed(finder_path, data, expected):
    with tempfile.TemporaryDirectory(dir="/small") as name:
        ballast = Path(name, "ballast")
        ballast.write_bytes(bytes(shutil.disk_usage(name).free - 300_000))
        arguments = ["evaluate", finder_path, f"qcd={data}", "-o", Path(name, "out")]
        assert "No space left" in anomaly(*arguments, status=2).stderr
        assert not Path(name, "out/efficiencies.csv").exists()
        ballast.unlink()
        anomaly(*arguments)
        assert assert_same(Path(name, "out"), expected)["chunks"]["reused"] > 0
