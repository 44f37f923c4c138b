"""``demo``: the whole workflow on the sample that comes with the package."""

import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

if TYPE_CHECKING:
    from ..outputs.results import Results
    from ..outputs.search_results import SearchResults
    from ..running.options import Running

_SAMPLE = Path(__file__).parents[1] / "demo"


class Demo(NamedTuple):
    """Each recipe's evaluation, and the search in mock data."""

    evaluations: dict[str, "Results"]
    search: "SearchResults"


def demo_fileset(part: Literal["train", "test"]) -> Path:
    """Return the path of the fileset to train on, or of the independent one to test on."""
    return _SAMPLE / f"{part}.json"


def _one_in_five(events: Any, jets: Any) -> Any:
    return events.event % 5 == 0


def run_demo(
    output: Path, *, overwrite: bool, running: "Running", announce: Callable[[str], None]
) -> Demo:
    """Train and evaluate both recipes, then search mock data; ``announce`` each step.

    The default recipe's results go to ``output``, and all others to folders below it.
    """
    from .evaluate import evaluate
    from .search import search
    from .train import train

    evaluations, test = {}, demo_fileset("test")
    for recipe, folder in [("extended", output), ("paper", output / "paper")]:
        announce(f"Training and evaluating the recipe {recipe}")
        with tempfile.TemporaryDirectory() as scratch:
            path = Path(scratch, "finder.json")
            finder, _ = train(demo_fileset("train"), path, recipe, running=running)
        evaluations[recipe] = evaluate(finder, test, folder, overwrite=overwrite, running=running)

    announce("Searching QCD events that hide a few Higgs bosons, decaying to four photons")
    found = search(
        evaluations["extended"].finder,
        {"qcd": _SAMPLE / "test/qcd.root", "hidden": _SAMPLE / "test/diphoton.root"},
        output / "search",
        selection={"hidden": _one_in_five},
        overwrite=overwrite,
        running=running,
    )
    return Demo(evaluations, found)
