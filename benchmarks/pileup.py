"""Towers beside particle flow, with Delphes' stock CMS pile-up card.

    python benchmarks/pileup.py FOLDER COLLISIONS SCALE

Each kind of constituent gets a finder, from the control samples that `train --card --scale SCALE`
would make. It is tested on the processes of stock_cards.py. Pile-up makes Delphes slow, so each
event is simulated once, and written for both kinds.
"""

import sys
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from stock_cards import SAMPLES, report

import anomaly_processors as processors
from anomaly import Finder, Recipe
from anomaly.core.atomic import replacing
from anomaly_processors.simulation.batches import Batch
from anomaly_processors.simulation.control_samples import control_batches, jets_needed
from anomaly_processors.simulation.conversion import convert
from anomaly_processors.simulation.detectors import choose_detector, set_up
from anomaly_processors.simulation.generation import Run, generated, generator_seeds
from anomaly_processors.simulation.programs import CrashError, Programs
from anomaly_processors.simulation.samples import Filter, Sample

CARD = "delphes_card_CMS_PileUp.tcl"
KINDS = {"towers": "towers", "flow": "particle flow"}
WITH_FLOW = """
lappend TreeWriter::Branch ECal/eflowPhotons EFlowPhoton Tower
lappend TreeWriter::Branch HCal/eflowNeutralHadrons EFlowNeutralHadron Tower
"""


def test_batches(scale: float) -> list[Batch]:
    """Return a batch for each process of stock_cards.py."""
    batches = []
    for seed, (name, events, settings) in enumerate(SAMPLES, 1):
        card = "\n".join([*settings.split("; "), "Beams:eCM = 13000"])
        sample = Sample(name, card, Filter(prongs=None), physical=False)
        batches.append(Batch(sample, Run(card, round(events * min(2 * scale, 1))), seed, 0))
    return batches


def simulate(folder: Path, half: str, batches: list[Batch], collisions: float) -> None:
    """Write the batches that are missing to FOLDER/KIND/HALF/CLASS."""
    programs = Programs.find()
    towers = set_up(programs, choose_detector(None, CARD, "towers", collisions))
    both = replace(towers, card=towers.card + WITH_FLOW)
    for batch in batches:
        name = Path(half, batch.sample.name, f"{batch.seed}-{batch.number}.root")
        if all((folder / kind / name).exists() for kind in KINDS):
            continue
        seeds = generator_seeds(batch.seed, batch.number)
        # A batch on which Delphes keeps crashing is left out, as by --skip-bad-files.
        with suppress(CrashError), generated(programs, both, batch.run, seeds) as made:
            for kind, constituents in KINDS.items():
                detector = replace(both, constituents=constituents)
                (data,) = convert(made, detector, batch.sample, batch.seed).files
                (folder / kind / name).parent.mkdir(parents=True, exist_ok=True)
                with replacing(folder / kind / name) as draft:
                    draft.write_bytes(data)


def main(folder: Path, collisions: float, scale: float) -> None:
    """Simulate, train and print each kind's rates and efficiencies."""
    recipe = Recipe.load("extended")
    jets = {name: round(scale * jets_needed(rate)) for name, rate in recipe.total_rates.items()}
    simulate(folder, "train", control_batches(jets, recipe.jets), collisions)
    simulate(folder, "test", test_batches(scale), collisions)
    for kind in KINDS:
        controls = {name: [str(folder / kind / "train" / name)] for name in jets}
        processors.train(controls, folder / kind / "finder.json")
        print(f"\n{kind}, {collisions:g} collisions")
        report(Finder.load(folder / kind / "finder.json"), folder / kind / "test")


if __name__ == "__main__":
    main(Path(sys.argv[1]), float(sys.argv[2]), float(sys.argv[3]))
