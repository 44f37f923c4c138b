"""The frozen finder: it decides which jets are anomalous."""

from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple, Self

import awkward as ak
import numpy as np

from ..controls.counts import Control, tightest_rate
from ..core.atomic import replacing
from ..core.errors import InputError
from ..core.render import render
from ..core.typing import Columns, Floats, Indices, Mask
from ..jets import awkward as columnar
from ..jets.arrays import Jets
from ..methods.base import Location
from ..recipes.model import Recipe
from ..recipes.targets import Promise, promises_of
from ..variables import Measurement, measure
from . import file as finder_file
from .file import Contents, Fit, PackedArray, pack, ready_finder, unpack
from .self_test import Probe, blank_probes, probe_jets
from .summary import cell_histogram, finder_tables, summarise
from .working_point import WorkingPoint

if TYPE_CHECKING:
    import hist

# Processors round the last digits differently; a changed definition moves far more.
_PROBE_TOLERANCE = {"rtol": 1e-5, "atol": 1e-9}
# The smallest number that half precision keeps.
_LEAST_P_VALUE = 6e-8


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
        table: True in the cells where jets are anomalous.
    """

    def __init__(self, contents: Contents) -> None:
        self.contents = contents
        self.recipe = contents.recipe
        self.controls = contents.controls
        self.grid = self.recipe.method.grid(self.recipe, contents.fit.bdts)
        self.table: Mask = unpack(contents.table, "?", self.grid.shape)
        ranks = len(self.recipe.classes), self.grid.rank_count
        self._p_values = unpack(contents.p_values, "<f2", ranks)
        self._variable_names = dict.fromkeys(self.recipe.variable_names)

    @classmethod
    def freeze(
        cls,
        recipe: Recipe,
        fit: Fit,
        controls: dict[str, Control],
    ) -> Self:
        """Set the vetoes on the ``controls``, and assemble a finder."""
        grid = recipe.method.grid(recipe, fit.bdts)
        table = grid.table(controls, recipe.total_rates)
        p_values = np.array([grid.p_values(control) for control in controls.values()])
        draft = Contents(
            recipe=recipe,
            fit=fit,
            controls={name: summarise(grid, each, table) for name, each in controls.items()},
            calibration={
                name: {
                    key: PackedArray.of(np.asarray(sums)) for key, sums in each.to_sums().items()
                }
                for name, each in controls.items()
            },
            table=pack(table, "?"),
            p_values=pack(np.maximum(p_values, _LEAST_P_VALUE), "<f2"),
            probes=blank_probes(),
        )
        return cls._with_answers(draft)

    @classmethod
    def _with_answers(cls, draft: Contents) -> Self:
        return cls(draft.model_copy(update={"probes": cls(draft)._answered_probes()}))

    @classmethod
    def load(cls, path: str | Path) -> Self:
        """Read a finder, and check that it answers its probe jets as it did when saved.

        ``"paper"`` and ``"extended"`` name the ready finders, unless a file is called so.
        """
        contents, stored = finder_file.read(ready_finder(path) or Path(path))
        try:
            finder = cls(contents)
        except (KeyError, ValueError) as error:
            raise InputError(f"{path}: damaged: {error} {finder_file.DAMAGE_REMEDY}") from None
        finder._stored = stored
        if not finder._answers_hold():
            raise InputError(
                f"{path}: its probe jets no longer get the stored answers, so its rates would not "
                "hold. Use the release of anomaly-finder that trained it, or train it again."
            )
        return finder

    def save(self, path: str | Path) -> None:
        """Write the finder as one JSON file, atomically."""
        with replacing(Path(path).expanduser()) as scratch:
            scratch.write_text(self._stored.text, encoding="utf-8")

    @cached_property
    def _stored(self) -> finder_file.Stored:
        return finder_file.stored(self.contents)

    @property
    def digest(self) -> str:
        """The SHA-256 of the contents, which names this finder in results."""
        return self._stored.digest

    @property
    def promises(self) -> list[Promise]:
        """The rates that the vetoes were set for."""
        return promises_of(self.recipe)

    @property
    def scope(self) -> str:
        """The jets for which the promises were made, in words."""
        jets = "leading jets" if self.recipe.training.jets == "leading" else "all selected jets"
        return self.recipe.method.scope(jets)

    @property
    def kinds(self) -> dict[str, str]:
        """The kinds into which the finder sorts jets, each with its meaning in plain words."""
        return self.grid.kinds

    @cached_property
    def _calibration(self) -> dict[str, Control]:
        kept = self.contents.calibration
        return {
            name: Control.from_sums({key: each.array() for key, each in kept[name].items()})
            for name in self.recipe.classes
            if name in kept
        }

    @property
    def tightest_rates(self) -> dict[str, float]:
        """By class, the tightest rate that :meth:`with_rates` can set; none in format 1."""
        confidence = self.recipe.method.table.confidence
        return {
            name: tightest_rate(self.controls[name].effective_held_out, confidence)
            for name in self.contents.calibration
        }

    def working_point(self, **rates: float) -> WorkingPoint:
        """Return the thresholds for other ``rates``, to decide jets that are already located."""
        recipe = self.recipe.changed({"rates": rates}, "rates")
        if not (tightest := self.tightest_rates):
            raise InputError(
                "This finder is of format 1, which keeps no calibration sample. Run `anomaly "
                "calibrate` on it once; the finder that this writes can be given any rate."
            )
        for name, rate in recipe.rates.items():
            if rate < tightest[name]:
                raise InputError(
                    f"The finder's {name} sample cannot show a rate of {rate:g}; the tightest is "
                    f"{tightest[name]:g}. Raise the rate, or calibrate on more {name} jets."
                )
        table = self.grid.table(self._calibration, recipe.total_rates)
        return WorkingPoint(recipe.total_rates, table)

    def with_rates(self, **rates: float) -> Self:
        """Return this finder with other mistag rates, as in ``with_rates(qcd=1e-3)``.

        Classes that are not named keep their rates. No control sample is read.
        """
        table = self.working_point(**rates).table
        controls = {
            name: summarise(self.grid, control, table)
            for name, control in self._calibration.items()
        }
        recipe = self.recipe.changed({"rates": rates})
        changes = {"recipe": recipe, "controls": controls, "table": pack(table, "?")}
        return self._with_answers(self.contents.model_copy(update=changes))

    def occupancy(self, name: str) -> "hist.Hist | None":
        """Return a class's ranking half by ``segment`` and ``cell``; None without BDT pairs."""
        packed = self.controls[name].occupancy if name in self.controls else None
        if packed is None:
            return None
        return cell_histogram(unpack(packed, "<f4", self.grid.shape), self.recipe.segment_names)

    def measure(self, jets: Jets) -> Measurement:
        """Compute the variables that this finder uses."""
        return measure(jets, self.recipe.jets, self.recipe.variables, self._variable_names)

    def decide(self, jets: Jets) -> Decisions:
        """Judge jets given as flat arrays."""
        measurement = self.measure(jets)
        location = self.grid.locate(measurement.values)
        judged = measurement.sound & self.recipe.jets.accepts(jets.pt, jets.eta)
        return Decisions(measurement, location, judged, judged & self.table.ravel()[location.cell])

    def oddness(self, location: Location) -> Floats:
        """Return a score from 0 to 1 that grows as jets become less standard, and does not tie."""
        return self.grid.oddness(location, self.table, self._p_values)

    def findings(self, decisions: Decisions, which: Indices) -> Columns:
        """Return some jets' ``extrapolated``, ``kind``, variables, responses and p-values."""
        measurement, location, _, _ = decisions
        values = {name: column[which] for name, column in measurement.values.items()}
        ranges = [self.controls[name].ranges for name in self.recipe.classes]
        found = {name: response[which] for name, response in location.responses.items()}
        found["oddness"] = self.oddness(location)[which]
        for name, p_values in zip(self.recipe.classes, self._p_values, strict=True):
            found[f"p_{name}"] = p_values[location.ranks[name][which]].astype(np.float64)
        for column in found.values():
            column[~measurement.sound[which]] = np.nan
        extrapolated = self.grid.extrapolated(values, location.cell[which], ranges)
        return {"extrapolated": extrapolated, "kind": location.kind[which], **values, **found}

    def score(self, jets: ak.Array) -> ak.Array:
        """Judge jets.

        Args:
            jets: ``[jet]`` or ``[event][jet]`` records with pt, eta, phi,
                ``constituents`` (pt, eta, phi, hadFraction) and ``tracks`` (pt, eta, phi).
                The extended recipe also uses ``rho``, and tracks' charge, dxy and dxyErr.

        Returns:
            Records in the same lists, with ``anomalous``, ``judged``, ``segment``,
            ``extrapolated``, ``kind``, ``oddness``, the variables, the responses and, as
            ``p_CLASS``, the p-value under each standard class. A jet that fails the finder's
            cuts, or whose input is faulty, is not judged, has no segment or kind, and is
            never anomalous.
        """
        return columnar.per_jet(self._score_columns, ak.Array(jets), depth=1)

    def _score_columns(self, jets: ak.Array) -> dict[str, Any]:
        decisions = self.decide(columnar.to_jets(jets))
        _, location, judged, anomalous = decisions
        segments = ak.Array(self.recipe.segment_names)[location.segment]
        verdict = {"anomalous": anomalous, "judged": judged, "segment": ak.mask(segments, judged)}
        kinds = ak.mask(ak.Array(list(self.kinds))[location.kind], judged)
        return verdict | self.findings(decisions, np.arange(len(judged))) | {"kind": kinds}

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
            now = self.measure(probe_jets(probes)).values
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

    def _repr_html_(self) -> str:
        return render("tables", tables=finder_tables(self.contents))

    def __repr__(self) -> str:
        return f"<Finder {self.recipe.name!r} {self.digest[:12]}>"
