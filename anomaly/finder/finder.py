"""The frozen finder: it decides which jets are anomalous."""

from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple, Self

import awkward as ak
import numpy as np

from ..controls.counts import tightest_rate
from ..core.atomic import replacing
from ..core.errors import InputError
from ..core.render import render
from ..core.typing import Columns, Floats, Indices, Mask
from ..jets import awkward as columnar
from ..jets.arrays import JetDefinition, Jets
from ..methods.base import Location
from ..recipes.targets import Promise, promises_of
from ..variables import Measurement, measure
from . import file as finder_file
from .file import Contents, pack, ready_finder, unpack
from .guard import Conditions
from .self_test import SelfTest
from .summary import cell_histogram, finder_tables, measured_on
from .working_point import WorkingPoint

if TYPE_CHECKING:
    import hist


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
        table: The method's vetoes or thresholds.
    """

    def __init__(self, contents: Contents) -> None:
        self.contents = contents
        self.recipe = contents.recipe
        self.controls = contents.controls
        self.grid = self.recipe.method.grid(self.recipe, contents.fit.bdts)
        self.table = unpack(contents.table, self.grid.table_type, self.grid.shape)
        ranks = len(self.recipe.classes), self.grid.rank_count
        self._p_values = unpack(contents.p_values, "<f2", ranks)
        self._variable_names = dict.fromkeys(self.recipe.variable_names)

    @classmethod
    def freeze(cls, draft: Contents) -> Self:
        """Assemble a finder, and record its answers for the probe jets."""
        return cls(draft.model_copy(update={"probes": cls(draft)._self_test.answered()}))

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
        if not finder._self_test.holds():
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

    @cached_property
    def conditions(self) -> Conditions:
        """What the finder needs of its input, and what its control samples were like."""
        return Conditions.of(self.recipe, self.controls.values())

    @property
    def kinds(self) -> dict[str, str]:
        """The kinds into which the finder sorts jets, each with its meaning in plain words."""
        return self.grid.kinds

    @cached_property
    def _kept(self) -> dict[str, Columns]:
        return {
            name: {key: packed.array() for key, packed in arrays.items()}
            for name, arrays in self.contents.calibration.items()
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
        table = self.grid.table(self._kept, recipe.total_rates)
        return WorkingPoint(recipe.total_rates, table, self.grid.passes)

    def with_rates(self, **rates: float) -> Self:
        """Return this finder with other mistag rates, as in ``with_rates(qcd=1e-3)``.

        Classes that are not named keep their rates. No control sample is read.
        """
        table = self.working_point(**rates).table
        recipe = self.recipe.changed({"rates": rates})
        controls = measured_on(self.grid, self._kept, table, recipe.total_rates, self.controls)
        changes = {
            "recipe": recipe,
            "controls": controls,
            "table": pack(table, self.grid.table_type),
        }
        return self.freeze(self.contents.model_copy(update=changes))

    def occupancy(self, name: str) -> "hist.Hist | None":
        """Return a class's training half by ``segment`` and ``cell``; None without BDT pairs."""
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
        location = self.grid.locate(measurement.values, self.table)
        judged = measurement.sound & self.recipe.jets.accepts(jets.pt, jets.eta)
        anomalous = judged & self.grid.passes(self.table, location.coordinates)
        return Decisions(measurement, location, judged, anomalous)

    def oddness(self, location: Location) -> Floats:
        """Return a score from 0 to 1 that grows as jets become less standard, and does not tie."""
        return self.grid.oddness(location, self.table, self._p_values)

    def p_values(self, location: Location) -> dict[str, Floats]:
        """Return, by class, the fraction of its jets that are at least as unusual for it."""
        by_class = zip(self.recipe.classes, self._p_values, self.grid.ranks(location), strict=True)
        return {name: p_values[ranks].astype(np.float64) for name, p_values, ranks in by_class}

    def findings(self, decisions: Decisions, which: Indices) -> Columns:
        """Return some jets' ``extrapolated``, ``kind``, variables, responses and p-values."""
        measurement, location = decisions.measurement, decisions.location.select(which)
        values = {name: column[which] for name, column in measurement.values.items()}
        found = location.responses | {"oddness": self.oddness(location)}
        found |= {f"p_{name}": each for name, each in self.p_values(location).items()}
        faulty = ~measurement.sound[which]
        for column in found.values():
            column[faulty] = np.nan
        extrapolated = self._extrapolated(values, location)
        return {"extrapolated": extrapolated, "kind": location.kind, **values, **found}

    def _extrapolated(self, values: Columns, location: Location) -> Mask:
        """Mark the jets outside the calibrated ranges of the class that they are most like."""
        ranges = [self.controls[name].ranges for name in self.recipe.classes]
        nearest = self.grid.nearest_class(location)
        outside = np.zeros(len(nearest), bool)
        for name in ranges[0]:
            low, high = np.array([each[name] for each in ranges]).T
            outside |= (values[name] < low[nearest]) | (values[name] > high[nearest])
        return outside

    def score(self, jets: ak.Array, *, extrapolate: bool = False) -> ak.Array:
        """Judge jets.

        Args:
            jets: ``[jet]`` or ``[event][jet]`` records with pt, eta, phi,
                ``constituents`` (pt, eta, phi, hadFraction) and ``tracks`` (pt, eta, phi).
                The extended recipe also uses ``rho``, and tracks' charge, dxy and dxyErr.
            extrapolate: Judge jets of another kind, detector or pile-up than the finder's,
                which are otherwise refused. No rate then holds.

        Returns:
            Records in the same lists, with ``anomalous``, ``judged``, ``segment``,
            ``extrapolated``, ``kind``, ``oddness``, the variables, the responses and, as
            ``p_CLASS``, the p-value under each standard class. A jet that fails the finder's
            cuts, or whose input is faulty, is not judged, has no segment or kind, and is
            never anomalous.
        """
        jets = ak.Array(jets)
        columns = partial(self._score_columns, columnar.origin_of(jets), extrapolate)
        return columnar.per_jet(columns, jets, depth=1)

    def _score_columns(
        self, origin: JetDefinition | None, extrapolate: bool, records: ak.Array
    ) -> dict[str, Any]:
        jets = self.conditions.admitted(columnar.to_jets(records), origin, extrapolate=extrapolate)
        _, location, judged, anomalous = decisions = self.decide(jets)
        segments = columnar.named(self.recipe.segment_names, location.segment, judged)
        verdict = {"anomalous": anomalous, "judged": judged, "segment": segments}
        kinds = columnar.named(self.kinds, location.kind, judged)
        return verdict | self.findings(decisions, np.arange(len(judged))) | {"kind": kinds}

    @property
    def _self_test(self) -> SelfTest:
        return SelfTest(self.contents.probes, self.measure, self.grid, self.table)

    def __getstate__(self) -> dict[str, Any]:
        # Every worker is sent a copy, and none needs the unpacked calibration sample.
        return {name: value for name, value in vars(self).items() if name != "_kept"}

    def _repr_html_(self) -> str:
        return render("tables", tables=finder_tables(self.contents))

    def __repr__(self) -> str:
        return f"<Finder {self.recipe.name!r} {self.digest[:12]}>"
