"""Every event and every weight is counted once."""

import json
import shutil

import numpy as np
import pytest
import uproot

import anomaly_processors as processors
from anomaly import InputError, Recipe
from helpers import (
    DEMO,
    QUIET,
    chunked,
    in_runner,
    nano_events,
    sliced,
    total,
    without,
    write_tree,
)

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning:coffea")


def counts(finder, files, tmp_path, metadata=None, **options):
    fileset = {"d": {"files": list(files), "metadata": metadata or {}}}
    options = {"running": QUIET, "overwrite": True} | options
    return processors.evaluate(finder, fileset, tmp_path / "out", **options).run.datasets["d"]


def skimmed(source, folder, size=200, **options):
    processors.skim(source, folder, running=chunked(size), **options)
    return sorted(folder.glob("*.root"))


@pytest.mark.parametrize("stated_in", ["Runs", "metadata"])
def test_every_piece_of_a_skim_gives_the_same_cross_section(qcd, tmp_path, stated_in):
    weights = np.random.default_rng(0).uniform(0.5, 3, 600)
    generated = {"Runs": {"genEventSumw": [4 * weights.sum()], "genEventCount": [2400]}}
    trees, metadata = (generated, {}) if stated_in == "Runs" else ({}, {"sumw": 4 * weights.sum()})
    path = write_tree(tmp_path / "a.root", qcd | {"genWeight": weights}, **trees)
    pieces = skimmed({"a": {"files": [path], "metadata": metadata}}, tmp_path / "skim")
    assert len(pieces) == 3
    for piece in [*pieces, *skimmed(pieces[1], tmp_path / "again", 70)]:
        with uproot.open(piece) as file:
            held, stated = file["Events/genWeight"].array(), file["Runs/genEventSumw"].array()
        assert stated[0] == pytest.approx(4 * np.sum(held))
    assert json.loads((tmp_path / "skim/fileset.json").read_text())["a"]["metadata"] == {}


@pytest.mark.parametrize(
    "runs",
    [
        {"genEventSumw": [300.0]},
        {"genEventSumw": [np.nan]},
        {"genEventSumw": [0.0]},
        {"genEventSumw": [900.0], "genEventCount": [300]},
        {"genEventSumw": [900.0], "genEventCount": [600]},
    ],
)
def test_a_runs_sum_that_cannot_be_right_is_refused(finder, qcd, tmp_path, runs):
    path = write_tree(tmp_path / "a.root", qcd, Runs=runs)
    with pytest.raises(InputError, match=r"a\.root: its Runs.*metadata\.sumw"):
        counts(finder, [path], tmp_path, {"xsec": 6})
    assert counts(finder, [path], tmp_path, {"xsec": 6, "sumw": 1200}).pb_per_weight == 0.005


def test_a_users_runner_normalises_as_the_commands_do(finder, qcd, tmp_path):
    path = write_tree(tmp_path / "a.root", qcd, Runs={"genEventSumw": [5000.0]})
    evaluation = processors.EvaluationProcessor(finder)
    fileset = {"d": {"files": {str(path): "Events"}, "metadata": {"xsec": 10}}}
    expected = counts(finder, [path], tmp_path, {"xsec": 10})
    assert (expected.generated_sumw, expected.pb_per_weight) == (5000, 0.002)
    ours = in_runner(fileset, evaluation, chunksize=250)["datasets"]["d"]
    assert (ours["generated_sumw"], ours["pb_per_weight"]) == pytest.approx((5000, 0.002))
    by_path = evaluation.process(nano_events(path))["datasets"]["events"]
    assert by_path["generated_sumw"] == pytest.approx(5000)
    cut = in_runner(fileset, lambda e: evaluation.process(e[e.event % 2 == 0]), chunksize=250)
    assert cut["datasets"]["d"]["generated_sumw"] == pytest.approx(5000)


def test_a_stated_sum_is_not_used_for_part_of_its_files(tmp_path):
    controls = processors.load_fileset(DEMO / "train.json")
    files = [*controls["qcd"]["files"], tmp_path / "absent.root"]
    controls["qcd"] = {"files": files, "metadata": {"xsec": 1, "sumw": 24_000}}
    recipe = Recipe.load("paper")
    with pytest.raises(InputError, match=r"metadata\.sumw includes them"):
        processors.train(
            controls, tmp_path / "f", recipe, running=chunked(None, skip_bad_files=True)
        )


