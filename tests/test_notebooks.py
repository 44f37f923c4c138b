"""The notebooks run, and can be read without being run."""

import ast
import re

import nbformat
import pytest
from nbclient import NotebookClient

from helpers import ROOT

NOTEBOOKS = sorted(ROOT.glob("notebooks/*.ipynb"))
each_notebook = pytest.mark.parametrize("path", NOTEBOOKS, ids=lambda path: path.stem)


def outputs_of(notebook):
    return [output for cell in notebook.cells for output in cell.get("outputs", ())]


def figures_in(notebook):
    return sum("image/png" in output.get("data", ()) for output in outputs_of(notebook))


@each_notebook
def test_stored_outputs_are_small_and_name_no_machine(path):
    notebook = nbformat.read(path, as_version=4)
    assert figures_in(notebook)
    assert path.stat().st_size < 600_000
    assert not any(output.get("name") == "stderr" for output in outputs_of(notebook))
    text = re.sub(r'"image/png": "[^"]*"', "", path.read_text())
    assert not re.search(r"/(tmp|home|root|Users|var)/|site-packages", text)


@pytest.mark.filterwarnings("ignore")
@each_notebook
def test_a_run_draws_the_stored_figures(path, tmp_path, monkeypatch):
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    notebook = nbformat.read(path, as_version=4)
    stored = figures_in(notebook)
    if "TwoTags" in path.read_text():
        notebook.cells.append(nbformat.v4.new_code_cell(THE_PEAK_MOVES))
    NotebookClient(notebook, timeout=600, resources={"metadata": {"path": tmp_path}}).execute()
    assert figures_in(notebook) == stored
    assert '"ename"' not in nbformat.writes(notebook)


THE_PEAK_MOVES = """
def peak(variation):
    own = masses["diphoton"][variation, :]
    return own.axes[0].centers @ own.values() / own.values().sum()

assert 122 < peak("nominal") < 138
assert 1.01 < peak("jes_up") / peak("nominal") < 1.04
assert 0.96 < peak("jes_down") / peak("nominal") < 0.99
pairs = {name: mass["nominal", :].sum(flow=True).value for name, mass in masses.items()}
assert pairs["diphoton"] > 20 * pairs["qcd"]
"""


def test_the_two_tag_analysis_takes_under_twenty_lines():
    cells = (cell for path in NOTEBOOKS for cell in nbformat.read(path, as_version=4).cells)
    (source,) = (cell.source for cell in cells if cell.source.startswith("class TwoTags"))
    assert len(ast.parse(source).body) == 1
    assert len(source.splitlines()) < 20
