"""How a command ends."""

import sys
from collections.abc import Mapping
from typing import Any

import click

BAD_INPUT, FILES_SKIPPED, INTERRUPTED = 2, 3, 130


def finish(ledger: Mapping[str, Any], output: str) -> None:
    """Say what was written and left out, and exit with 3 if files failed."""
    for each in [*ledger["dropped"], *ledger["failed"]]:
        click.echo(f"Left out {each['file']}: {each['reason']}", err=True)
    chunks = ledger["chunks"]
    click.echo(
        f"\nWrote {output} ({chunks['computed']} chunks computed, {chunks['reused']} reused)."
    )
    if ledger["failed"]:
        sys.exit(FILES_SKIPPED)
