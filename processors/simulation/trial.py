"""A few events, taken all the way, so that what cannot work is refused before the long run."""

import os
from dataclasses import replace
from typing import NamedTuple

from anomaly.core.errors import InputError
from anomaly.core.statistics import Moments
from anomaly.jets.arrays import JetDefinition
from anomaly.variables import OptionalInput

from ..errors import FileError
from ..reading.survey import EVERY_INPUT
from .batches import Batch
from .conversion import read_batch
from .detectors import DetectorChoice, DetectorSetup, set_up
from .generation import Run, generated, pileup_library
from .programs import CrashError, Programs

# Enough for one to survive any matching, and to time an event.
_EVENTS = 60
_SEEDS = (1, 2)
# Reading and clustering add this fraction to the programs' time.
_CONVERSION_COST = 0.15


class Trial(NamedTuple):
    """What a trial showed. The times are the programs' CPU seconds."""

    detector: DetectorSetup
    programs: list[str]
    definition: JetDefinition
    offers: frozenset[OptionalInput]
    rho: Moments
    jets: int
    start_up: float
    per_event: float

    def seconds(self, batch: Batch) -> float:
        """Estimate the time of a batch on one core."""
        return self.start_up + batch.run.events * self.per_event * (1 + _CONVERSION_COST)


def try_out(choice: DetectorChoice, batch: Batch) -> Trial:
    """Set the detector up, and simulate the first events of a batch."""
    programs = Programs.find()
    detector = set_up(programs, choice)
    run = replace(batch.run, events=min(_EVENTS, batch.run.events))
    try:
        # A faulty card should not have to wait for the pile-up library.
        start_up = _start_up(programs, replace(detector, pileup=0), run)
        if detector.pileup and not detector.pileup_file:
            pileup_library(programs)
        began = _programs_time()
        with generated(programs, detector, run, _SEEDS) as made:
            per_event = max(_programs_time() - began - start_up, 0) / run.events
            if not made.events:
                raise CrashError(f"Pythia rejected every event. {made.complaints}")
            chunk = read_batch(made, detector, batch.sample)
    except (CrashError, FileError) as error:
        raise InputError(
            f"Cannot simulate {batch.sample.name} with the detector {choice.label}: {error}"
        ) from None
    contents = chunk.file.survey.contents
    assert contents
    identity = detector.identity.filled_from(chunk.definition.detector)
    return Trial(
        detector=replace(detector, identity=identity),
        programs=programs.versions(),
        definition=chunk.definition.model_copy(update={"detector": identity}),
        offers=EVERY_INPUT if detector.is_own else contents.offers,
        rho=Moments.of(chunk.rho),
        jets=len(chunk.event),
        start_up=start_up,
        per_event=per_event,
    )


def _start_up(programs: Programs, detector: DetectorSetup, run: Run) -> float:
    began = _programs_time()
    with generated(programs, detector, replace(run, events=1), _SEEDS):
        return _programs_time() - began


def _programs_time() -> float:
    times = os.times()
    return times.children_user + times.children_system
