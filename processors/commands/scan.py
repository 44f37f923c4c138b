"""``scan``: how much of a named signal a finder tags, over its masses and lifetime."""

import itertools
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from anomaly.core.errors import InputError
from anomaly.finder.finder import Finder
from anomaly.jets.arrays import Detector
from anomaly.results.cutflow import Cutflow
from anomaly.results.efficiency import Efficiency, efficiencies, totals
from anomaly.results.scan import ScanPoint

from ..inputs.datasets import resolve
from ..outputs.folder import Folder
from ..outputs.scan import SCAN_FILES, write_scan
from ..running.job import Job
from ..running.ledger import Ledger
from ..running.options import Running
from ..simulation.batches import BATCH_SIZE, Batch, plan
from ..simulation.detectors import OWN_DETECTORS, STOCK_CARDS, DetectorChoice, choose_detector
from ..simulation.samples import Sample, choose_sample
from ..stages.evaluation import Evaluation
from ..stages.totals import Counts
from .simulate import Outlook, fill_folder

EVENTS = 2000
_MAX_POINTS = 400


class Scanned(NamedTuple):
    """A scan's points, and the ledger of their simulation."""

    points: list[ScanPoint]
    ledger: Ledger


def scan(
    finder: Finder | str | Path,
    sample: str,
    output: str | Path,
    parameters: Mapping[str, Sequence[float]],
    *,
    events: int = EVENTS,
    seed: int = 1,
    card: str | Path | None = None,
    pileup: float | None = None,
    extrapolate: bool = False,
    overwrite: bool = False,
    running: Running | None = None,
) -> Scanned:
    """Simulate a signal at each combination of its ``parameters``, and apply a finder.

    No filter on the truth applies. The folder ``output`` gets scan.csv and a figure, with the
    simulated samples in ``events``.

    Args:
        finder: A finder, or the name or path of one.
        sample: A named sample, such as ``ditau``.
        output: The folder. Points that it already holds are not simulated again.
        parameters: Values of ``mass``, ``parent_mass``, ``higgs_mass`` or ``lifetime``.
        events: How many to generate at each point.
        seed: As for :func:`simulate`, whose events with this seed a point has.
        card: The Delphes card. By default, the finder's detector, if that has a name here.
        pileup: The mean number of pile-up collisions. By default a card's own, or else 40.
        extrapolate: Go on though the finder does not fit the detector or the pile-up.
        overwrite: Simulate everything afresh, and replace other results in that folder.
        running: Where and how to run.
    """
    running = running or Running()
    finder = finder if isinstance(finder, Finder) else Finder.load(finder)
    choice = _detector(finder, card, pileup)
    values, samples = _points(sample, parameters, finder)
    size = running.chunk_size or BATCH_SIZE
    settings = choice.settings() | {"sample": sample.lower(), "seed": seed, "batch": size}

    def planned(unpacked: Path) -> list[Batch]:
        return [b for each in samples for b in plan(each, events, size, seed, unpacked)]

    def before(outlook: Outlook) -> None:
        _check_fit(finder, outlook, choice, extrapolate=extrapolate)

    summary = settings | {"finder": finder.digest}
    folder = Folder(output, "scan", summary, {name: [] for name in values}, overwrite=overwrite)
    with folder.store:
        folder.check(SCAN_FILES)
        simulated = Folder(folder.path / "events", "simulate", settings, {}, overwrite=overwrite)
        fill_folder(simulated, choice, planned, running, before)
        stage = Evaluation(finder, extrapolate=extrapolate, keep_anomalies=False)
        job = Job(stage, resolve(simulated.path), replace(running, chunk_size=None))
        histograms = stage.finish(job.run(folder.store))
        folder.store.keep_only(())
        datasets = histograms.pop("datasets")
        rows = totals(efficiencies(histograms), "event")
        points = [
            _measured(values[name], datasets[name], rows[name])
            for name in values
            if name in datasets
        ]
        ledger = simulated.record.to_ledger()
        ledger.failed += job.ledger.failed
        about = {"datasets": datasets, "programs": simulated.record.programs}
        with folder.publishing(folder.record.with_ledger(ledger).model_copy(update=about)) as draft:
            write_scan(draft.path, points, f"{sample.lower()}, detector {choice.label}")
    return Scanned(points, ledger)


def _detector(finder: Finder, card: str | Path | None, pileup: float | None) -> DetectorChoice:
    jets = finder.recipe.jets
    constituents = "flow" if jets.constituents == "particle flow" else "towers"
    if card:
        return choose_detector(None, card, constituents, pileup)
    if (name := jets.detector.name or "paper") not in (*OWN_DETECTORS, *STOCK_CARDS):
        raise InputError("The finder was trained for a card of your own. Give that with --card.")
    return choose_detector(name, None, constituents, pileup)


def _points(
    sample: str, parameters: Mapping[str, Sequence[float]], finder: Finder
) -> tuple[dict[str, dict[str, float]], list[Sample]]:
    """Return each point's parameters by its name, and the samples of those names."""
    lists = {name: sorted(set(values)) for name, values in parameters.items()}
    combinations = list(itertools.islice(itertools.product(*lists.values()), _MAX_POINTS + 1))
    if not lists or not combinations:
        raise InputError("Say what to scan, as in --mass 2,5,10 or --lifetime 1,10,100.")
    if len(combinations) > _MAX_POINTS:
        raise InputError(f"A scan has at most {_MAX_POINTS} points. Give fewer values.")
    jets = finder.recipe.jets.model_copy(update={"detector": Detector()})
    named, samples = {}, []
    for combination in combinations:
        values = dict(zip(lists, combination, strict=True))
        chosen = choose_sample(sample, values, prongs=0)
        name = " ".join([chosen.name, *(f"{k} {value:.12g}" for k, value in values.items())])
        named[name] = values
        samples.append(replace(chosen, name=name, jets=jets))
    return named, samples


def _check_fit(
    finder: Finder, outlook: Outlook, choice: DetectorChoice, *, extrapolate: bool
) -> None:
    trial, conditions = outlook.trial, finder.conditions
    if missing := conditions.missing(trial.offers):
        raise InputError(f"The finder does not fit {choice.label}: {missing}. Give another --card.")
    fault = conditions.foreign(trial.definition) or conditions.uncovered(trial.rho)
    if fault and not extrapolate:
        raise InputError(
            f"The finder does not fit {choice.label}: {fault}. Give the --card and --pileup that "
            "it was trained for; or, to measure anyway, add --extrapolate."
        )


def _measured(parameters: dict[str, float], counts: Counts, kept: Efficiency) -> ScanPoint:
    generated = counts.generated_events or counts.events
    cutflow = Cutflow.of(kept, counts.events, generated, counts.generated_sumw)
    overall = cutflow.acceptance_x_efficiency
    return ScanPoint(
        parameters,
        generated=generated,
        kept=cutflow.kept,
        tagged=cutflow.tagged,
        efficiency=float(cutflow.efficiency.value),
        acceptance_x_efficiency=float(overall.value),
        low=float(overall.low),
        high=float(overall.high),
    )
