"""The verb that looks for an excess."""

from typing import TYPE_CHECKING, Any

import click

from . import options
from .status import finish

if TYPE_CHECKING:
    from ..outputs.search_results import SearchResults


@click.command()
@click.argument("finder")
@options.inputs
@options.to_folder
@click.option(
    "--controls", multiple=True, metavar="INPUT", help="Standard jets, to count single jets too."
)
@click.option(
    "--signal", "signals", multiple=True, metavar="NAME=PATH", help="A signal to set a limit on."
)
@click.option(
    "--lumi",
    type=float,
    metavar="1/FB",
    help="Of the data, or to project simulated backgrounds to.",
)
@click.option(
    "--systematic",
    type=float,
    metavar="FRACTION",
    help="The error of the QCD controls' mistag rates.  [default: 0.1]",
)
@options.extrapolate
@options.overwrite
@options.reading
@options.running
def search(finder: str, inputs: tuple[str, ...], output: str, **others: Any) -> None:
    """Look for an excess of anomalous jets; set limits on signals."""
    from ..commands.search import search
    from ..outputs import terminal

    if others["systematic"] is None:
        del others["systematic"]
    results = search(finder, inputs, output, **others)
    show_answers(results)
    terminal.show(*results.tables())
    for note in results.caveats():
        terminal.say(note)
    finish(results.run.to_ledger(), output, notes=False)


def show_answers(results: "SearchResults") -> None:
    """Print what the bump hunt and the count found."""
    from anomaly.search.summary import answers

    from ..outputs import terminal

    for answer in answers(results.record):
        terminal.say(f"{answer.headline}\n  {answer.detail}")


VERBS = [search]
