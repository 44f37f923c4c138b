"""The frozen finder: it decides which jets are anomalous."""

from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple, Self

import awkward as ak
import numpy as np

from . import columnar, finder_file
from .arrays import Mask
from .bdt import BDT
from .cells import Grid, Location
from .errors import InputError
from .finder_file import Contents, ControlSummary
from .jets import Jets
from .probes import Probe, blank_probes, probe_jets
from .promises import Promise, promises_of
from .recipe import Recipe
from .variables import Measurement, measure

# Processors round the last digits differently; a changed definition moves far more.
_PROBE_TOLERANCE = {"rtol": 1e-5, "atol": 1e-9}


class Decisions(NamedTuple):
    """What a finder made of some jets. Only a ``judged`` jet can be ``anomalous``."""

    measurement: Measurement
    location: Location
    judged: Mask
    anomalous: Mask


class Finder:
    """BDTs and a veto table, frozen together with the definitions that they rest on.

    Attributes:
        recipe: The jet definition and every other setting.
        controls: For each standard class, its sample's size and its measured rates.
        table: True where jets are anomalous; indexed by segment, then response bins.
    """

    def __init__(self, contents: Contents) -> None:
        self.contents = contents
        self.recipe = contents.recipe
        self.controls = contents.controls
        self.table = contents.unpacked_table()
        self.table.flags.writeable = False
        self.grid = Grid(contents.recipe, contents.bdts)

    @classmethod
    def freeze(
        cls,
        recipe: Recipe,
        bdts: Sequence[BDT],
        table: Mask,
        fitted: dict[str, int],
        controls: dict[str, ControlSummary],
    ) -> Self:
        """Assemble a finder, and record its answers for the probe jets."""
        draft = Contents(
            recipe=recipe,
            fitted=fitted,
            controls=controls,
            table=finder_file.pack_table(table),
            probes=blank_probes(),
            bdts=list(bdts),
        )
        return cls(draft.model_copy(update={"probes": cls(draft)._answered_probes()}))

    @classmethod
    def load(cls, path: str | Path) -> Self:
        """Read a finder, and check that it answers its probe jets as it did when saved."""
        contents, digest = finder_file.read(Path(path))
        finder = cls(contents)
        finder.digest = digest
        if not finder._answers_hold():
            raise InputError(
                f"{path}: its probe jets no longer get the stored answers, so its rates would not "
                "hold. Use the release of anomaly-finder that trained it, or train it again."
            )
        return finder

    def save(self, path: str | Path) -> None:
        """Write the finder as one JSON file, atomically."""
        finder_file.write(self.contents, Path(path).expanduser())

    @cached_property
    def digest(self) -> str:
        """The SHA-256 of the contents, which names this finder in results."""
        return finder_file.digest_of(self.contents.model_dump(mode="json"))

    @property
    def promises(self) -> list[Promise]:
        """The rates that the vetoes were set for."""
        return promises_of(self.recipe)

    @property
    def scope(self) -> str:
        """The jets for which the promises were made, in words."""
        jets = "leading jets" if self.recipe.training.jets == "leading" else "jets"
        return (
            f"The rates hold for {jets} with the control samples' spectrum. "
            "Other jets, and above all harder ones, can pass more often."
        )

    def decide(self, jets: Jets) -> Decisions:
        """Judge jets given as flat arrays."""
        measurement = measure(jets, self.recipe.jets, self.recipe.variables)
        location = self.grid.locate(measurement.values)
        judged = measurement.sound & self.recipe.jets.accepts(jets.pt, jets.eta)
        return Decisions(measurement, location, judged, judged & self.table.ravel()[location.cell])

    def score(self, jets: ak.Array) -> ak.Array:
        """Judge jets.

        Args:
            jets: ``[jet]`` or ``[event][jet]`` records with pt, eta, phi,
                ``constituents`` (pt, eta, phi, hadFraction) and ``tracks`` (pt, eta, phi).

        Returns:
            Records in the same lists, with ``anomalous``, ``judged``, ``segment``, the
            variables and the responses. A jet that fails the finder's cuts, or whose
            input is faulty, is not judged, has no segment and is never anomalous.
        """
        return columnar.per_jet(self._score_columns, ak.Array(jets), depth=1)

    def _score_columns(self, jets: ak.Array) -> dict[str, Any]:
        measurement, location, judged, anomalous = self.decide(columnar.to_jets(jets))
        segments = ak.Array(self.recipe.segment_names)[location.segment]
        responses = {
            name: np.where(measurement.sound, response, np.nan)
            for name, response in location.responses.items()
        }
        verdict = {"anomalous": anomalous, "judged": judged, "segment": ak.mask(segments, judged)}
        return verdict | measurement.values | responses

    def _answered_probes(self) -> list[Probe]:
        probes = self.contents.probes
        measurement, location, _, _ = self.decide(probe_jets(probes))
        answered = []
        for index, probe in enumerate(probes):
            answers = {
                "variables": {k: float(v[index]) for k, v in measurement.values.items()},
                "responses": {k: float(v[index]) for k, v in location.responses.items()},
                "segment": self.recipe.segment_names[location.segment[index]],
                "anomalous": bool(self.table.flat[location.cell[index]]),
            }
            answered.append(probe.model_copy(update=answers))
        return answered

    def _answers_hold(self) -> bool:
        probes = self.contents.probes
        try:
            now = measure(probe_jets(probes), self.recipe.jets, self.recipe.variables).values
            stored = {k: np.array([p.variables[k] for p in probes]) for k in probes[0].variables}
            # From the stored variables, lest a last digit carry a jet across a BDT's cut.
            location = self.grid.locate(stored)
            pairs = [(now[name], values) for name, values in stored.items()] + [
                (values, np.array([probe.responses[name] for probe in probes]))
                for name, values in location.responses.items()
            ]
        except (KeyError, ValueError):
            return False
        segments = [self.recipe.segment_names[index] for index in location.segment]
        return (
            all(np.allclose(a, b, **_PROBE_TOLERANCE) for a, b in pairs)  # type: ignore[arg-type]
            and segments == [probe.segment for probe in probes]
            and self.table.ravel()[location.cell].tolist() == [p.anomalous for p in probes]
        )

    def __repr__(self) -> str:
        return f"<Finder {self.recipe.name!r} {self.digest[:12]}>"
