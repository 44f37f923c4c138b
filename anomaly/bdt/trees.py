"""A BDT: fitted by xgboost, frozen as plain arrays, and evaluated by a kernel."""

import json
from typing import Annotated, Any, Self

import numpy as np
from pydantic import AfterValidator, BeforeValidator, Field, PlainSerializer, model_validator

from ..core.schema import Model
from ..kernels.forest import MAX_DEPTH, MIN_DEPTH
from ..variables import known_variable

VariableName = Annotated[str, AfterValidator(known_variable)]
_Features = Annotated[
    np.ndarray,
    BeforeValidator(lambda rows: np.array(rows, np.int64).clip(0, 255).astype(np.uint8)),
    PlainSerializer(np.ndarray.tolist),
]
_Singles = Annotated[
    np.ndarray,
    BeforeValidator(lambda rows: np.array(rows, np.float32)),
    # Through text, for the fewest digits that give the same single-precision number.
    PlainSerializer(lambda array: array.astype(str).astype(float).tolist()),
]


class BDT(Model):
    """Complete trees, as :mod:`anomaly.kernels.forest` takes them, and their margin's range."""

    variables: list[VariableName] = Field(max_length=255)
    features: _Features
    cuts: _Singles
    leaves: _Singles
    low: float = 0.0
    high: float = 1.0

    @model_validator(mode="after")
    def _check_shapes(self) -> Self:
        # The kernel checks no index.
        trees, leaves = self.leaves.shape
        if not (
            2**MIN_DEPTH <= leaves <= 2**MAX_DEPTH
            and leaves.bit_count() == 1
            and self.features.shape == self.cuts.shape == (trees, leaves - 1)
            and self.features.max() < len(self.variables)
            and self.low < self.high
        ):
            raise ValueError("the arrays do not describe complete trees.")
        return self

    @classmethod
    def from_xgboost(cls, booster: Any, variables: list[str], depth: int) -> list[Self]:
        """Freeze a booster's trees, as one BDT for each of its outputs, less the base score."""
        fitted = json.loads(booster.save_raw("json"))["learner"]["gradient_booster"]["model"]
        heaps = [_complete(tree, max(depth, MIN_DEPTH)) for tree in fitted["trees"]]
        features, cuts, leaves = map(np.array, zip(*heaps, strict=True))
        outputs = np.array(fitted["tree_info"])
        return [
            cls(variables=variables, features=features[own], cuts=cuts[own], leaves=leaves[own])
            for own in (outputs == output for output in np.unique(outputs))
        ]


def _complete(tree: dict[str, Any], depth: int) -> tuple[list[int], list[float], list[float]]:
    """Lay a tree out as a heap. An early leaf is repeated on both sides of dummy nodes."""
    left, right, number = tree["left_children"], tree["right_children"], tree["split_conditions"]
    heap = [0]
    for position in range(2**depth - 1):
        node = heap[position]
        heap += [node, node] if left[node] < 0 else [left[node], right[node]]
    nodes, leaves = heap[: 2**depth - 1], heap[2**depth - 1 :]
    return (
        [tree["split_indices"][node] for node in nodes],
        [number[node] if left[node] >= 0 else 0.0 for node in nodes],
        [number[leaf] for leaf in leaves],
    )
