"""A finder's mistag rates and signal efficiencies on files from the bare DelphesPythia8.

    python benchmarks/stock_cards.py FINDER FOLDER [INSTALLED_CARD]

With a card, the files are first made in FOLDER, which gets a subfolder for each class.
"""

import sys
import tempfile
from itertools import pairwise
from pathlib import Path

import numpy as np
import pandas as pd
from timing import table

from anomaly import Finder
from anomaly_processors.inputs.addresses import Address
from anomaly_processors.reading.reader import Reader
from anomaly_processors.reading.survey import Needs
from anomaly_processors.reading.user_events import read_file
from anomaly_processors.simulation.programs import Programs

PT_EDGES = (50, 100, 200, 500, 1000, 2000)
# The code of the hard particles that a jet must hold, and how many.
TRUTH = {"photon": (22, 1), "electron": (11, 1), "tau": (15, 1)}
SIGNALS = {"diphoton": (22, 2), "dielectron": (11, 2), "ditau": (15, 2)}

HIGGS = "HiggsSM:gg2H = on; 25:onMode = off"
HADRONIC = "15:offIfAny = 11 13"
SCALARS = (
    f"{HIGGS}; 25:addChannel = 1 1 100 36 36; 36:m0 = 10; 36:mWidth = 1e-6; 36:mMin = 0; "
    "36:mMax = 0; 36:doForceWidth = on; 36:oneChannel = 1 1 100"
)


def z_prime(mass: int, code: int) -> str:
    """Return the settings of a heavy Z' to leptons, a process that no control sample has."""
    return (
        f"NewGaugeBoson:ffbar2gmZZprime = on; Zprime:gmZmode = 3; 32:m0 = {mass}; "
        f"32:mMin = {0.75 * mass}; 32:onMode = off; 32:onIfAny = {code}; {HADRONIC}"
    )


SAMPLES = [
    *(
        ("qcd", events, f"HardQCD:all = on; PhaseSpace:pTHatMin = {pt}")
        for pt, events in [(50, 2500), (200, 1000), (600, 600), (1400, 400)]
    ),
    ("photon", 700, f"{HIGGS}; 25:onIfMatch = 22 22"),
    ("electron", 700, f"{HIGGS}; 25:addChannel = 1 1 100 11 -11"),
    ("tau", 1200, f"{HIGGS}; 25:onIfMatch = 15 15; {HADRONIC}"),
    *(
        ("photon", 350, f"PromptPhoton:ffbar2gammagamma = on; PhaseSpace:pTHatMin = {pt}")
        for pt in (200, 1000)
    ),
    *(("electron", 350, z_prime(mass, 11)) for mass in (700, 3200)),
    *(("tau", 350, z_prime(mass, 15)) for mass in (700, 3200)),
    ("diphoton", 1000, f"{SCALARS} 22 22"),
    ("dielectron", 1000, f"{SCALARS} 11 -11"),
    ("ditau", 1500, f"{SCALARS} 15 -15; {HADRONIC}"),
]


def make_files(card: str, folder: Path) -> None:
    """Run the program with an installed card, unchanged."""
    programs = Programs.find()
    for seed, (name, events, settings) in enumerate(SAMPLES, 1):
        output = folder.absolute() / name / f"{seed}.root"
        output.parent.mkdir(parents=True, exist_ok=True)
        lines = [*settings.split("; "), "Beams:eCM = 13000", f"Main:numberOfEvents = {events}"]
        lines += ["Random:setSeed = on", f"Random:seed = {seed}", ""]
        with tempfile.TemporaryDirectory() as scratch:
            Path(scratch, "pythia.cmnd").write_text("\n".join(lines))
            arguments = str(programs.cards / card), "pythia.cmnd", str(output)
            programs.run(Path(scratch), "DelphesPythia8", *arguments)


def judged(finder: Finder, folder: Path) -> tuple[pd.DataFrame, int]:
    """Return a row for each jet of a class's files, and the number of their events."""
    frames, events = [], 0
    for path in sorted(folder.glob("*.root")):
        chunk = read_file(Address(str(path)), Reader(), Needs(finder.recipe.jets, truth=True))
        decisions, truth = finder.decide(chunk.jets), chunk.truth()
        code, prongs = (TRUTH | SIGNALS).get(folder.name, (0, 0))
        near = chunk.count_near_jets(truth, np.abs(truth["pdgId"]) == code, 0.4)
        columns = {"event": events + chunk.event, "pt": chunk.jets.pt, "leading": chunk.leading}
        columns |= {"matched": near >= prongs, "passed": decisions.anomalous}
        frames.append(pd.DataFrame(columns)[decisions.judged])
        events += chunk.events
    return pd.concat(frames), events


def percent(passed: int, total: int) -> str:
    """Word a fraction with its binomial error."""
    if not total:
        return ""
    smoothed = (passed + 1) / (total + 2)
    return f"{100 * passed / total:.1f} ± {100 * np.sqrt(smoothed * (1 - smoothed) / total):.1f}"


def passing(jets: pd.DataFrame) -> str:
    """Word the fraction of some jets that passed."""
    return percent(jets.passed.sum(), len(jets))


def report(finder: Finder, folder: Path) -> None:
    """Print each class's mistag rate by pT, and the signals' efficiencies, in percent."""
    rows = []
    for name, target in finder.recipe.total_rates.items():
        jets = judged(finder, folder / name)[0].query("matched")
        ranges = [jets[jets.pt.between(low, high)] for low, high in pairwise(PT_EDGES)]
        rows.append([name, f"{100 * target:.1f}", *map(passing, [jets, *ranges])])
    table(["", "Target", "All", *(f"{a} to {b} GeV" for a, b in pairwise(PT_EDGES))], rows)

    rows = []
    for name in SIGNALS:
        jets, events = judged(finder, folder / name)
        tagged = jets[jets.passed].event.nunique()
        rows.append([name, passing(jets.query("matched & leading")), percent(tagged, events)])
    table(["", "Leading jets with both particles", "Acceptance x efficiency"], rows)


if __name__ == "__main__":
    finder_name, folder_name, *cards = sys.argv[1:]
    for installed in cards:
        make_files(installed, Path(folder_name))
    report(Finder.load(finder_name), Path(folder_name))
