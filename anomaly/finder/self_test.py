"""Made-up jets that a finder stores with its answers, to notice if the code has drifted.

They are not taken from the control samples, which may be private collision data.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..core.schema import Model
from ..core.typing import Columns
from ..jets.arrays import Jets, Ragged, floats
from ..methods.base import Grid
from ..variables import Measurement

_SIZES = (1, 2, 3, 5, 8, 13, 21, 34)
# Processors round the last digits differently; a changed definition moves far more.
_TOLERANCE: dict[str, Any] = {"rtol": 1e-5, "atol": 1e-9}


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


@dataclass(frozen=True)
class SelfTest:
    """A finder's ``probes``, and the parts of it that answer them."""

    probes: list[Probe]
    measure: Callable[[Jets], Measurement]
    grid: Grid
    table: NDArray[Any]

    def answered(self) -> list[Probe]:
        """Return the probes with today's answers."""
        return self._answers(self.measure(probe_jets(self.probes)).values)

    def holds(self) -> bool:
        """Tell whether today's answers are the stored ones."""
        probes = self.probes
        try:
            stored = {k: np.array([p.variables[k] for p in probes]) for k in probes[0].variables}
            now = self.measure(probe_jets(probes)).values
            # From the stored variables, lest a last digit carry a jet across a BDT's cut.
            return all(np.allclose(now[k], v, **_TOLERANCE) for k, v in stored.items()) and all(
                (ours.segment, ours.anomalous) == (theirs.segment, theirs.anomalous)
                and np.allclose(
                    [*ours.responses.values()],
                    [theirs.responses[name] for name in ours.responses],
                    **_TOLERANCE,
                )
                for ours, theirs in zip(self._answers(stored), probes, strict=True)
            )
        except (KeyError, ValueError):
            return False

    def _answers(self, values: Columns) -> list[Probe]:
        location = self.grid.locate(values, self.table)
        anomalous = self.grid.passes(self.table, location.coordinates)
        answered = []
        for index, probe in enumerate(self.probes):
            answers = {
                "variables": {k: float(v[index]) for k, v in values.items()},
                "responses": {k: float(v[index]) for k, v in location.responses.items()},
                "segment": self.grid.shared.segment_names[location.segment[index]],
                "anomalous": bool(anomalous[index]),
            }
            answered.append(probe.model_copy(update=answers))
        return answered
