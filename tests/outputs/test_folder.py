"""We remove or replace only what we wrote, unchanged, and can make again."""

import contextlib
import json
import os
import random
import shutil

import awkward as ak
import pandas as pd
import pytest

import anomaly_processors as processors
from anomaly import InputError
from anomaly_processors.outputs import anomalies
from helpers import DEMO, QUIET, chunked, sliced, write_tree

SKIPPING = chunked(None, skip_bad_files=True)


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.fixture
def raw(qcd, tmp_path):
    (folder := tmp_path / "raw").mkdir()
    for name, part in [("a", slice(100)), ("b", slice(100, 200))]:
        write_tree(folder / f"{name}.root", sliced(qcd, part))
    return folder


@pytest.mark.parametrize("loss", ["removed", "replaced"])
def test_the_only_copy_of_events_is_kept(raw, qcd, tmp_path, loss):
    files, out = [raw / "a.root", raw / "b.root"], tmp_path / "out"
    processors.skim(files, out, running=QUIET)
    before = contents(out)
    files[0].unlink() if loss == "removed" else write_tree(files[0], qcd)
    with pytest.raises(InputError, match=r"could not be made again.*--overwrite"):
        processors.skim(files, out, running=SKIPPING)
    assert contents(out) == before
    processors.skim(files, out, running=SKIPPING, overwrite=True)
    assert (out / "a.root").exists() == (loss == "replaced")


def test_nothing_replaces_an_input_however_it_is_reached(finder_path, raw, tmp_path):
    (tmp_path / "links").mkdir()
    (tmp_path / "links/a.root").symlink_to(raw / "a.root")
    (tmp_path / "alias").symlink_to(raw)
    (raw / "fileset.json").write_text('{"other": ["b.root"]}')
    finder = shutil.copy(finder_path, raw / "f.json")
    before = contents(raw)
    for given, output in [
        (tmp_path / "links/a.root", raw),
        (raw / "a.root", tmp_path / "alias"),
        (raw / "fileset.json", raw),
    ]:
        with pytest.raises(InputError, match="is an input"):
            processors.skim(given, output, overwrite=True, running=QUIET)
    with pytest.raises(InputError, match="is an input"):
        processors.calibrate(finder, DEMO / "train.json", tmp_path / "alias/f.json")
    assert contents(raw).items() >= before.items()


def test_chunks_may_be_a_link_to_a_place_with_other_files(raw, tmp_path):
    (tmp_path / "out").mkdir()
    (tmp_path / "out/.chunks").symlink_to(raw)
    (raw / "scratch").mkdir()
    (raw / "scratch/notes.txt").write_text("mine")
    before = contents(raw)
    for overwrite in (False, True):
        processors.skim(raw / "a.root", tmp_path / "out", running=QUIET, overwrite=overwrite)
    assert contents(raw).items() >= before.items()


def test_edits_and_added_figures_survive_the_same_command(finder, raw, tmp_path):
    def evaluate(**options):
        processors.evaluate(finder, f"qcd={raw}", out, running=QUIET, **options)

    out = tmp_path / "out"
    evaluate()
    processors.report(out, paper_figures=True)
    figures = set(out.glob("figure_*"))
    evaluate()
    assert set(out.glob("figure_*")) == figures != set()
    (out / "tables.tex").write_text("edited")
    for again in (evaluate, lambda: processors.report(out)):
        with pytest.raises(InputError, match=r"tables\.tex has been changed"):
            again()
    assert (out / "tables.tex").read_text() == "edited"


def test_many_anomalous_jets_are_published_as_the_workers_wrote_them(
    finder, raw, tmp_path, monkeypatch
):
    def evaluate():
        return processors.evaluate(finder, f"qcd={raw}", tmp_path / "out", running=chunked(40))

    path = tmp_path / "out/anomalies.parquet"
    expected = evaluate().anomalies().pt.to_list()
    with monkeypatch.context() as patch:
        patch.setattr(anomalies, "_ONE_FILE_BYTES", 1000)
        assert evaluate().anomalies().pt.to_list() == expected != []
    assert path.is_dir()
    assert pd.read_parquet(path).pt.tolist() == ak.from_parquet(path).pt.to_list() == expected
    assert evaluate().anomalies().pt.to_list() == expected
    assert path.is_file()


