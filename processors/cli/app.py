"""The command line: its verbs in the order of a workflow, and its errors."""

import gc
import logging
import signal
import sys

import click

import anomaly
from anomaly.core.errors import InputError

from . import demo, evaluation, reading, simulation, training
from .status import BAD_INPUT, INTERRUPTED


class _InOrder(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(self.commands)


@click.group(cls=_InOrder, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(anomaly.__version__, prog_name="anomaly-finder")
def app() -> None:
    """Find jets that are not photons, electrons, taus or QCD.

    An INPUT is a coffea fileset (JSON or YAML), a file, a glob, a folder or a URL,
    optionally as NAME=PATH. The exit status is 0 if the run was complete, 2 for bad
    input, and 3 if files were skipped.
    """


for _group in (demo, reading, training, evaluation, simulation):
    for _verb in _group.VERBS:
        app.add_command(_verb)


def main() -> None:
    """Run the command line, and turn what a user can mend into one message."""
    # Importing the libraries makes a million objects, which need no search for cycles.
    gc.set_threshold(50_000)
    # Not on the root logger, where dask's chatter would come out too.
    for package in ("anomaly", "anomaly_processors"):
        logging.getLogger(package).addHandler(logging.StreamHandler())
    # A batch system's signals must remove our jobs from its queue, as Ctrl-C does.
    for number in (signal.SIGTERM, signal.SIGHUP):
        if signal.getsignal(number) == signal.SIG_DFL:
            signal.signal(number, signal.default_int_handler)
    try:
        app(standalone_mode=False)
    except click.ClickException as error:
        error.show()
        sys.exit(error.exit_code)
    except click.Abort:
        click.echo("Interrupted. Run the same command again to resume.", err=True)
        sys.exit(INTERRUPTED)
    except InputError as error:
        click.echo(f"Error: {error}", err=True)
        sys.exit(BAD_INPUT)
    except OSError as error:
        click.echo(
            f"Error: {error}. Check the place's space and permissions; "
            "then run the same command again to resume.",
            err=True,
        )
        sys.exit(BAD_INPUT)
    finally:
        gc.freeze()  # Spares the exit a last search through them.
