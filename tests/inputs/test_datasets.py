"""What users type and write is honoured or refused, and never passed over."""

import http.server
import json
import os
import resource
import shutil
import threading

import awkward as ak
import pytest

import anomaly_processors as processors
from anomaly import InputError, Recipe
from anomaly_processors.inputs.datasets import classes_of, resolve
from helpers import QUIET, anomaly, sliced, write_tree

TOKEN = "s3cr3t%2Ft0ken"


def touch(*paths):
    for path in paths:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.touch()


def test_files_join_only_where_the_user_joins_them(tmp_path):
    sig, bkg = tmp_path / "sig/run/output.root", tmp_path / "bkg/run/output.root"
    touch(sig, bkg)
    datasets = resolve([sig.parent, bkg.parent])
    assert classes_of(datasets) == {
        "sig/run/output.root": "output",
        "bkg/run/output.root": "output",
    }
    assert len(resolve(f"{tmp_path}/*/run/*.root")) == len(resolve([f"output={sig}", bkg])) == 2
    assert len(resolve([f"x={sig}", f"x={bkg}"])) == len(resolve([sig, sig.parent])) == 1


def test_simulated_folders_of_one_sample_stay_apart(tmp_path):
    for mass in (2, 5, 10):
        touch(tmp_path / f"m{mass}/ditau.root")
        (tmp_path / f"m{mass}/fileset.json").write_text('{"ditau": ["ditau.root"]}')
    datasets = resolve([tmp_path / "m2", tmp_path / "m5", tmp_path / "m10/fileset.json"])
    assert classes_of(datasets) == dict.fromkeys(["m2/ditau", "m5/ditau", "m10/ditau"], "ditau")


def test_names_are_text(tmp_path):
    names = ["1.1", "1.10", "010", "8", "no", "false", "2018-01-01", "null"]
    (tmp_path / "a.yaml").write_text(
        "".join(f"{name}: [{n}.root]\n" for n, name in enumerate(names))
    )
    assert list(resolve(tmp_path / "a.yaml")) == names
    with pytest.raises(InputError, match="one name"):
        resolve({1: ["a.root"], "1": ["b.root"]})


@pytest.mark.parametrize(
    ("entry", "message"),
    [
        ({"files": {"a.root": {"steps": [[0, 9]], "num_entries": 600}}}, "steps"),
        ({"files": {"a.root": {"steps": [[0, 9], [5, 600]], "num_entries": 600}}}, "steps"),
        ({"files": {"a.root": {"entry_stop": 9}}}, "'entry_stop', which would not be honoured"),
        ({"files": ["a.root"], "maxchunks": 1}, "'maxchunks', which would not be honoured"),
        ({"files": ["a.root"], "metadata": {"lable": "qcd"}}, "Did you mean 'label'"),
        ({"files": ["a.root"], "metadata": {"sum_w": 2}}, "Did you mean 'sumw'"),
        ({"files": ["a.root"], "metadata": {"xsection": 2}}, "Did you mean 'xsec'"),
        ({"files": ["a.root"], "metadata": {"is_mc": False}}, "Did you mean 'isMC'"),
        ({"files": ["a.root"], "metadata": {"xsec": 2.0, "XSec": 3.0}}, "twice"),
    ],
)
def test_what_would_be_passed_over_is_refused(entry, message):
    with pytest.raises(InputError, match=message):
        resolve({"a": entry})


def test_what_has_no_effect_is_said(finder, qcd, tmp_path):
    touch(tmp_path / "in/more/b.root", tmp_path / "in/c.root.1")
    write_tree(tmp_path / "in/a.root", qcd)
    fileset = {"d": {"files": [tmp_path / "in"], "metadata": {"year": 2018}}}
    options = {"lumi": 300, "selection": lambda _, jets: jets.pt < 0, "running": QUIET}
    notes = " ".join(processors.evaluate(finder, fileset, tmp_path / "out", **options).run.notes)
    for expected in ("c.root.1, more", "no effect here: year", "--lumi", "d: no jet passes"):
        assert expected in notes


def test_links_that_lead_nowhere_are_failed_files(finder, qcd, tmp_path):
    (tmp_path / "in").mkdir()
    write_tree(tmp_path / "in/a.root", qcd)
    (tmp_path / "in/dangling.root").symlink_to("absent.root")
    (tmp_path / "in/loop.root").symlink_to("loop.root")
    with pytest.raises(
        InputError, match=r"dangling\.root: it is a link.*\n.*loop\.root: it is a link"
    ):
        processors.score(finder, f"d={tmp_path / 'in'}")
    with pytest.raises(InputError, match="no such"):
        processors.score(finder, tmp_path / "in/loop.root/a.root")
    with pytest.raises(InputError, match="no such user"):
        processors.score(finder, "~nosuchuser/a.root")


