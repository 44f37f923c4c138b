"""What users install and read."""

import doctest
import os
import re
import subprocess
import sys
import zipfile

import pytest

import anomaly
import anomaly_processors
from anomaly.variables import paper
from helpers import ROOT


def test_the_public_names():
    assert " ".join(sorted(anomaly.__all__)) == (
        "Finder InputError JetDefinition Recipe efficiencies explain online plots "
        "register_variable substructure"
    )
    assert " ".join(sorted(anomaly_processors.__all__)) == (
        "CalibrationProcessor EvaluationProcessor Results Running TrainingProcessor "
        "VariablesProcessor calibrate demo_fileset evaluate export load_fileset load_histograms "
        "load_variations read_jets report scan score search simulate skim tag train train_card"
    )


@pytest.fixture
def installed(tmp_path):
    wheels = list(ROOT.glob("dist/*.whl"))
    if not wheels:
        pytest.skip("needs the wheel that `make test` builds")
    with zipfile.ZipFile(wheels[0]) as wheel:
        wheel.extractall(tmp_path / "site")
    return tmp_path / "site"


def test_the_wheel_holds_every_file(installed):
    for source, name in [("anomaly", "anomaly"), ("processors", "anomaly_processors")]:
        for path in (ROOT / source).rglob("*.*"):
            if "__pycache__" not in path.parts:
                assert (installed / name / path.relative_to(ROOT / source)).exists()


def test_a_read_only_install_with_no_home_imports_and_computes(installed):
    # Files in the way, since permissions do not stop root.
    for package in installed.rglob("__init__.py"):
        (package.parent / "__pycache__").touch()
    code = """
import importlib, pkgutil, anomaly, anomaly_processors
for package in (anomaly, anomaly_processors):
    for module in pkgutil.walk_packages(package.__path__, package.__name__ + "."):
        assert "/site/" in importlib.import_module(module.name).__file__
print(anomaly.substructure([[{"pt": 1, "eta": 0, "phi": 0}]]).e1[0])
"""
    environment = {"PYTHONPATH": str(installed), "HOME": os.devnull, "XDG_CACHE_HOME": os.devnull}
    options = {"cwd": installed, "env": environment, "capture_output": True, "text": True}
    done = subprocess.run([sys.executable, "-c", code], check=False, **options)
    assert done.stdout == "1.0\n", done.stderr


def test_kernels_are_cached_and_release_the_gil(real_jets):
    anomaly.substructure(real_jets.constituents[:1])
    code = """
import anomaly, anomaly.kernels.substructure as shapes
anomaly.substructure([[{"pt": 1, "eta": 0, "phi": 0}]])
print(len(shapes._measure.stats.cache_hits), shapes._measure.targetoptions["nogil"])
"""
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "1 True\n"


def test_the_readme_and_docstring_examples(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    (example,) = re.findall(r"```python\n(.*?)```", (ROOT / "README.md").read_text(), re.DOTALL)
    exec(example, {})
    assert "ditau" in capsys.readouterr().out
    assert doctest.testmod(paper) == (0, 2)
