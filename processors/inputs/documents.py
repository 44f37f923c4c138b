"""JSON and YAML as users write them: no key is lost, and none is taken for a number."""

import json
from typing import Any

import yaml

from anomaly.core.errors import InputError
from anomaly.core.schema import read_text

from .addresses import public
from .places import Place, local_copy

_MAX_BYTES = 500_000_000
# With every alias written out. A million files take about three million.
_MAX_YAML_NODES = 10_000_000
_MERGE_TAG, _TEXT_TAG = "tag:yaml.org,2002:merge", "tag:yaml.org,2002:str"


def read_fileset(path: Place) -> Any:
    """Parse a fileset's file."""
    with local_copy(path) as local:
        text = read_text(local, _MAX_BYTES)
    try:
        if path.suffix.lower() == ".json":
            return json.loads(text, object_pairs_hook=_without_repeats)
        return yaml.load(text, _Loader)
    except RecursionError:
        raise InputError(f"{path}: not a valid fileset: it is nested too deeply.") from None
    except (ValueError, yaml.YAMLError) as error:
        # A YAML error quotes the line, which may hold part of a token.
        mark = getattr(error, "problem_mark", None)
        cause = f"{error.problem}, in line {mark.line + 1}" if mark else error  # type: ignore[union-attr]
        raise InputError(f"{path}: not a valid fileset: {cause}. Correct that place.") from None


def _without_repeats(pairs: list[tuple[Any, Any]]) -> dict[Any, Any]:
    """Build a mapping. Parsers keep the last of a repeated key, which would lose a dataset."""
    mapping: dict[Any, Any] = {}
    for key, value in pairs:
        if key in mapping and mapping[key] != value:
            raise ValueError(f"the key {public(key)!r} appears twice")
        mapping[key] = value
    return mapping


class _Loader(yaml.SafeLoader):
    def construct_document(self, node: yaml.Node) -> Any:
        if _expanded_size(node, {}) > _MAX_YAML_NODES:
            raise ValueError(f"its aliases expand to over {_MAX_YAML_NODES:,} values")
        return super().construct_document(node)

    def compose_mapping_node(self, anchor: Any) -> yaml.MappingNode:
        node = super().compose_mapping_node(anchor)
        own = [(key, value) for key, value in node.value if key.tag != _MERGE_TAG]
        for key, value in own:
            if not isinstance(key, yaml.ScalarNode):
                raise ValueError(f"the key in line {key.start_mark.line + 1} is not text")
            # As numbers, the datasets 1.1 and 1.10 would be one.
            key.tag = _TEXT_TAG
            if key.value == "label" and isinstance(value, yaml.ScalarNode) and value.value:
                value.tag = _TEXT_TAG
        _without_repeats([(key.value, value.value) for key, value in own])
        return node


def _expanded_size(node: yaml.Node, known: dict[int, int]) -> int:
    if isinstance(node, yaml.ScalarNode):
        return 1
    if id(node) not in known:
        is_mapping = isinstance(node, yaml.MappingNode)
        children = [value for _, value in node.value] if is_mapping else node.value
        known[id(node)] = 1 + sum(_expanded_size(child, known) for child in children)
    return known[id(node)]
