"""Whether clustering only the hard regions changes a jet, and the pT beside Delphes' own.

Usage: clustering.py WHOLE_EVENTS.root [ROUNDS]

Each round after the first smears the towers anew, for more and different events.
"""

import sys
from dataclasses import replace
from unittest import mock

import awkward as ak
import numpy as np
import uproot
from timing import table

from anomaly import JetDefinition
from anomaly.jets import awkward as columnar
from anomaly.jets import clustering
from anomaly.jets.arrays import Ragged, floats
from anomaly.jets.fields import DIRECTION
from anomaly.jets.pileup import Density


def jets(towers: Ragged, density: Density, definition: JetDefinition) -> clustering.FoundJets:
    """Return the jets that pass the cuts."""
    found = clustering.find_jets(towers, density, definition)
    return found.select(definition.accepts(found.pt, found.eta))


def memberships(found: clustering.FoundJets) -> set[tuple]:
    """Name each jet by its event and constituents."""
    parts = found.constituents.packed()
    lists = np.split(parts["pt"], parts.starts[1:])
    return {(event, *sorted(pt)) for event, pt in zip(found.event, lists, strict=True)}


def main(path: str, rounds: str = "1") -> None:
    """Compare with the clustering of whole events."""
    with uproot.open(path) as file:
        events = file["Events"].arrays()
    lists = ak.zip({name: events[f"Tower_{name}"] for name in DIRECTION})
    towers = columnar.to_ragged(lists, DIRECTION, "towers")
    density, rows = Density.uniform(floats(events.fixedGridRhoFastjetAll)), []
    for min_pt in (50, 30):
        definition, random, count, changed = (
            JetDefinition(min_pt=min_pt),
            np.random.default_rng(0),
            0,
            0,
        )
        for number in range(int(rounds)):
            noise = random.normal(0, number > 0, (3, len(towers["pt"])))
            moved = {"eta": towers["eta"] + 0.04 * noise[1], "phi": towers["phi"] + 0.04 * noise[2]}
            smeared = replace(towers, columns=moved | {"pt": towers["pt"] * np.exp(0.3 * noise[0])})
            ours = memberships(jets(smeared, density, definition))
            with mock.patch.object(clustering, "_worth_clustering", lambda t, *_: t["pt"] > 0):
                whole = memberships(jets(smeared, density, definition))
            count, changed = count + len(whole), changed + max(len(whole - ours), len(ours - whole))
        rows.append([min_pt, count, changed])
    table(["Cut on pT, GeV", "Jets", "Changed"], rows)

    found = jets(towers, density, JetDefinition())
    theirs = events[found.event]
    apart = abs(theirs.DelphesJet_eta - found.eta) - np.cos(theirs.DelphesJet_phi - found.phi)
    nearest = ak.flatten(theirs.DelphesJet_pt[ak.argmin(apart, axis=1, keepdims=True)])
    print(
        f"{ak.mean(abs(nearest - found.pt) < 1.5):.1%} of {len(found.pt)} within 1.5 GeV of Delphes"
    )


if __name__ == "__main__":
    main(*sys.argv[1:])
