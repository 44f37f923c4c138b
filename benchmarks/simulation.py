"""`anomaly simulate` beside the bare DelphesPythia8 with the same cards: at once, a core each."""

import os
import tempfile
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from timing import command, in_turns, table

from anomaly_processors.simulation.detectors import choose_detector, set_up
from anomaly_processors.simulation.generation import Run, pileup_library, prepare
from anomaly_processors.simulation.programs import Programs
from anomaly_processors.simulation.samples import choose_sample

EVENTS = 5000


def on_core(core: int, function: Callable[[], object]) -> float:
    """Return the seconds that a function takes in this thread, and in what it starts."""
    os.sched_setaffinity(0, {core})
    return in_turns(1, function)[0].seconds


if __name__ == "__main__":
    programs = Programs.find()
    pileup_library(programs)
    with tempfile.TemporaryDirectory() as name, ThreadPoolExecutor(2) as threads:
        run = Run(choose_sample("qcd", {}).card, EVENTS)
        detector = set_up(programs, choose_detector("paper", None, "towers", 40))
        arguments = prepare(programs, detector, run, 1, Path(name))
        options = ["-o", Path(name, "o"), "--workers", 1, "--overwrite"]
        command("simulate", "qcd", "--events", 10, *options)  # Compiles the kernels.
        calls = [
            lambda: programs.run(Path(name), *arguments),
            lambda: command("simulate", "qcd", "--events", EVENTS, *options),
        ]
        bare, ours = threads.map(on_core, os.sched_getaffinity(0), calls)
    rates = [
        ["DelphesPythia8", f"{EVENTS / bare:.1f}"],
        ["anomaly simulate", f"{EVENTS / ours:.1f}"],
    ]
    table(["QCD with 40 pile-up collisions", "Events a second"], rates)
