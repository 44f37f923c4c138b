"""`anomaly simulate` beside the bare DelphesPythia8 with the same cards, on one core."""

import tempfile
from pathlib import Path

from timing import command, in_turns, one_core, table

from anomaly_processors.simulation.generation import Run, pileup_library, prepare
from anomaly_processors.simulation.programs import Programs
from anomaly_processors.simulation.samples import choose_sample

EVENTS = 2000

if __name__ == "__main__":
    one_core()
    programs = Programs.find()
    pileup_library(programs)
    with tempfile.TemporaryDirectory() as name:
        run = Run(choose_sample("qcd", {}).card, EVENTS, detector="paper", pileup=40)
        arguments = prepare(programs, run, 1, Path(name))
        ((bare, _),) = in_turns(1, lambda: programs.run(Path(name), *arguments))
        ours, _ = command(
            "simulate", "qcd", "--events", EVENTS, "-o", Path(name, "o"), "--workers", 1
        )
    rates = [
        ["DelphesPythia8", f"{EVENTS / bare:.1f}"],
        ["anomaly simulate", f"{EVENTS / ours:.1f}"],
    ]
    table(["QCD with 40 pile-up collisions", "Events a second"], rates)
