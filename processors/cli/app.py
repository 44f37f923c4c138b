"""The command line: its verbs in the order of a workflow, and its errors."""

import gc
import logging
import signal
import sys
import traceback
from typing import NoReturn

import click

import anomaly
from anomaly.core.errors import InputError

from . import demo, evaluation, options, reading, search, simulation, training
from .status import BAD_INPUT, INTERRUPTED, UNEXPECTED

_WITHOUT_FINDER = ("demo", "simulate")


class _InOrder(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(self.commands)


@click.group(cls=_InOrder, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(anomaly.__version__, prog_name="anomaly-finder")
@click.option("--debug", is_flag=True, expose_value=False, help="Show the traceback of any error.")
def app() -> None:
    """Find jets that are not photons, electrons, taus or QCD.

    An INPUT is a coffea fileset (JSON or YAML), a file, a glob, a folder or a URL,
    optionally as NAME=PATH. The exit status is 0 if the run was complete, 2 for bad
    input, and 3 if files were skipped.
    """


for _group in (demo, reading, training, evaluation, search, simulation):
    for _verb in _group.VERBS:
        app.add_command(_verb if _verb.name in _WITHOUT_FINDER else options.plugin(_verb))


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
    # Wherever it stands, so that it can be added to the end of a command.
    arguments = [each for each in sys.argv[1:] if each != "--debug"]
    try:
        app(arguments, standalone_mode=False)
    except click.ClickException as error:
        error.show()
        sys.exit(error.exit_code)
    except click.Abort:
        click.echo("Interrupted. Run the same command again to resume.", err=True)
        sys.exit(INTERRUPTED)
    except Exception as error:
        _fail(error, debug="--debug" in sys.argv)
    finally:
        gc.freeze()  # Spares the exit a last search through them.


def _fail(error: Exception, *, debug: bool) -> NoReturn:
    from ..inputs.addresses import public
    from ..reading.user_files import explained

    if debug:
        click.echo(public("".join(traceback.format_exception(error))), err=True)
    status, message = BAD_INPUT, str(error)
    if isinstance(error, OSError):
        message += ". Check the place's space and permissions; then run the same command again."
    elif not isinstance(error, InputError):
        status, message = UNEXPECTED, f"{explained(error)}. Add --debug for the traceback."
    click.echo(f"Error: {public(message)}", err=True)
    sys.exit(status)