def test_a_name_that_is_not_utf8(finder_path, qcd, tmp_path):
    name = os.fsdecode(b"donn\xe9es.root")
    shutil.move(write_tree(tmp_path / "a.root", qcd), tmp_path / name)
    anomaly("evaluate", finder_path, name, "-o", "out", cwd=tmp_path)
    assert set(processors.Results.load(tmp_path / "out").anomalies().dataset) == {r"donn\xe9es"}


BOMB = "a0: &a0 [x.root, x.root]\n" + "".join(
    f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(60)
)
MERGES = "a0: &a0 {files: x}\n" + "".join(
    f"a{n + 1}: &a{n + 1} {{<<: [*a{n}, *a{n}]}}\n" for n in range(60)
)


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("aliases.yaml", BOMB),
        ("merges.yaml", MERGES),
        ("cycle.yaml", "a: &a [*a]"),
        ("deep.json", "[" * 100_000),
        ("deep.toml", "a = " + "[" * 2000 + "]" * 2000),
        ("dotted.toml", "a." * 400_000 + "a = 1"),
    ],
    ids=lambda text: text[:12],
)
def test_self_expanding_configs_are_refused_under_a_memory_cap(tmp_path, name, text):
    def cap():
        resource.setrlimit(resource.RLIMIT_DATA, (2 << 30, 2 << 30))
        resource.setrlimit(resource.RLIMIT_CPU, (60, 60))

    (tmp_path / name).write_text(text)
    arguments = ["a.root", "--config", name] if name.endswith("toml") else [name]
    done = anomaly("skim", *arguments, "-o", "out", cwd=tmp_path, status=2, preexec_fn=cap)
    assert name in done.stderr


def test_tables_nested_deep_are_refused(tmp_path):
    (tmp_path / "a.toml").write_text("[jets" + ".a" * 2000 + "]")
    with pytest.raises(InputError, match="nested too deeply"):
        Recipe.load(config=tmp_path / "a.toml")


@pytest.fixture
def server(tmp_path):
    """Serves a folder's files on loopback, in ranges, to those who bring a token."""
    (served := tmp_path / "served").mkdir()

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            name, _, query = self.path.partition("?")
            path = served / name[1:]
            if "authz=" not in query or not path.exists():
                return self.send_error(403)
            data, asked = path.read_bytes(), self.headers.get("Range")
            if asked:
                first, last = asked.removeprefix("bytes=").split("-")
                data = data[int(first) : int(last) + 1]
            self.send_response(206 if asked else 200)
            self.send_header("Content-Length", str(len(data)))
            self.send_header("ETag", str(path.stat().st_mtime_ns))
            self.end_headers()
            return self.command == "GET" and self.wfile.write(data)

        do_HEAD = do_GET  # noqa: N815

        def log_message(self, *_):
            pass

    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler) as running:
        threading.Thread(target=running.serve_forever, daemon=True).start()
        yield served, f"127.0.0.1:{running.server_port}"
        running.shutdown()


def test_credentials_reach_no_output_and_a_renewed_token_is_the_same_input(
    finder_path, qcd, server, tmp_path
):
    served, host = server
    write_tree(served / "a.root", qcd)
    ak.to_parquet(ak.zip(sliced(qcd, slice(50)), depth_limit=1), served / "b.parquet")

    def run(token):
        urls = [f"http://me:{token}@{host}/a.root?authz={token}"]
        urls += [f"http://{host}/{name}?authz={token}" for name in ("b.parquet", "absent.root")]
        options = ["-o", "out", "--skip-bad-files", "--workers", 1, "--debug"]
        return anomaly("evaluate", finder_path, *urls, *options, cwd=tmp_path, status=3)

    done = run(TOKEN)
    assert "absent.root" in done.stderr
    results = processors.Results.load(tmp_path / "out")
    assert set(results.anomalies().file) == {f"http://{host}/a.root", f"http://{host}/b.parquet"}
    written = [path.read_bytes() for path in (tmp_path / "out").rglob("*") if path.is_file()]
    assert not any(b"s3cr3t" in each for each in [*written, (done.stdout + done.stderr).encode()])
    run("renewed-token")
    assert json.loads((tmp_path / "out/run.json").read_text())["chunks"]["reused"] == 2
