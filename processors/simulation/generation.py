"""One run of Pythia and Delphes, and the library of pile-up collisions that it draws on."""

import fcntl
import hashlib
import shutil
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from anomaly.core.atomic import replacing
from anomaly.core.errors import InputError
from anomaly.jets.arrays import Detector

from ..errors import FileError
from ..inputs.addresses import Address
from ..inputs.opening import open_events
from .detectors import PILEUP_FILE, DetectorSetup
from .event_files import LHE, Excerpt
from .programs import (
    CARDS,
    CrashError,
    Programs,
    cache_folder,
    complaints,
    cross_section,
    events_tried,
)

OUTPUT = "delphes.root"

# Pythia takes seeds up to 9e8. Each of the user's seeds owns a block of them, with one
# for each attempt at each batch; the last block is for the library and control samples.
ATTEMPTS, MAX_BATCHES, MAX_SEED = 4, 2500, 89_998
RESERVED_SEED = MAX_SEED + 1

_LIBRARY_BATCHES, _LIBRARY_BATCH_SIZE = 4, 5000
_EMPTY_LIBRARY = bytes(8)  # A library ends in its number of collisions.
_LIBRARY_CARD = """
Beams:eCM = 13000
SoftQCD:all = on
ParticleDecays:limitTau0 = on
ParticleDecays:tau0Max = 10
"""


def generator_seeds(seed: int, batch: int) -> range:
    """Return the seeds of a batch's attempts, which no other batch or ``seed`` shares."""
    first = (seed * MAX_BATCHES + batch) * ATTEMPTS + 1
    return range(first, first + ATTEMPTS)


@dataclass(frozen=True)
class Run:
    """What to generate: a Pythia card, perhaps on the events of a file or with a spectrum."""

    card: str
    events: int
    excerpt: Excerpt | None = None
    spectrum: str = ""

    @property
    def uses_pythia(self) -> bool:
        """Whether Pythia runs; HepMC events go straight to Delphes."""
        return not self.excerpt or self.excerpt.format == LHE


class Generated(NamedTuple):
    """A Delphes file, with its seed, the place of its nominal weight, and the programs' errors.

    The ``cross_section`` is in pb, or 0 if unknown.
    """

    path: Path
    seed: int
    events: int
    cross_section: float = 0.0
    nominal_weight: int = 0
    complaints: str = ""


def prepare(
    programs: Programs, detector: DetectorSetup, run: Run, seed: int, folder: Path
) -> list[str]:
    """Lay out a run's files under fixed names, so no user's path enters a card.

    Return its command.
    """
    (folder / "detector.tcl").write_text(detector.text(seed, run.events), encoding="utf-8")
    if detector.pileup:
        (folder / PILEUP_FILE).symlink_to(detector.pileup_file or pileup_library(programs))
    else:
        (folder / PILEUP_FILE).write_bytes(_EMPTY_LIBRARY)

    # Delphes crashes on an event that Pythia fails, unless it has an LHE file open.
    (folder / "events").touch()
    lines = [*detector.decays, run.card, "Beams:LHEF = events"]
    if run.excerpt:
        run.excerpt.write(folder / "events")
        if not run.uses_pythia:
            return [run.excerpt.format.program, "detector.tcl", OUTPUT, "events"]
        lines.append("Beams:frameType = 4")
    if run.spectrum:
        (folder / "spectrum.slha").write_text(run.spectrum, encoding="utf-8")
        lines.append("SLHA:file = spectrum.slha")
    lines += [f"Main:numberOfEvents = {run.events}", f"Main:timesAllowErrors = {run.events}"]
    lines += ["Next:numberShowEvent = 0", "Random:setSeed = on", f"Random:seed = {seed}"]
    (folder / "pythia.cmnd").write_text("\n".join([*lines, ""]), encoding="utf-8")
    return ["DelphesPythia8", "detector.tcl", "pythia.cmnd", OUTPUT]


@contextmanager
def generated(
    programs: Programs, detector: DetectorSetup, run: Run, seeds: Iterable[int]
) -> Iterator[Generated]:
    """Yield a run's Delphes file. After a crash, the next of the ``seeds`` is tried."""
    for seed in seeds:
        with tempfile.TemporaryDirectory(prefix="anomaly-") as name:
            folder = Path(name)
            try:
                log = programs.run(folder, *prepare(programs, detector, run, seed, folder))
                with open_events(Address(str(folder / OUTPUT))) as file:
                    written = file.entries
                _check_complete(run, written, log)
            except (CrashError, FileError) as error:
                reason = str(error)
                continue
            made = Generated(folder / OUTPUT, seed, written, cross_section(log), 0, complaints(log))
            if run.excerpt and not run.uses_pythia:
                stated, place = run.excerpt.cross_section, run.excerpt.nominal_weight
                made = made._replace(cross_section=stated, nominal_weight=place)
            yield made
            return
    raise CrashError(reason)


def _check_complete(run: Run, written: int, log: str) -> None:
    """Allow for events that matching vetoes or Pythia fails, but not for an early end."""
    if not run.uses_pythia:
        complete = written == run.events
    elif run.excerpt:
        complete = events_tried(log) >= run.events
    else:
        complete = 2 * written >= run.events
    if not complete:
        raise CrashError(f"it stopped after {written} of {run.events} events. {complaints(log)}")


def pileup_library(programs: Programs) -> Path:
    """Return the library of minimum-bias collisions, which is made once on each machine."""
    recipe = _LIBRARY_CARD, _LIBRARY_BATCHES, _LIBRARY_BATCH_SIZE, programs.versions()
    path = cache_folder() / f"minimum-bias-{hashlib.sha256(repr(recipe).encode()).hexdigest()[:12]}"
    if not path.exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        with path.with_suffix(".lock").open("w") as lock:
            # Without a lock, workers would merely do the same work twice.
            with suppress(OSError):
                fcntl.flock(lock, fcntl.LOCK_EX)
            if not path.exists():
                _make_library(programs, path)
    return path


def _make_library(programs: Programs, path: Path) -> None:
    run = Run(_LIBRARY_CARD, _LIBRARY_BATCH_SIZE)
    no_detector = DetectorSetup(Detector(), (CARDS / "generator.tcl").read_text(), "towers")
    with tempfile.TemporaryDirectory(prefix="anomaly-") as name, replacing(path) as scratch:
        parts = [f"{batch}.root" for batch in range(_LIBRARY_BATCHES)]
        try:
            for batch, part in enumerate(parts):
                seeds = generator_seeds(RESERVED_SEED, batch)
                with generated(programs, no_detector, run, seeds) as made:
                    shutil.move(made.path, Path(name, part))
            programs.run(Path(name), "root2pileup", str(scratch.absolute()), *parts)
        except CrashError as error:
            raise InputError(f"The pile-up library failed: {error}. Reinstall Delphes.") from None