class Killed(BaseException):
    pass


@contextlib.contextmanager
def killed_at(step):
    """From some step on, nothing more reaches the disk, as after SIGKILL."""
    steps = iter(range(step))

    def guarded(function):
        def call(*arguments, **options):
            if next(steps, None) is None:
                raise Killed
            return function(*arguments, **options)

        return call

    with pytest.MonkeyPatch.context() as patch, contextlib.suppress(Killed):
        for name in ("replace", "unlink", "link", "rmdir"):
            patch.setattr(os, name, guarded(getattr(os, name)))
        yield


class World:
    """A user's folders, and every file of the user's with the bytes that it must still have."""

    def __init__(self, folder, qcd, seed):
        self.folder, self.qcd, self.random = folder, qcd, random.Random(seed)
        self.raw, self.out, self.mine, self.cut = folder / "raw", folder / "out", {}, 60
        self.raw.mkdir()
        self.out.mkdir()
        for name in "ab":
            self.write_input(name)

    def note(self, path):
        self.mine[path] = path.read_bytes()

    def write_input(self, name=None):
        path, first = (
            self.raw / f"{name or self.random.choice('abc')}.root",
            self.random.randrange(550),
        )
        path.unlink(missing_ok=True)
        self.note(write_tree(path, sliced(self.qcd, slice(first, first + 30))))

    def remove_input(self):
        path = self.raw / f"{self.random.choice('abc')}.root"
        path.unlink(missing_ok=True)
        self.mine.pop(path, None)

    def link_input_to_output(self):
        for target in sorted(self.out.glob("*.root"))[:1]:
            (link := self.raw / "c.root").unlink(missing_ok=True)
            link.symlink_to(target)
            self.note(link)

    def edit_or_add_output(self):
        path = self.out / self.random.choice(
            ["a.root", "b.00001.root", "fileset.json", "notes.txt"]
        )
        if not (self.raw / "c.root").is_symlink():
            with path.open("ab") as stream:
                stream.write(b" ")
            self.note(path)

    def remove_output(self):
        paths = sorted(set(self.out.rglob("*.*")) - set(self.mine))
        if (
            paths
            and not (self.raw / "c.root").is_symlink()
            and (path := self.random.choice(paths)).is_file()
        ):
            path.unlink()

    def clear_my_outputs(self):
        for path in [path for path in self.mine if path.parent == self.out]:
            path.unlink()
            del self.mine[path]

    def change_cut(self):
        self.cut += 5

    def skim(self, output, size):
        inputs, cut = [self.raw / f"{name}.root" for name in "abc"], self.cut
        running = chunked(size, skip_bad_files=True)
        return processors.skim(inputs, output, running=running, selection=lambda _, j: j.pt > cut)

    def jets(self, folder):
        fileset = json.loads((folder / "fileset.json").read_text())
        return {
            name: [
                pt
                for file in own["files"]
                for pt in processors.read_jets(folder / file).pt.to_list()
            ]
            for name, own in fileset.items()
        }

    def run(self):
        """Return whether the command ran. If so, its results must equal a fresh run's."""
        try:
            record = self.skim(self.out, self.random.choice([None, 20]))
        except InputError:
            return False
        expected = self.skim(fresh := self.folder / "fresh", None)
        assert (record["datasets"], self.jets(self.out)) == (expected["datasets"], self.jets(fresh))
        shutil.rmtree(fresh)
        return True

    def killed_run(self):
        with killed_at(self.random.randrange(40)), contextlib.suppress(InputError):
            self.skim(self.out, 20)


@pytest.mark.parametrize("seed", range(6))
def test_any_sequence_of_steps_is_right_or_refused_and_harms_nothing(qcd, tmp_path, seed):
    world = World(tmp_path, qcd, seed)
    steps = [world.killed_run] * 4 + [
        world.change_cut,
        world.remove_output,
        world.clear_my_outputs,
    ] * 2
    steps += [
        world.write_input,
        world.remove_input,
        world.link_input_to_output,
        world.edit_or_add_output,
    ]
    world.killed_run()
    assert world.run()
    for _ in range(10):
        world.random.choice(steps)()
        world.run()
        assert {path: path.read_bytes() for path in world.mine} == world.mine
