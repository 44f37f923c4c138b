"""Control samples as histograms over the table, which add up and never grow."""

import math
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from .arrays import Columns, Floats, Indices, Mask
from .sample import is_held_out
from .statistics import Moments, Sums

#: What a control sample records of its conditions, for comparison with later input.
CONDITIONS = ("rho", "n_constituents")


@dataclass(frozen=True)
class Tally:
    """One half of a control sample: its jets, and their weights in each cell."""

    jets: int
    weight: Floats
    square: Floats

    @classmethod
    def count(cls, cells: Indices, weights: Floats, shape: tuple[int, ...]) -> Self:
        """Histogram jets by their flat cell index."""
        sums = (np.bincount(cells, each, math.prod(shape)) for each in (weights, weights**2))
        return cls(len(cells), *(each.astype(np.float64).reshape(shape) for each in sums))

    def __add__(self, other: Self) -> Self:
        return type(self)(
            self.jets + other.jets, self.weight + other.weight, self.square + other.square
        )

    def scaled(self, factor: float) -> Self:
        """Multiply every weight."""
        return replace(self, weight=self.weight * factor, square=self.square * factor**2)

    def sums(self, cells: Mask | bool = True) -> Sums:
        """Sum over some cells, or all."""
        return Sums(self.weight.sum(where=cells), self.square.sum(where=cells))


@dataclass(frozen=True)
class Control:
    """The two halves of one class's control sample."""

    ranking: Tally
    held_out: Tally
    conditions: dict[str, Moments]

    @classmethod
    def count(cls, cells: Indices, columns: Columns, shape: tuple[int, ...]) -> Self:
        """Histogram jets that have a ``lot``, a ``weight`` and the :data:`CONDITIONS`."""
        held_out, weights = is_held_out(columns["lot"]), columns["weight"]
        return cls(
            ranking=Tally.count(cells[~held_out], weights[~held_out], shape),
            held_out=Tally.count(cells[held_out], weights[held_out], shape),
            conditions={name: Moments.of(columns[name]) for name in CONDITIONS},
        )

    @property
    def jets(self) -> int:
        """The number of jets in both halves."""
        return self.ranking.jets + self.held_out.jets

    def __add__(self, other: Self) -> Self:
        conditions = {name: own + other.conditions[name] for name, own in self.conditions.items()}
        return type(self)(self.ranking + other.ranking, self.held_out + other.held_out, conditions)

    def scaled(self, factor: float) -> Self:
        """Multiply every weight."""
        return replace(
            self, ranking=self.ranking.scaled(factor), held_out=self.held_out.scaled(factor)
        )
