import json
import shutil

import pytest

from anomaly import InputError
from anomaly_processors import load_fileset
from anomaly_processors.inputs.datasets import resolve
from anomaly_processors.inputs.metadata import Metadata
from helpers import DEMO


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    (tmp_path / "my data").mkdir()
    shutil.copy(DEMO / "test/tau.root", tmp_path / "my data/tau.root")
    return tmp_path


@pytest.mark.parametrize(
    "entry",
    [
        ["my data/tau.root"],
        "my data/tau.root:Events",
        {"files": ["~/my data/*.root"], "treename": "Events"},
        {
            "files": {
                "./my data/../my data/tau.root": {
                    "object_path": "Events",
                    "steps": [[0, 9], [9, 1200]],
                    "num_entries": 1200,
                }
            }
        },
        {"files": "my data", "form": None},
    ],
)
def test_every_way_to_list_a_file(folder, entry):
    (folder / "set.json").write_text(
        json.dumps({"a": entry}, indent=1), "utf-8-sig", newline="\r\n"
    )
    files = load_fileset(folder / "set.json")["a"]["files"]
    assert files == {str(folder / "my data/tau.root"): "Events"}


def test_yaml_with_pocketcoffeas_metadata(folder):
    (folder / "set.YML").write_text(
        "DY_2018:\n  files: [my data/tau.root]\n"
        "  metadata: {label: ' Tau', isMC: 'True', xsec: '6077.2', year: 2018, dataset: /DY/x}\n"
    )
    metadata = load_fileset(folder / "set.YML")["DY_2018"]["metadata"]
    assert "dataset" not in metadata
    ours = Metadata.of("DY_2018", metadata)
    assert (ours.class_of("DY_2018"), ours.xsec, metadata["year"]) == ("tau", 6077.2, 2018)


def test_names_of_bare_inputs(folder):
    data = folder / "my data"
    for given in (data, data / "tau.root", f"{data}/t*.root", "~/my data/tau.root"):
        assert list(resolve(given)) == ["tau"]
    assert len(resolve([f"x={data}", f"x={DEMO}/test"])["x"].files) == 8
    assert list(resolve("root://host//store/b.root?key=1")) == ["b"]


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("a.json", '{"a": ["x.root"], "a": ["y.root"]}', "'a' appears twice"),
        ("a.yaml", "a: [x.root]\na: [y.root]", "'a' appears twice"),
        ("a.json", '{"a": ["x.root",]}', "not a valid fileset.*line 1"),
        ("a.json", '{"a": {"file": ["x.root"]}}', "Did you mean 'files'"),
        ("a.json", '{"a": {"files": ["x.root"], "label": "qcd"}}', "into its metadata"),
        ("a.json", '{"a": {"files": []}}', "lists no files"),
        ("a.json", '{"a": [3]}', "must be text"),
        ("a.json", '["x.root"]', "not a fileset"),
        ("a.json", '{"a": ["nothing*.root"]}', "matches no"),
        ("a.json", '{"a": {"files": ["x.root"], "metadata": {"xsec": "1,5"}}}', "xsec"),
    ],
)
def test_a_faulty_fileset_names_the_cause(tmp_path, name, text, message):
    (tmp_path / name).write_text(text)
    with pytest.raises(InputError, match=message):
        resolve(tmp_path / name)
