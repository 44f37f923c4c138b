"""The verbs that look into files."""

from typing import Any

import click

import anomaly
from anomaly.core.errors import InputError

from . import options
from .status import finish


@click.command()
@click.argument("inputs", nargs=-1, required=True, metavar="INPUT... | FINDER")
@options.layout
def inspect(inputs: tuple[str, ...], layout: str | None) -> None:
    """Say what files hold, or what a finder promises."""
    from anomaly.finder.file import is_finder, ready_finder

    from ..commands.inspect import inspect
    from ..inputs.addresses import local_path
    from ..outputs import terminal

    if len(inputs) == 1 and is_finder(ready_finder(inputs[0]) or local_path(inputs[0])):
        terminal.show_finder(anomaly.Finder.load(inputs[0]))
        return
    faults = []
    for path, facts, fault in inspect(inputs, layout):
        terminal.say("\n  ".join([path, *(f"{key}: {fact}" for key, fact in facts.items())]))
        faults += [fault] if fault else []
    if faults:
        raise InputError("\n".join(faults))


@click.command()
@options.inputs
@options.to_folder
@options.config
@options.overwrite
@options.reading
@options.running
def skim(inputs: tuple[str, ...], output: str, config: str | None, **others: Any) -> None:
    """Write the jets that pass the cuts, in the native layout."""
    from ..commands.skim import skim
    from ..outputs import terminal
    from ..outputs.record import RunRecord

    definition = anomaly.Recipe.load(config=config).jets if config else None
    record = skim(inputs, output, definition, **others)
    terminal.show_kept(record["datasets"])
    finish(RunRecord.model_validate(record).to_ledger(), output)


VERBS = [inspect, skim]
