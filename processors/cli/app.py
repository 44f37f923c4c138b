"""The verbs of the command line, in the order of a workflow."""

import gc
import logging
import signal
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import click

import anomaly
from anomaly.core.errors import InputError

from . import options

BAD_INPUT, FILES_SKIPPED, INTERRUPTED = 2, 3, 130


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


@app.command()
@click.option("-o", "--output", default="anomaly-demo", metavar="DIR", show_default=True)
@options.overwrite
@options.running
def demo(output: str, overwrite: bool, running: Any) -> None:
    """Train and evaluate on the sample in the package."""
    from anomaly.results.tables import comparison_table

    from ..commands.demo import run_demo
    from ..outputs import terminal

    results = run_demo(Path(output), overwrite=overwrite, running=running)
    for name, each in reversed(results.items()):
        terminal.say(f"\nThe recipe {name}: {each.folder / 'report.html'}")
        terminal.show_results(each)
    terminal.show(comparison_table({name: each.efficiencies for name, each in results.items()}))


@app.command()
@click.argument("inputs", nargs=-1, required=True, metavar="INPUT... | FINDER")
@options.layout
def inspect(inputs: tuple[str, ...], layout: str | None) -> None:
    """Say what files hold, or what a finder promises."""
    from anomaly.finder.file import is_finder, ready_finder

    from ..commands.inspect import inspect
    from ..outputs import terminal

    if len(inputs) == 1 and is_finder(ready_finder(inputs[0]) or Path(inputs[0])):
        terminal.show_finder(anomaly.Finder.load(inputs[0]))
        return
    faults = []
    for path, facts, fault in inspect(inputs, layout):
        terminal.say("\n  ".join([path, *(f"{key}: {fact}" for key, fact in facts.items())]))
        faults += [f"{path}: {fault}"] if fault else []
    if faults:
        raise InputError("\n".join(faults))


@app.command()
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

    definition = anomaly.Recipe.load(config=config).jets if config else None
    record = skim(inputs, output, definition, **others)
    terminal.show_kept(record["datasets"])
    _finish(record, output)


@app.command()
@options.inputs
@options.to_finder
@click.option("--recipe", metavar="extended|paper", help="The recipe to start from.")
@options.rates
@options.config
@click.option("--seed", type=int, help="Decides how jets are split.")
@options.reading
@options.running
def train(
    inputs: tuple[str, ...],
    output: str,
    recipe: str | None,
    rates: dict[str, float],
    config: str | None,
    seed: int | None,
    **others: Any,
) -> None:
    """Fit a finder on control samples of the standard classes."""
    from ..commands.train import train
    from ..outputs import terminal

    chosen = anomaly.Recipe.load(recipe, config=config, rates=rates)
    if seed is not None:
        chosen = chosen.changed({"training": {"seed": seed}}, "--seed")
    finder, ledger = train(inputs, output, chosen, **others)
    terminal.show_finder(finder)
    _finish(ledger.record(), output)


@app.command()
@click.argument("finder")
@options.inputs
@options.to_finder
@options.rates
@options.reading
@options.running
def calibrate(finder: str, inputs: tuple[str, ...], output: str, **others: Any) -> None:
    """Set a finder's vetoes anew, without refitting."""
    from ..commands.train import calibrate
    from ..outputs import terminal

    calibrated, ledger = calibrate(finder, inputs, output, **others)
    terminal.show_finder(calibrated)
    _finish(ledger.record(), output)


@app.command()
@click.argument("finder")
@options.inputs
@options.to_folder
@click.option("--lumi", type=float, metavar="1/FB", help="The luminosity, for yields.")
@click.option("--peak-lumi", type=float, default=2e34, metavar="1/CM2/S", help="For rates in Hz.")
@options.overwrite
@options.reading
@options.running
def evaluate(finder: str, inputs: tuple[str, ...], output: str, **others: Any) -> None:
    """Apply a finder; write efficiencies and anomalous jets."""
    from ..commands.evaluate import evaluate
    from ..outputs import terminal

    results = evaluate(finder, inputs, output, **others)
    terminal.show_results(results)
    _finish(results.record, output)


@app.command()
@click.argument("folder", metavar="DIR")
@click.option("--paper-figures", is_flag=True, help="Add the paper's twelve figures.")
def report(folder: str, paper_figures: bool) -> None:
    """Make the page, tables and figures of some results anew."""
    from ..commands.report import report

    report(folder, paper_figures=paper_figures)
    click.echo(f"Wrote {Path(folder, 'report.html')}.")


@app.command()
@click.argument("finder")
@options.to_folder
@options.overwrite
def export(finder: str, output: str, overwrite: bool) -> None:
    """Write a finder as xgboost and correctionlib JSON."""
    from ..commands.export import export

    export(finder, output, overwrite=overwrite)
    click.echo(f"Wrote {output}.")


@app.command()
@click.argument("sample", metavar="SAMPLE|CARD.cmnd|FILE.lhe|FILE.hepmc")
@options.to_folder
@click.option("--events", type=int, metavar="N", help="Events to generate, before the filter.")
@click.option("--seed", type=int, default=1, show_default=True, metavar="S")
@click.option("--detector", default="paper", show_default=True, metavar="paper|cms")
@click.option("--pileup", type=float, default=40, show_default=True, help="Mean collisions.")
@click.option("--prongs", type=int, help="Hard particles that the leading jet must hold.")
@click.option("--mass", type=float, help="Of the light scalar, in GeV.")
@click.option("--parent-mass", type=float, help="Of a cascade's heavier scalar, in GeV.")
@click.option("--higgs-mass", type=float, help="In GeV.")
@click.option("--lifetime", type=float, help="Of the light scalar, as c tau in mm.")
@click.option("--min-pt-hat", type=float, help="The least pT of the hard process, in GeV.")
@options.overwrite
@options.running
def simulate(sample: str, output: str, **others: Any) -> None:
    """Make events with Pythia 8 and Delphes."""
    from ..commands.simulate import simulate
    from ..outputs import terminal
    from ..simulation.samples import Parameters

    given = {name: others.pop(name) for name in Parameters.model_fields}
    parameters = {name: value for name, value in given.items() if value is not None}
    record = simulate(sample, output, parameters=parameters, **others)
    terminal.show_kept(record["datasets"])
    _finish(record, output)


def _finish(ledger: Mapping[str, Any], output: str) -> None:
    for each in [*ledger["dropped"], *ledger["failed"]]:
        click.echo(f"Left out {each['file']}: {each['reason']}", err=True)
    chunks = ledger["chunks"]
    click.echo(
        f"\nWrote {output} ({chunks['computed']} chunks computed, {chunks['reused']} reused)."
    )
    if ledger["failed"]:
        sys.exit(FILES_SKIPPED)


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