@pytest.fixture
def data(qcd):
    """Collisions whose event numbers lie in no order within their blocks."""
    ids = {"run": np.full(600, 300_000), "luminosityBlock": 1 + np.arange(600) // 250}
    return without(qcd, "genWeight") | ids | {"event": np.random.default_rng(0).permutation(600)}


def test_collisions_that_two_files_hold_are_refused(finder, data, tmp_path):
    parts = [write_tree(tmp_path / f"{n}.root", sliced(data, slice(n, None, 3))) for n in range(3)]
    assert counts(finder, parts, tmp_path).events == 600
    one = write_tree(tmp_path / "one.root", sliced(data, slice(400, 401)))
    with pytest.raises(InputError, match=r"1\.root and .*one\.root .* run 300000, block 2"):
        counts(finder, [*parts, one], tmp_path)
    merged = write_tree(tmp_path / "merged.root", data)
    fileset = {"d": {"files": {str(each): "Events" for each in (merged, parts[0])}}}
    with pytest.raises(InputError, match="same events twice"):
        in_runner(fileset, processors.EvaluationProcessor(finder))
    assert counts(finder, [merged, *parts], tmp_path, {"isMC": True}).events == 1200
    twice = write_tree(tmp_path / "twice.root", data, more=sliced(data, slice(5)))
    with pytest.raises(InputError, match="5 collisions more than once"):
        counts(finder, [twice], tmp_path)


def test_simulation_may_repeat_its_numbers_but_not_lie_beside_its_skim(finder, qcd, tmp_path):
    first, second = (write_tree(tmp_path / f"{name}.root", qcd) for name in "ab")
    assert counts(finder, [first, second], tmp_path).events == 1200
    pieces, halves = skimmed(first, tmp_path / "thirds"), skimmed(first, tmp_path / "halves", 300)
    smaller = skimmed(pieces[0], tmp_path / "smaller", 100)
    assert counts(finder, [*smaller, *pieces[1:], second], tmp_path).events == 1200
    assert counts(finder, [pieces[0], halves[1]], tmp_path).events == 500
    for files in (
        [first, pieces[2]],
        [pieces[1], halves[1]],
        [smaller[1], pieces[0]],
        [first, smaller[0]],
    ):
        with pytest.raises(InputError, match="same events twice"):
            counts(finder, files, tmp_path)


def test_files_without_a_uuid_and_trees_of_one_file_are_no_copies(finder, qcd, tmp_path):
    def reproducible(name, branches):
        path = write_tree(tmp_path / name, branches)
        with uproot.open(path) as file:
            drawn = file.file.uuid.bytes
        path.write_bytes(path.read_bytes().replace(drawn, bytes(16)))
        return path

    a, b = reproducible("a.root", sliced(qcd, slice(300))), reproducible("b.root", qcd)
    assert counts(finder, [a, b, shutil.copy(b, tmp_path / "c.root")], tmp_path).events == 900
    trees = {"one/Events": sliced(qcd, slice(100)), "two/Events": sliced(qcd, slice(100, 300))}
    both = write_tree(tmp_path / "both.root", qcd, **trees)
    assert counts(finder, [f"{both}:{tree}" for tree in trees], tmp_path).events == 300


@pytest.mark.parametrize(
    ("text", "kept"),
    [
        ('{"300000": [[1, 1]], "300000": [[3, 3]]}', 350),
        ('{"300000": [[2, 9999999999]], "0300000": [[2, 2]]}', 350),
        ('{"1": [[1, 9]]}', 0),
        ('{"300000": [[3, 1]]}', r"range \[3, 1\]"),
        ("[[1, 2]]", "not a golden JSON"),
    ],
)
def test_a_golden_json_is_honoured_or_refused(finder, data, tmp_path, text, kept):
    (golden := tmp_path / "golden.json").write_text(text)
    path = write_tree(tmp_path / "a.root", data)
    if isinstance(kept, str):
        with pytest.raises(InputError, match=kept):
            counts(finder, [path], tmp_path, lumi_mask=golden)
    else:
        assert counts(finder, [path], tmp_path, lumi_mask=golden).kept_events == kept


def test_simulation_without_weights_is_not_masked(finder, qcd, data, tmp_path):
    (golden := tmp_path / "golden.json").write_text('{"300000": [[1, 1]]}')
    unweighted = without(qcd, "genWeight") | {"run": np.ones(600, int)}
    fileset = {
        "data": [write_tree(tmp_path / "data.root", data)],
        "mc": {"files": [write_tree(tmp_path / "mc.root", unweighted)], "metadata": {"xsec": 2}},
    }
    results = processors.evaluate(finder, fileset, tmp_path / "o", lumi_mask=golden, running=QUIET)
    assert [total(results, "event", name).jets for name in fileset] == [250, 600]
    with pytest.raises(InputError, match=r"et (its )?metadata\.isMC"):
        counts(finder, fileset["data"], tmp_path, {"xsec": 1}, lumi_mask=golden)


def test_an_isolated_track_takes_no_jets_place_in_training(tmp_path):
    controls = processors.load_fileset(DEMO / "train.json")
    with uproot.open(DEMO / "train/qcd.root") as file:
        qcd = file["Events"].arrays(entry_stop=3000, how=dict)
    extra = {"pt": 3000.0, "eta": 2.4, "phi": 0.0, "charge": 1, "dxy": 0.001, "dxyErr": 0.002}
    for name, value in extra.items():
        qcd[f"Track_{name}"] = [[value, *own] for own in qcd[f"Track_{name}"].to_list()]
    controls = {"tau": controls["tau"], "qcd": [write_tree(tmp_path / "qcd.root", qcd)]}
    changes = {"classes": ["tau", "qcd"], "training": {"jets": "leading"}, "boosting": {"trees": 2}}
    trained, _ = processors.train(
        controls, tmp_path / "f", Recipe.load().changed(changes), running=QUIET
    )
    calibrated, _ = processors.calibrate(trained, controls, tmp_path / "g", running=QUIET)
    assert trained.controls["qcd"].jets == calibrated.controls["qcd"].jets > 2900
