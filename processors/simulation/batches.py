"""A simulation as batches: each is a task that gives one native file and its sums."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from anomaly.core.errors import InputError

from ..errors import FileError
from ..running.batches import Unit
from ..stages.summary import Summary, added
from .conversion import convert
from .detectors import DetectorSetup
from .event_files import LHE, cut
from .generation import MAX_BATCHES, MAX_SEED, Run, generated, generator_seeds
from .merging import merging_settings
from .programs import CrashError, Programs
from .samples import Sample

BATCH_SIZE = 1000


@dataclass(frozen=True)
class Batch:
    """The batch ``number`` of a ``seed``. ``digest`` stands for the events of a file."""

    sample: Sample
    run: Run
    seed: int
    number: int
    digest: str = ""

    def identity(self) -> list[object]:
        """Return, as JSON data, all that decides the batch besides the detector."""
        run, sample = self.run, self.sample
        made_from = [run.card, run.spectrum, self.digest, run.excerpt and run.excerpt.ranges]
        kept = [sample.name, sample.filter.model_dump(), sample.jets.model_dump()]
        return [*made_from, *kept, run.events, self.seed, self.number]


@dataclass
class Simulation:
    """The work of simulating batches with a detector."""

    detector: DetectorSetup
    sample_limit: int | None = None

    def summaries(self, unit: Unit, chunks: Iterable[int]) -> Iterator[Summary]:
        """Simulate a unit's batch, which is its only chunk."""
        for _ in chunks:
            yield from self._simulated(unit.source)

    def _simulated(self, batch: Batch) -> Iterator[Summary]:
        seeds = generator_seeds(batch.seed, batch.number)
        try:
            with generated(Programs.find(), self.detector, batch.run, seeds) as made:
                if made.events:
                    yield convert(made, self.detector, batch.sample, batch.seed)
        except CrashError as error:
            raise FileError(f"it crashed with {len(seeds)} seeds: {error}") from None
        # The cross section already allows for the rejected events, so they count in its average.
        weighted = made.cross_section * batch.run.events
        yield Summary({"rejected": batch.run.events - made.events, "xsec_times_events": weighted})

    def add(self, summaries: Sequence[Summary]) -> Summary:
        """Add up summaries."""
        return added(summaries)

    def check(self, unit: Unit, summary: Summary) -> None:
        """Accept any batch that ran to its end."""


def plan(sample: Sample, events: int | None, size: int, seed: int, unpacked: Path) -> list[Batch]:
    """Divide a sample into batches. A compressed file is copied to ``unpacked``."""
    if events is not None and events < 1:
        raise InputError(f"The number of events must be at least 1, not {events}.")
    if not 0 <= seed <= MAX_SEED:
        raise InputError(f"The seed must be from 0 to {MAX_SEED}, not {seed}.")
    if events is not None and events > size * MAX_BATCHES:
        raise InputError(f"One seed gives at most {size * MAX_BATCHES:,} events. Use more seeds.")
    if sample.events:
        runs, digest = _runs_of_file(sample, sample.events, events, size, unpacked)
    elif events is None:
        raise InputError("Say how many events to generate, with --events.")
    else:
        sizes = [min(size, events - first) for first in range(0, events, size)]
        runs, digest = [Run(sample.card, each, spectrum=sample.spectrum) for each in sizes], ""
    return [Batch(sample, run, seed, number, digest) for number, run in enumerate(runs)]


def _runs_of_file(
    sample: Sample, path: Path, events: int | None, size: int, unpacked: Path
) -> tuple[list[Run], str]:
    excerpts, digest = cut(path, size, events, unpacked)
    if len(excerpts) > MAX_BATCHES:
        raise InputError(f"{path} makes over {MAX_BATCHES} batches. Raise --chunk-size.")
    card = sample.card
    if excerpts[0].format == LHE:
        card = "\n".join([*merging_settings(path, excerpts[0].beginning(), card), card])
    return [Run(card, each.events, each, sample.spectrum) for each in excerpts], digest
