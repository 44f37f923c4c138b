"""The search on simulated events: false alarms, hidden signals, and limits at 300/fb.

Usage: search_samples.py TRAIN.json TEST.json SIMULATED_DIR [FINDER]

SIMULATED_DIR has a folder from `anomaly simulate` for z-electrons, qcd, diphoton, dielectron
and ditau. The last four give only what TEST.json does not record: the cross section of QCD, and
the fraction of generated events that each sample keeps.
"""

import json
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from samples import QUIET
from timing import table

import anomaly_processors as processors
from anomaly import Finder
from anomaly.search.analysis import analyse
from anomaly.search.categories import sliding_windows
from anomaly.search.summary import number

HIDDEN = {"diphoton": 200, "dielectron": 200, "ditau": 150}
REPEATS = 5
LUMI = 300
HIGGS_PB = 48.6  # Gluon fusion at 13 TeV.


class Bench:
    """Searches with one finder, each in a scratch folder."""

    def __init__(self, finder: str, train: str, test: str, simulated: str) -> None:
        self.finder, self.train, self.simulated = Finder.load(finder), train, Path(simulated)
        self.test = processors.load_fileset(test)

    def search(self, inputs, **options):
        """Run the whole command."""
        with tempfile.TemporaryDirectory() as scratch:
            return processors.search(self.finder, inputs, scratch, running=QUIET, **options)

    def datasets(self, *names: str) -> dict:
        """Return some of the test samples as a fileset."""
        return {name: self.test[name] for name in names}

    def false_alarms(self) -> None:
        """Print the significances of standard events."""
        cases = {
            "QCD": [self.datasets("qcd")],
            "QCD and Z to ee": [self.datasets("qcd"), self.simulated / "z-electrons"],
            "QCD and H to ee": [self.datasets("qcd", "electron")],
            "All four classes": [self.datasets("qcd", "electron", "photon", "tau")],
        }
        rows = []
        for name, inputs in cases.items():
            found = self.search(inputs, controls=self.train)
            tests = found.record["bump"], found.record["count"]
            events = sum(v.events for k, v in found.run.datasets.items() if ":" not in k)
            closes = "holds" if all(test["status"] == "ok" for test in tests) else "fails"
            rows.append([name, f"{events:,}", *(f"{t['global_z']:.1f}" for t in tests), closes])
        table(["Data", "Events", "Bump hunt, Z", "Count, Z", "Closure"], rows)

    def hidden_signals(self) -> None:
        """Print the significances of disjoint sets of signal events among the QCD events."""
        background = self.search(self.datasets("qcd")).analysis.data.all_pairs[0]
        windows, in_window = sliding_windows((1, 2, 3, 5))
        at_higgs = in_window[[window.low < 125 < window.high for window in windows]]
        rows = []
        for name, events in HIDDEN.items():
            bumps, counts, untagged = [], [], []
            for part in range(REPEATS):
                selection = {name: entries(part * events, (part + 1) * events)}
                inputs = self.datasets("qcd", name)
                found = self.search(inputs, controls=self.train, selection=selection)
                bumps.append(found.record["bump"])
                counts.append(found.record["count"]["global_z"])
                signal = found.analysis.data.all_pairs[0] - background
                untagged.append(np.max(at_higgs @ signal / np.sqrt(at_higgs @ background)))
            right = sum(bump["low"] < 125 < bump["high"] for bump in bumps)
            z = spread([bump["global_z"] for bump in bumps])
            rows.append([f"{events} {name}", z, right, spread(untagged), spread(counts)])
        header = ["Bump hunt, Z", "Windows at 125 GeV", "Without the finder, local Z", "Count, Z"]
        table(["Hidden events", *header], rows)

    def normalised(self, name: str) -> dict:
        """Return a test sample, with the normalisation of its twin from `simulate`."""
        twin = self.search(self.simulated / name).run.datasets[name]
        events = self.search(self.datasets(name)).run.datasets[name].sumw
        fileset = json.loads((self.simulated / name / "fileset.json").read_text())
        metadata = fileset[name]["metadata"] | {"sumw": events * twin.generated_sumw / twin.sumw}
        return self.test[name] | {"metadata": metadata}

    def limits(self) -> None:
        """Print the expected limits on the Higgs boson's branching ratios, and their CPU time."""
        signals = {name: self.normalised(name) for name in HIDDEN}
        found = self.search({"qcd": self.normalised("qcd")}, signals=signals, lumi=LUMI)
        keys = ("expected_pb", "discovery_pb", "untagged_pb", "untagged_systematic_pb")
        rows = []
        for name, limit in found.record["limits"].items():
            ratios = [f"{limit[key] / HIGGS_PB:.2g}" for key in keys]
            gain = number(limit["untagged_pb"] / limit["expected_pb"])
            rows.append([name, *ratios, gain, limit["category"], limit["simulated_jets"]])
        header = [
            "Expected limit",
            "For 5 sigma",
            "No finder, exact",
            "No finder, 3% a bin",
            "Gain",
        ]
        table(["Signal", *header, "Category", "QCD jets that pass"], rows)

        data = self.search(self.datasets("qcd", "electron", "photon", "tau")).analysis.data
        signal = self.search(self.datasets("diphoton")).analysis.data.scaled(1e-3)
        start = time.process_time()
        analyse({"data": data}, signals=dict.fromkeys(HIDDEN, signal)).record()
        print(f"The hunt and three limits take {time.process_time() - start:.2f} s.")


def entries(start: int, stop: int):
    """Return a selection of a file's entries."""

    def within(events, jets):
        entry = events.metadata["entrystart"] + np.arange(len(events))
        return (start <= entry) & (entry < stop)

    return within


def spread(values: list[float]) -> str:
    """Write the median and the range."""
    return f"{np.median(values):.1f} ({min(values):.1f} to {max(values):.1f})"


if __name__ == "__main__":
    train, test, simulated, *finder = sys.argv[1:]
    bench = Bench(finder[0] if finder else "extended", train, test, simulated)
    bench.false_alarms()
    bench.hidden_signals()
    bench.limits()
