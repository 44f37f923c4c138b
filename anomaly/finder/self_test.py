"""Made-up jets that a finder stores with its answers, to notice if the code has drifted.

They are not taken from the control samples, which may be private collision data.
"""

import numpy as np

from ..core.schema import Model
from ..jets.arrays import Jets, Ragged, floats

_SIZES = (1, 2, 3, 5, 8, 13, 21, 34)


class Probe(Model):
    """One jet, and what the finder made of it."""

    pt: float
    eta: float
    phi: float
    rho: float
    constituents: dict[str, list[float]]
    tracks: dict[str, list[float]]
    variables: dict[str, float] = {}
    responses: dict[str, float] = {}
    segment: str = ""
    anomalous: bool = False


def blank_probes() -> list[Probe]:
    """Make jets from a single tower up, electromagnetic and hadronic, around phi = pi."""
    random = np.random.default_rng(0)
    probes = []
    for index, size in enumerate(_SIZES):
        parts = {
            "pt": 80 * random.dirichlet(np.ones(size)),
            "eta": random.normal(0.5, 0.1, size),
            "phi": (random.normal(0, 0.1, size) % (2 * np.pi)) - np.pi,
        }
        tracks = {name: column[: index % 5].round(4).tolist() for name, column in parts.items()}
        tracks["charge"] = random.choice([-1.0, 1.0], len(tracks["pt"])).tolist()
        tracks["dxy"] = random.normal(0, 0.01, len(tracks["pt"])).round(4).tolist()
        tracks["dxyErr"] = [0.002] * len(tracks["pt"])
        parts["hadFraction"] = random.uniform(0, 1 if index % 2 else 0.3, size)
        constituents = {name: column.round(4).tolist() for name, column in parts.items()}
        jet = {"pt": 80, "eta": 0.5, "phi": 3.14, "rho": 4.0 * index}
        probes.append(Probe(**jet, constituents=constituents, tracks=tracks))
    return probes


def probe_jets(probes: list[Probe]) -> Jets:
    """Put probes into the form that a finder takes."""

    def lists(rows: list[dict[str, list[float]]]) -> Ragged:
        columns = {name: np.concatenate([row[name] for row in rows]) for name in rows[0]}
        return Ragged.from_counts([len(row["pt"]) for row in rows], **columns)

    return Jets(
        pt=floats([probe.pt for probe in probes]),
        eta=floats([probe.eta for probe in probes]),
        phi=floats([probe.phi for probe in probes]),
        mass=np.zeros(len(probes)),
        rho=floats([probe.rho for probe in probes]),
        constituents=lists([probe.constituents for probe in probes]),
        tracks=lists([probe.tracks for probe in probes]),
    )
