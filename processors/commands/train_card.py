"""``train --card``: from a Delphes card to a finder, through simulated control samples."""

import math
from collections.abc import Callable
from pathlib import Path

from anomaly.core.errors import InputError
from anomaly.core.statistics import count_to_show
from anomaly.finder.file import is_finder
from anomaly.jets.arrays import Detector
from anomaly.recipes.model import DEFAULT_RECIPE, Recipe

from ..inputs.addresses import local_path
from ..outputs.folder import Folder
from ..reading.survey import EVERY_INPUT
from ..running.options import Running
from ..simulation.control_samples import control_batches, jets_needed
from ..simulation.detectors import choose_detector
from .simulate import Outlook, fill_folder
from .train import Trained, train

# For a method that gives a class no total rate, as the paper's does by default.
_USUAL_RATE = 0.03
# A sample must be this many times the least that can show its rate, at this confidence.
_SAFETY, _CONFIDENCE = 4, 0.9
# On one core, measured on the control samples of the stock CMS card.
_TRAINING_SECONDS_PER_JET = 6e-4


def train_card(
    card: str | Path,
    output: str | Path,
    recipe: Recipe | str = DEFAULT_RECIPE,
    *,
    constituents: str | None = None,
    pileup: float | None = None,
    scale: float = 1.0,
    overwrite: bool = False,
    running: Running | None = None,
    announce: Callable[[str], None] = print,
) -> Trained:
    """Simulate a detector's control samples, train a finder on them, and save it as ``output``.

    The samples stay in a folder beside it, whose name ends in ``.controls``. Running this
    again simulates only what that lacks.

    Args:
        card: A Delphes card's path, the file name of an installed one, or a detector's name.
        output: The finder's file.
        recipe: Its rates decide the samples' sizes. One for ``muon`` or ``bjet`` adds that class.
        constituents: ``towers``, or ``flow`` for particle flow. By default, the recipe's.
        pileup: The mean number of pile-up collisions. By default, the card's own.
        scale: A factor on the samples' sizes.
        overwrite: Simulate everything afresh, and replace other samples in that folder.
        running: Where and how to run.
        announce: Is given the estimate of the time, before the long run starts.
    """
    running, path = running or Running(), local_path(output)
    if path.exists() and not is_finder(path):
        raise InputError(f"{path} exists and is not a finder. Give another name for the finder.")
    recipe = Recipe.load(recipe) if isinstance(recipe, str) else recipe
    if constituents is None:
        constituents = "flow" if recipe.jets.constituents == "particle flow" else "towers"
    choice = choose_detector(None, card, constituents, pileup)
    recipe = recipe.changed({"jets": {"constituents": choice.constituents}})

    classes = [*recipe.classes, *recipe.rates]
    settled = recipe.settled(classes, EVERY_INPUT)
    jets = _sample_sizes(settled, scale)
    definition = settled.jets.model_copy(update={"detector": Detector()})
    batches = control_batches(jets, definition)
    # The trial's batch is to be typical of the time, and sure to hold jets.
    batches.sort(key=lambda batch: (batch.sample.name != "qcd", batch.number % 2 == 0))

    def before(outlook: Outlook) -> None:
        if not outlook.trial.jets:
            raise InputError(
                f"With {choice.label}, QCD events give no jet that passes the cuts. "
                "Check that it describes a detector for proton collisions."
            )
        recipe.settled(classes, outlook.trial.offers)
        if conflict := recipe.jets.conflict(outlook.trial.definition):
            raise InputError(f"{choice.label} does not fit the config's [jets]: {conflict}.")
        announce(_estimate(outlook, sum(jets.values()), remote=not running.is_local))

    settings = choice.settings() | {"jets": definition.model_dump()}
    samples = path.with_name(f"{path.stem}.controls")
    folder = Folder(samples, "train", settings, {}, reads=[card], overwrite=overwrite)
    fill_folder(folder, choice, lambda _: batches, running, before)
    trained = train(samples, path, recipe, running=running)
    simulated = folder.record.to_ledger()
    simulated.failed += trained.ledger.failed
    simulated.notes += trained.ledger.notes
    return Trained(trained.finder, simulated)


def _sample_sizes(recipe: Recipe, scale: float) -> dict[str, int]:
    if not 0 < scale < math.inf:
        raise InputError(f"--scale must be above 0, not {scale:g}.")
    sizes = {}
    for name in recipe.classes:
        rate = recipe.total_rates.get(name, _USUAL_RATE)
        sizes[name] = math.ceil(scale * jets_needed(rate))
        if sizes[name] < (least := _SAFETY * count_to_show(rate, _CONFIDENCE)):
            raise InputError(
                f"--scale {scale:g} gives {sizes[name]:,} {name} jets, but a rate of {rate:g} "
                f"needs {least:,}. Raise it."
            )
    return sizes


def _estimate(outlook: Outlook, jets: int, *, remote: bool) -> str:
    simulation = sum(map(outlook.trial.seconds, outlook.missing))
    training = jets * _TRAINING_SECONDS_PER_JET
    events = sum(batch.run.events for batch in outlook.missing)
    work = f"Simulating {events:,} events and training on about {jets:,} jets"
    if remote:
        return (
            f"{work} will take about {_duration(simulation)} of the workers' cores together, "
            f"and then {_duration(training)} here."
        )
    cores = f"{outlook.workers} cores" if outlook.workers > 1 else "one core"
    return (
        f"{work} will take about {_duration((simulation + training) / outlook.workers)} on {cores}."
    )


def _duration(seconds: float) -> str:
    minutes = math.ceil(seconds / 60)
    return f"{minutes} min" if minutes < 120 else f"{minutes / 60:,.1f} h"
