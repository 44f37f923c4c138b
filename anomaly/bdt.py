"""A BDT: fitted by xgboost, frozen as plain arrays, and evaluated by a kernel."""

import json
from collections.abc import Mapping
from typing import Annotated, Any, Self

import numpy as np
from pydantic import BeforeValidator, PlainSerializer, model_validator

from .arrays import Floats
from .kernels.forest import MIN_DEPTH, Trees, margins
from .recipe import Boosting
from .schema import Model
from .segments import VariableName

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

    variables: list[VariableName]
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
            leaves >= 2**MIN_DEPTH
            and leaves.bit_count() == 1
            and self.features.shape == self.cuts.shape == (trees, leaves - 1)
            and self.features.max() < len(self.variables)
            and self.low < self.high
        ):
            raise ValueError("the arrays do not describe complete trees.")
        return self

    @classmethod
    def from_xgboost(cls, booster: Any, variables: list[str], depth: int) -> Self:
        """Freeze a booster's trees. Its base score is left out."""
        fitted = json.loads(booster.save_raw("json"))["learner"]["gradient_booster"]["model"]
        heaps = [_complete(tree, max(depth, MIN_DEPTH)) for tree in fitted["trees"]]
        features, cuts, leaves = map(np.array, zip(*heaps, strict=True))
        return cls(variables=variables, features=features, cuts=cuts, leaves=leaves)

    def margin(self, values: Mapping[str, Floats]) -> Floats:
        """Return the sum of the trees."""
        trees = Trees(self.features, self.cuts, self.leaves)
        return margins(trees, [values[name] for name in self.variables]).astype(np.float64)

    def response(self, values: Mapping[str, Floats]) -> Floats:
        """Return the margin, scaled so that the training jets span 0 to 1."""
        return np.clip((self.margin(values) - self.low) / (self.high - self.low), 0, 1)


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


def fit_bdt(values: dict[str, Floats], is_signal: Any, weights: Floats, boosting: Boosting) -> BDT:
    """Fit a BDT with the two classes weighted equally, by the weights' absolute values."""
    import xgboost

    weights = np.abs(weights)
    for side in (is_signal, ~is_signal):
        weights[side] *= len(weights) / 2 / weights[side].sum()
    # One thread, since the order of xgboost's sums, and so the trees, depends on their number.
    data = xgboost.DMatrix(
        np.column_stack([*values.values()]), is_signal, weight=weights, nthread=1
    )
    settings = {
        "objective": "binary:logistic",
        "base_score": 0.5,
        "max_depth": boosting.depth,
        "learning_rate": boosting.learning_rate,
        "min_child_weight": boosting.min_node_share * len(weights),
        "nthread": 1,
    }
    booster = xgboost.train(settings, data, boosting.trees)
    bdt = BDT.from_xgboost(booster, list(values), boosting.depth)
    margin = bdt.margin(values)
    low, high = float(margin.min()), float(margin.max())
    return bdt.model_copy(update={"low": low, "high": high if high > low else low + 1})
