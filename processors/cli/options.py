"""Options that several commands share, and their conversion to the Python interface."""

import functools
import re
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import click

from anomaly.core.errors import InputError

Command = Callable[..., Any]

inputs = click.argument("inputs", nargs=-1, required=True, metavar="INPUT...")
to_folder = click.option("-o", "--output", required=True, metavar="DIR", help="A folder or URL.")
to_finder = click.option("-o", "--output", required=True, metavar="FINDER", help="The JSON file.")
overwrite = click.option(
    "--overwrite", is_flag=True, help="Compute afresh, and replace what is in the way."
)
extrapolate = click.option(
    "--extrapolate", is_flag=True, help="Measure input that the finder does not fit; claim no rate."
)
config = click.option("--config", metavar="FILE.toml", help="Changes to the recipe.")
layout = click.option("--layout", metavar="NAME|FILE.toml", help="Instead of the one detected.")


def _run_plugins(_: Any, __: Any, paths: tuple[str, ...]) -> None:
    for path in paths:
        from ..reading.user_files import run_file

        run_file(path)


plugin = click.option(
    "--plugin",
    multiple=True,
    metavar="FILE.py",
    callback=_run_plugins,
    expose_value=False,
    help="A file that registers your own variables.",
)


def _parse_rates(_: Any, __: Any, given: tuple[str, ...]) -> dict[str, float]:
    rates: dict[str, float] = {}
    for text in given:
        name, _, number = text.partition("=")
        try:
            share = float(number)
        except ValueError:
            raise InputError(f"--rate {text}: write CLASS=SHARE, as in qcd=0.003.") from None
        if rates.setdefault(name.strip().lower(), share) is not share:
            raise InputError(f"--rate is given twice for {name}. Keep one.")
    return rates


rates = click.option(
    "--rate",
    "rates",
    multiple=True,
    metavar="CLASS=SHARE",
    callback=_parse_rates,
    help="The share of a class that may pass the whole finder.",
)

_RUNNING = {
    "workers": click.option(
        "--workers", type=int, metavar="N", help="Local processes, or the most HTCondor jobs."
    ),
    "scheduler": click.option("--scheduler", metavar="ADDRESS", help="A running dask cluster."),
    "condor": click.option("--condor", is_flag=True, help="Start workers as HTCondor jobs."),
    "site": click.option("--site", metavar="FILE.toml", help="Settings for HTCondor."),
    "skip_bad_files": click.option(
        "--skip-bad-files", is_flag=True, help="Go on without files that fail, and exit with 3."
    ),
    "chunk_size": click.option(
        "--chunk-size", type=int, metavar="N", help="Events read at a time."
    ),
    "worker_timeout": click.option(
        "--worker-timeout", type=float, metavar="SECONDS", help="The longest wait for a worker."
    ),
}


def running(command: Command) -> Command:
    """Add the options on where to run; the command gets them as ``running``."""

    @functools.wraps(command)
    def gathered(**options: Any) -> Any:
        from ..running.options import Running

        given = {name: options.pop(name) for name in _RUNNING}
        chosen = {name: value for name, value in given.items() if value is not None}
        return command(**options, running=replace(Running(**chosen), workers=given["workers"]))

    return functools.reduce(lambda f, option: option(f), reversed(_RUNNING.values()), gathered)


def reading(command: Command) -> Command:
    """Add the options on how to read; the command gets them as ``ReadingOptions``."""

    @layout
    @click.option(
        "--select",
        multiple=True,
        metavar="[NAME=]SELECTION",
        help="FILE.py:FUNCTION or a ready selection, for one dataset or class, or for all.",
    )
    @click.option("--lumi-mask", metavar="GOLDEN.json", help="Certified blocks of collision data.")
    @functools.wraps(command)
    def gathered(select: tuple[str, ...], **options: Any) -> Any:
        selections: dict[str | None, str] = {}
        for text in select:
            named = re.fullmatch(r"([^=/]+)=(.+)", text)
            name, reference = named.groups() if named else (None, text)
            if name in selections:
                raise InputError(f"--select is given twice for {name or 'all datasets'}. Keep one.")
            selections[name] = reference
        return command(**options, selection=selections)

    return gathered
