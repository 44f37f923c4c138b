import subprocess
import sys

import pytest

from anomaly import Finder
from helpers import DEMO, WHOLE_EVENTS, anomaly, record

TRAIN = ["train", DEMO / "train.json", "--recipe", "paper"]


def test_demo(tmp_path):
    done = anomaly("demo", cwd=tmp_path)
    for expected in ("The recipe paper", "ditau", "Bump hunt: an excess"):
        assert expected in done.stdout
    assert "broken" not in done.stdout.lower()
    assert len((done.stderr + done.stdout).splitlines()) < 40
    assert record(tmp_path / "anomaly-demo")["complete"]


def test_from_training_to_results(tmp_path):
    (tmp_path / "quick.toml").write_text("[boosting]\ntrees = 30")
    (tmp_path / "cuts.py").write_text("def central(events, jets):\n    return abs(jets.eta) < 1")
    options = ["--config", "quick.toml", "--rate", "QCD=0.01", "--select", "qcd=cuts.py:central"]
    anomaly(*TRAIN, "-o", "f.json", *options, cwd=tmp_path)
    finder = Finder.load(tmp_path / "f.json")
    assert (finder.recipe.rates, finder.recipe.boosting.trees) == ({"qcd": 0.01}, 30)
    assert finder.controls["qcd"].jets < 8000
    assert finder.digest[:12] in anomaly("inspect", "f.json", cwd=tmp_path).stdout

    inputs = [f"[red]={WHOLE_EVENTS}", "absent.root", "--skip-bad-files"]
    done = anomaly(
        "evaluate", "f.json", *inputs, "-o", "out", "--workers", 2, cwd=tmp_path, status=3
    )
    assert "[red]" in done.stdout
    assert "absent.root: no such file" in done.stderr
    assert not record(tmp_path / "out")["complete"]


def test_inspect_says_what_a_file_holds():
    done = anomaly("inspect", WHOLE_EVENTS)
    for expected in ("80 in Events", "layout: native-events", "missing, but optional: truth"):
        assert expected in done.stdout


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["train", DEMO / "train/qcd.root", DEMO / "train/tau.root"], "class photon or electron"),
        ([*TRAIN, "--rate", "qcd=1.5"], "at most 1"),
        ([*TRAIN, "--rate", "qcd=0,01"], "CLASS=SHARE"),
        ([*TRAIN, "--config", "absent.toml"], "absent.toml: No such file"),
        (["evaluate", DEMO / "test.json", DEMO / "test.json"], "not a finder"),
        (["skim", "absent.root"], "absent.root: no such file"),
        (["skim", WHOLE_EVENTS, "--workers", "0"], "above 0"),
    ],
)
def test_bad_input_gets_one_message_and_leaves_nothing(tmp_path, arguments, message):
    done = anomaly(*arguments, "-o", "results/out", cwd=tmp_path, status=2)
    assert message in done.stderr
    assert done.stderr.count("Error") == 1
    assert not list(tmp_path.iterdir())


def test_train_does_not_replace_a_file_that_is_no_finder(tmp_path):
    (tmp_path / "mine.json").write_text("{}")
    anomaly(*TRAIN, "-o", tmp_path / "mine.json", status=2)
    assert (tmp_path / "mine.json").read_text() == "{}"


def test_help_imports_nothing_heavy():
    code = "import sys, anomaly_processors.cli; sys.exit('numpy' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0
