"""Control samples as histograms over the table, which add up and never grow."""

import math
from collections.abc import Mapping
from dataclasses import astuple, dataclass, replace
from decimal import ROUND_UP, Context
from typing import Any, Self

import numpy as np

from ..core.errors import InputError
from ..core.statistics import Moments, Sums, count_to_show, effective_count
from ..core.typing import Columns, Floats, Indices, Mask
from .split import is_held_out

#: What a control sample records of its conditions, for comparison with later input.
CONDITIONS = ("rho", "n_constituents")


@dataclass(frozen=True)
class Tally:
    """Some control jets: their number, and their weights in each cell."""

    jets: int
    weight: Floats
    square: Floats

    @classmethod
    def count(cls, cells: Indices, weights: Floats, shape: tuple[int, ...]) -> Self:
        """Histogram jets by their flat cell index."""
        sums = (np.bincount(cells, each, math.prod(shape)) for each in (weights, weights**2))
        return cls(len(cells), *(each.astype(np.float64).reshape(shape) for each in sums))

    def sums(self, cells: Mask | bool = True) -> Sums:
        """Sum over some cells, or all."""
        return Sums(self.weight.sum(where=cells), self.square.sum(where=cells))


def tail_shares(tally: Tally, rarest_first: Indices) -> Floats:
    """Return each cell's p-value: the share in it and in rarer ones, counting one jet more."""
    whole = tally.sums()
    unit, shares = whole.square / whole.weight, np.empty(tally.weight.size)
    running = np.maximum.accumulate(np.cumsum(tally.weight.ravel()[rarest_first]).clip(0))
    shares[rarest_first] = np.minimum((running + unit) / (whole.weight + unit), 1)
    return shares


@dataclass(frozen=True)
class Control:
    """One class's control sample. Its tallies include the halves ``ranking`` and ``held_out``."""

    tallies: dict[str, Tally]
    conditions: dict[str, Moments]

    @classmethod
    def count(cls, cells: Indices, columns: Columns, shape: tuple[int, ...]) -> Self:
        """Histogram jets that have a ``lot``, a ``weight`` and the :data:`CONDITIONS`."""
        held_out, weights = is_held_out(columns["lot"]), columns["weight"]
        halves = {"ranking": ~held_out, "held_out": held_out}
        return cls(
            {name: Tally.count(cells[half], weights[half], shape) for name, half in halves.items()},
            {name: Moments.of(columns[name]) for name in CONDITIONS},
        )

    @property
    def ranking(self) -> Tally:
        """The half that fits the BDTs and ranks the cells."""
        return self.tallies["ranking"]

    @property
    def held_out(self) -> Tally:
        """The half that sets the thresholds."""
        return self.tallies["held_out"]

    @property
    def jets(self) -> int:
        """The number of jets in both halves."""
        return self.ranking.jets + self.held_out.jets

    def scaled(self, factor: float) -> Self:
        """Multiply every weight."""
        tallies = {
            name: Tally(each.jets, each.weight * factor, each.square * factor**2)
            for name, each in self.tallies.items()
        }
        return replace(self, tallies=tallies)

    def to_sums(self) -> dict[str, Any]:
        """Return plain arrays. Those of two parts of a sample add up to the whole's."""
        sums = {
            f"{name}:{k}": v for name, each in self.tallies.items() for k, v in vars(each).items()
        }
        return sums | {name: np.array(astuple(each)) for name, each in self.conditions.items()}

    @classmethod
    def from_sums(cls, sums: Mapping[str, Any]) -> Self:
        """Read what :meth:`to_sums` gave; other keys are passed over."""
        names = [key.removesuffix(":jets") for key in sums if key.endswith(":jets")]
        return cls(
            {
                n: Tally(int(sums[f"{n}:jets"]), sums[f"{n}:weight"], sums[f"{n}:square"])
                for n in names
            },
            {name: Moments.from_array(sums[name]) for name in CONDITIONS},
        )


def tightest_rate(effective: float, confidence: float) -> float:
    """Return the least rate that so many calibration jets can show, rounded up to two digits."""
    rate = -math.expm1(math.log1p(-confidence) / max(math.floor(effective), 1))
    return float(Context(prec=2, rounding=ROUND_UP).create_decimal_from_float(rate))


def check_size(
    name: str, rate: float, confidence: float, jets: int, held_out: Sums, *, capped: bool = False
) -> None:
    """Refuse a sample of ``jets`` jets that cannot show the class's smallest target ``rate``."""
    needed = count_to_show(rate, confidence)
    effective = float(effective_count(held_out))
    if effective < needed:
        # Half is held out, give or take three standard deviations.
        unweighted = 2 * needed + 3 * math.sqrt(2 * needed)
        dilution = max(jets / 2 / effective, 1) if effective > 0 else 1
        remedy = "Raise training.max_jets" if capped else "Add events"
        raise InputError(
            f"The {name} control sample is too small for a rate of {rate:g}: it has {jets:,} "
            f"jets and needs about {math.ceil(unweighted * dilution):,} (an effective count of "
            f"{needed:,} in its held-out half, not {effective:,.0f}). {remedy} or raise the rate."
        )
