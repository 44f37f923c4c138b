"""Records of jets that ``ak.to_dataframe`` turns into one row for each jet.

Left to itself, it joins the lists of constituents and of tracks by position, which repeats most
jets and drops those without a track.
"""

from collections.abc import Callable
from typing import Any

import awkward as ak

_NAME = "AnomalousJet"


class _JetRows(ak.Array):
    def __awkward_function__(self, function: Callable, _: Any, args: tuple, kwargs: dict) -> Any:
        unwrap = _without_lists if function is ak.to_dataframe else lambda jets: jets.layout
        return function(*_replaced(args, unwrap), **_replaced(kwargs, unwrap))


ak.behavior["*", _NAME] = _JetRows


def _without_lists(jets: _JetRows) -> Any:
    flat = [name for name in jets.fields if jets[name].ndim == jets.ndim]
    return jets[flat or jets.fields].layout


def _replaced(argument: Any, unwrap: Callable[[_JetRows], Any]) -> Any:
    """Unwrap our arrays wherever they stand, so that awkward does not hand the call back."""
    if isinstance(argument, _JetRows):
        return unwrap(argument)
    if type(argument) in (list, tuple):
        return type(argument)(_replaced(each, unwrap) for each in argument)
    if isinstance(argument, dict):
        return {key: _replaced(each, unwrap) for key, each in argument.items()}
    return argument


def jet_rows(jets: ak.Array) -> ak.Array:
    """Mark ``[jet]`` records, so that ``ak.to_dataframe`` leaves out their lists of particles."""
    return ak.with_name(jets, _NAME)
