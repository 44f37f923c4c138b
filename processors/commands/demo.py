"""``demo``: the whole workflow on the sample that comes with the package."""

import tempfile
from pathlib import Path
from typing import Literal

from ..outputs.results import Results
from ..running.options import Running
from .evaluate import evaluate
from .train import train


def demo_fileset(part: Literal["train", "test"]) -> Path:
    """Return the path of the fileset to train on, or of the independent one to test on."""
    return Path(__file__).parents[1] / "demo" / f"{part}.json"


def run_demo(output: Path, *, overwrite: bool, running: Running) -> dict[str, Results]:
    """Train and evaluate both recipes: the default one in ``output``, the other below it."""
    results = {}
    for recipe, folder in [("extended", output), ("paper", output / "paper")]:
        with tempfile.TemporaryDirectory() as scratch:
            finder, _ = train(
                demo_fileset("train"), Path(scratch, "f.json"), recipe, running=running
            )
        test = demo_fileset("test")
        results[recipe] = evaluate(finder, test, folder, overwrite=overwrite, running=running)
    return results
