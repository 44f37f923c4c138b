"""Fitting BDTs with xgboost, and writing them in its format."""

import itertools
from collections.abc import Sequence
from typing import Any

import numpy as np
from pydantic import Field

from ..core.schema import Model
from ..core.typing import Columns
from .trees import BDT

_NO_PARENT = 2**31 - 1


class Boosting(Model):
    """The settings that all BDTs share."""

    trees: int = Field(ge=1, le=10_000)
    depth: int = Field(ge=1, le=8)
    learning_rate: float = Field(gt=0, le=1)
    min_node_share: float = Field(ge=0, lt=1)
    column_share: float = Field(gt=0, le=1)


def boost(
    classes: Sequence[Columns],
    totals: Sequence[float],
    variables: list[str],
    boosting: Boosting,
    *,
    threads: int,
    softmax: bool = False,
) -> list[BDT]:
    """Fit one BDT for the second of two classes, or with ``softmax`` one for each class.

    The absolute weights of each class are scaled to its share of the ``totals``. The
    trees depend on the number of ``threads``, which so must not follow the machine.
    """
    import xgboost

    sizes = [len(each["weight"]) for each in classes]
    weights = np.concatenate(
        [
            np.abs(c["weight"]) * t / np.abs(c["weight"]).sum()
            for c, t in zip(classes, totals, strict=True)
        ]
    )
    inputs = np.empty((len(weights), len(variables)), np.float32)
    for column, name in zip(inputs.T, variables, strict=True):
        column[:] = np.concatenate([each[name] for each in classes])
    shared = {"nthread": threads, "max_bin": 64 if softmax else 256}
    labels = np.repeat(np.arange(len(classes)), sizes)
    data = xgboost.QuantileDMatrix(inputs, labels, weight=weights / weights.mean(), **shared)
    objective = {"objective": "multi:softprob", "num_class": len(classes)}
    settings = {
        **shared,
        **(objective if softmax else {"objective": "binary:logistic"}),
        "base_score": 0.5,
        "max_depth": boosting.depth,
        "learning_rate": boosting.learning_rate,
        "min_child_weight": boosting.min_node_share * len(weights),
        "colsample_bytree": boosting.column_share,
    }
    return BDT.from_xgboost(
        xgboost.train(settings, data, boosting.trees), variables, boosting.depth
    )


def xgboost_model(bdt: BDT) -> dict[str, Any]:
    """Write a regression model with no base score, so that its prediction is the margin."""
    trees, nodes = bdt.cuts.shape
    size, features = 2 * nodes + 1, str(len(bdt.variables))
    shared = {
        "left_children": [*range(1, size, 2), *[-1] * (nodes + 1)],
        "right_children": [*range(2, size, 2), *[-1] * (nodes + 1)],
        "parents": [_NO_PARENT, *((node - 1) // 2 for node in range(1, size))],
        "tree_param": {
            "num_deleted": "0",
            "num_feature": features,
            "num_nodes": str(size),
            "size_leaf_vector": "1",
        },
        **dict.fromkeys(["default_left", "split_type"], [0] * size),
        **dict.fromkeys(["base_weights", "loss_changes", "sum_hessian"], [0.0] * size),
        **{f"categories{end}": [] for end in ("", "_nodes", "_segments", "_sizes")},
    }
    own = zip(itertools.count(), bdt.features.tolist(), np.hstack([bdt.cuts, bdt.leaves]).tolist())
    model = {
        "gbtree_model_param": {"num_parallel_tree": "1", "num_trees": str(trees)},
        "iteration_indptr": list(range(trees + 1)),
        "tree_info": [0] * trees,
        "trees": [
            shared
            | {
                "id": index,
                "split_indices": indices + [0] * (nodes + 1),
                "split_conditions": numbers,
            }
            for index, indices, numbers in own
        ],
    }
    learner = {
        "attributes": {},
        "feature_names": [],
        "feature_types": [],
        "gradient_booster": {"name": "gbtree", "model": model},
        "learner_model_param": {
            "base_score": "0",
            "num_class": "0",
            "num_feature": features,
            "num_target": "1",
        },
        "objective": {"name": "reg:squarederror", "reg_loss_param": {"scale_pos_weight": "1"}},
    }
    return {"learner": learner, "version": [2, 0, 0]}
