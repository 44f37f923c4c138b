"""Nodes of correctionlib's schema, from which a method builds its exported table."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

Node = dict[str, Any]

#: An edge beyond every value, since JSON has no infinity.
FAR = 1e300


def binning(edges: Mapping[str, Iterable[float]], content: list[Any]) -> Node:
    """Look up ``content``, in C order, by the bins of some inputs."""
    return {
        "nodetype": "multibinning",
        "inputs": list(edges),
        "edges": [[float(edge) for edge in each] for each in edges.values()],
        "content": content,
        "flow": "clamp",
    }


def formula(expression: str, inputs: Sequence[str]) -> Node:
    """Evaluate a TFormula ``expression`` in which ``x[i]`` is the i-th of the ``inputs``."""
    return {
        "nodetype": "formula",
        "expression": expression,
        "parser": "TFormula",
        "variables": list(inputs),
    }


def transform(name: str, rule: Node, content: Node) -> Node:
    """Evaluate ``content`` with the input ``name`` overwritten by the value of ``rule``."""
    return {"nodetype": "transform", "input": name, "rule": rule, "content": content}
