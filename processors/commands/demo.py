"""``demo``: the whole workflow on the sample that comes with the package."""

import tempfile
from pathlib import Path
from typing import Literal

from anomaly.errors import InputError
from anomaly.finder import Finder

from ..outputs.results import Results
from ..running.options import Running
from .evaluate import evaluate
from .train import train


def demo_fileset(part: Literal["train", "test"]) -> Path:
    """Return the path of the fileset to train on, or of the independent one to test on."""
    return Path(__file__).parents[1] / "demo" / f"{part}.json"


def run_demo(output: Path, *, overwrite: bool, running: Running) -> Results:
    """Train a finder, evaluate it, and leave both in ``output``."""
    with tempfile.TemporaryDirectory() as scratch:
        finder = train(demo_fileset("train"), Path(scratch, "finder.json"), running=running).finder
    path = output.expanduser() / "finder.json"
    if path.exists() and not overwrite and Finder.load(path).digest != finder.digest:
        raise InputError(f"{path} is another finder. Choose another folder, or add --overwrite.")
    results = evaluate(finder, demo_fileset("test"), output, overwrite=overwrite, running=running)
    finder.save(path)
    return results
