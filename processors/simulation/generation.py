"""One run of Pythia and Delphes, and the library of pile-up collisions that it draws on."""

import fcntl
import hashlib
import shutil
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from anomaly.core.atomic import replacing
from anomaly.core.errors import InputError

from ..errors import FileError
from ..inputs.headers import open_table
from .event_files import Excerpt
from .programs import STOCK_CARD, CrashError, Programs, cache_folder, complaints
from .samples import CARDS

DETECTORS = ("paper", "cms")
OUTPUT = "delphes.root"

# Pythia takes seeds up to 9e8. Each of the user's seeds owns a block of them, with one
# for each attempt at each batch; the last block is the library's.
ATTEMPTS, MAX_BATCHES, MAX_SEED = 4, 2500, 89_998

_LIBRARY_BATCHES, _LIBRARY_BATCH_SIZE = 4, 5000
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
    """What to generate. With no ``detector``, the particles are written as they are."""

    card: str
    events: int
    excerpt: Excerpt | None = None
    detector: str | None = None
    pileup: float = 0.0


def prepare(programs: Programs, run: Run, seed: int, folder: Path) -> list[str]:
    """Lay out a run's files under fixed names, so no user's path enters a card.

    Return its command.
    """
    if run.detector:
        (folder / "stock.tcl").symlink_to(programs.prefix / STOCK_CARD)
        (folder / "library.pileup").symlink_to(pileup_library(programs))
        parts = [(CARDS / f"{name}.tcl").read_text() for name in ("common", run.detector)]
        pileup = f"set PileUpMerger::MeanPileUp {run.pileup:g}"
        detector = [
            "source stock.tcl",
            *parts,
            pileup,
            "set PileUpMerger::PileUpFile library.pileup",
        ]
    else:
        detector = [(CARDS / "generator.tcl").read_text()]
    (folder / "detector.tcl").write_text("\n".join([*detector, f"set RandomSeed {seed}", ""]))

    lines = [run.card, f"Main:numberOfEvents = {run.events}", "Next:numberShowEvent = 0"]
    lines += ["Random:setSeed = on", f"Random:seed = {seed}"]
    if run.excerpt:
        run.excerpt.write(folder / "events")
        if run.excerpt.program != "DelphesPythia8":
            return [run.excerpt.program, "detector.tcl", OUTPUT, "events"]
        lines += ["Beams:frameType = 4", "Beams:LHEF = events"]
    (folder / "pythia.cmnd").write_text("\n".join([*lines, ""]))
    return ["DelphesPythia8", "detector.tcl", "pythia.cmnd", OUTPUT]


@contextmanager
def generated(
    programs: Programs, run: Run, seeds: Iterable[int]
) -> Iterator[tuple[Path, int, str]]:
    """Yield a Delphes file with all the run's events, its seed and its log.

    Delphes crashes whenever Pythia fails an event, so each attempt takes a new seed.
    """
    for seed in seeds:
        with tempfile.TemporaryDirectory(prefix="anomaly-") as name:
            folder = Path(name)
            try:
                log = programs.run(folder, *prepare(programs, run, seed, folder))
                with open_table(str(folder / OUTPUT), "Delphes") as table:
                    written = table.entries
            except (CrashError, FileError) as error:
                reason = str(error)
                continue
            if written == run.events:
                yield folder / OUTPUT, seed, log
                return
            reason = f"it wrote {written} of {run.events} events. {complaints(log)}"
    raise CrashError(reason)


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
    with tempfile.TemporaryDirectory(prefix="anomaly-") as name, replacing(path) as scratch:
        parts = [f"{batch}.root" for batch in range(_LIBRARY_BATCHES)]
        try:
            for batch, part in enumerate(parts):
                with generated(programs, run, generator_seeds(MAX_SEED + 1, batch)) as (file, _, _):
                    shutil.move(file, Path(name, part))
            programs.run(Path(name), "root2pileup", str(scratch.absolute()), *parts)
        except CrashError as error:
            raise InputError(f"The pile-up library failed: {error}. Reinstall Delphes.") from None
