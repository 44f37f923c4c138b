"""How a command ends."""

import sys
from dataclasses import replace
from typing import TYPE_CHECKING

import click

if TYPE_CHECKING:
    from ..running.ledger import Ledger

UNEXPECTED, BAD_INPUT, FILES_SKIPPED, INTERRUPTED = 1, 2, 3, 130
_LINES_SHOWN = 10


def finish(ledger: "Ledger", output: str, *, notes: bool = True) -> None:
    """Say what was written and left out, and exit with 3 if files failed."""
    from ..inputs.addresses import public

    lines = (ledger if notes else replace(ledger, notes=[])).remarks()
    for line in lines[:_LINES_SHOWN]:
        click.echo(line, err=True)
    if len(lines) > _LINES_SHOWN:
        click.echo(f"{len(lines) - _LINES_SHOWN:,} more such lines are not shown.", err=True)
    chunks = f"{ledger.computed} chunks computed, {ledger.reused} reused"
    click.echo(f"\nWrote {public(output)} ({chunks}).")
    if ledger.failed:
        sys.exit(FILES_SKIPPED)
