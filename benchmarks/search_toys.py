"""Pseudo-experiments for the search: false alarms, the coverage of limits, and pyhf's limits.

Usage: search_toys.py [EXPERIMENTS]

EXPERIMENTS signal-free ones are made for each size of data (300). Every one has a truth of its
own, drawn by `World.random` in tests/search/toy_spectra.py.
"""

import sys
import time
from pathlib import Path

import numpy as np
import pyhf
from scipy.optimize import brentq
from scipy.special import ndtr
from timing import table

sys.path.insert(0, str(Path(__file__).parents[1] / "tests/search"))
from toy_spectra import STANDARD, World, signal_cells, simulated_signal, single_jets

from anomaly.search.analysis import analyse
from anomaly.search.bumps import hunt
from anomaly.search.counting import count
from anomaly.search.limits import Limit, LimitSetter
from anomaly.search.significance import global_significance

POWERS = range(4, 11)
LEVELS = (0.3, 0.1, 0.01, 0.00135)


def false_alarms(title: str, experiment, experiments: int) -> None:
    """Print how often the global p-value is small, before the closure test withholds any."""
    rows, everything = [], []

    def row(name: str, outcomes: list[tuple[float, bool]]) -> list:
        z, closes = np.array(outcomes).T
        below = [f"{100 * np.mean(ndtr(-z) < level):.1f}" for level in LEVELS]
        return [name, len(z), *below, f"{z.max():.1f}", f"{100 * np.mean(closes == 0):.1f}"]

    for power in POWERS:
        random = np.random.default_rng([2027, power])
        outcomes = [experiment(random, 10.0**power) for _ in range(experiments)]
        rows.append(row(f"10^{power}", outcomes))
        everything += outcomes
    levels = [f"p < {100 * level:g}%" for level in LEVELS]
    table([title, "Trials", *levels, "Largest Z", "Closure fails"], [*rows, row("All", everything)])


def bump_experiment(random: np.random.Generator, events: float) -> tuple[float, bool]:
    """Hunt in a signal-free world."""
    found = hunt(World.random(random, events).draw(random))
    return global_significance(found.bumps[0].local_z, found.trials), found.closes


def count_experiment(random: np.random.Generator, events: float) -> tuple[float, bool]:
    """Count in any mix of classes, whose rates are off by the stated systematic error."""
    mix = dict(zip(STANDARD, events * random.dirichlet([3, 0.3, 0.3]), strict=True))
    qcd, slope = {"qcd": mix.pop("qcd")}, random.uniform(0.2, 0.5)
    data = single_jets(random, qcd, slope=slope, rate_factor=random.lognormal(0, 0.1))
    data += single_jets(random, mix, slope=slope, rate_factor=random.uniform(0.4, 1.8))
    controls = {name: single_jets(random, {name: 10 ** random.uniform(4, 6)}) for name in STANDARD}
    found = count(data, controls)
    return global_significance(found.counts[0].local_z, len(found.counts)), found.closes


def pyhf_limit(limit: Limit, *, observed: bool) -> float:
    """Return pyhf's limit on the exported workspace, in events produced."""
    workspace = pyhf.Workspace(limit.workspace("signal"))
    model = workspace.model()

    def above_level(mu: float) -> float:
        cls = pyhf.infer.hypotest(mu, workspace.data(model), model, return_expected=True)
        return float(cls[0 if observed else 1]) - 0.05

    return brentq(above_level, 0.1, 8, rtol=1e-4) * limit.expected()


def coverage(experiments: int) -> None:
    """Print how often a true signal is not excluded, at 1, 2 and 4 times the expected limit."""
    rows = []
    for power in POWERS[::2]:
        random, covered, differences = np.random.default_rng([95, power]), [], []
        for number in range(experiments):
            world = World.random(random, 10.0**power)
            cells = signal_cells(10 ** random.uniform(2.1, 2.8), tail=random.uniform(0, 0.6))
            signal = simulated_signal(cells)
            if not (expected := LimitSetter(world.draw(random)).limit(signal)):
                continue
            true = 2 ** (number % 3) * expected.expected()
            limit = LimitSetter(world.draw(random, true * cells)).limit(signal)
            if limit:
                covered.append(limit.observed >= true)
            if limit and len(differences) < 6:
                differences.append(pyhf_limit(limit, observed=True) / limit.observed - 1)
                differences.append(pyhf_limit(limit, observed=False) / limit.expected() - 1)
        worst = f"{100 * np.abs(differences).max():.2f}"
        rows.append([f"10^{power}", len(covered), f"{100 * np.mean(covered):.1f}", worst])
    table(["Events", "Limits", "Cover, %", "Largest difference from pyhf, %"], rows)


def speed() -> None:
    """Print the CPU time of all the statistics, with controls and three signals."""
    random = np.random.default_rng(0)
    data = World(1e10, peaks=((91.2, 0.01),)).draw(random) + single_jets(random, {"qcd": 1e10})
    controls = {name: single_jets(random, {name: 1e6}) for name in STANDARD}
    signals = {str(mass): simulated_signal(signal_cells(mass)) for mass in (125, 300, 1000)}
    start = time.process_time()
    analyse({"data": data}, controls=controls, signals=signals, lumi=300).record()
    print(f"The statistics of 10^10 events take {time.process_time() - start:.2f} s.")


if __name__ == "__main__":
    size = int(sys.argv[1]) if sys.argv[1:] else 300
    false_alarms("Bump hunt: events", bump_experiment, size)
    false_alarms("Count: jets", count_experiment, size)
    coverage(size // 2)
    speed()
