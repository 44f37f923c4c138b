"""Conversion between users' awkward arrays and the package's flat ones."""

from collections.abc import Callable, Iterable, Mapping
from typing import Any

import awkward as ak
import numpy as np

from ..core.errors import InputError
from .arrays import JetDefinition, Jets, Ragged, floats

DIRECTION = ("pt", "eta", "phi")
TRACK_EXTRAS = ("charge", "dxy", "dxyErr")
_ORIGIN = "jet_definition"


def _field(array: ak.Array, name: str, of: str) -> ak.Array:
    # An attribute, not an item, so that vector's behaviours may compute it.
    try:
        return getattr(array, name)
    except AttributeError:
        raise InputError(f"The {of} need a field {name!r}; they have {array.fields}.") from None


def _numbers(array: ak.Array, of: str) -> Any:
    values = ak.to_numpy(array)
    if np.ma.is_masked(values):
        raise InputError(f"The {of} hold None. Remove it with ak.drop_none.")
    return np.ma.getdata(values)


def to_ragged(lists: ak.Array, fields: Iterable[str], of: str) -> Ragged:
    """Flatten ``[list][particle]`` records."""
    columns = {name: _numbers(ak.flatten(_field(lists, name, of)), of) for name in fields}
    return Ragged.from_counts(_numbers(ak.num(lists), of), **columns)


def from_ragged(lists: Ragged) -> ak.Array:
    """View lists as ``[list][particle]`` records."""
    starts, stops = ak.index.Index64(lists.starts), ak.index.Index64(lists.starts + lists.counts)
    return ak.Array(ak.contents.ListArray(starts, stops, ak.zip(lists.columns).layout))


def to_jets(jets: ak.Array) -> Jets:
    """Flatten ``[jet]`` records with pt, eta, phi, constituents and tracks."""
    pt, eta, phi = (floats(_numbers(_field(jets, name, "jets"), "jets")) for name in DIRECTION)
    mass, rho = (
        floats(_numbers(jets[name], "jets") if name in jets.fields else np.full(len(pt), default))
        for name, default in [("mass", 0.0), ("rho", np.nan)]
    )
    constituents, tracks = _field(jets, "constituents", "jets"), _field(jets, "tracks", "jets")
    extras = [name for name in TRACK_EXTRAS if name in tracks.fields]
    return Jets(
        *(pt, eta, phi, mass, rho),
        constituents=to_ragged(constituents, [*DIRECTION, "hadFraction"], "constituents"),
        tracks=to_ragged(tracks, [*DIRECTION, *extras], "tracks"),
    )


def from_jets(jets: Jets, origin: JetDefinition | None = None, **more: Any) -> ak.Array:
    """View jets as the records that :func:`to_jets` takes, which remember their ``origin``."""
    fields = {
        name: from_ragged(field) if isinstance(field, Ragged) else field
        for name, field in vars(jets).items()
    }
    parameters = {_ORIGIN: origin.model_dump_json()} if origin else None
    return ak.zip(fields | more, depth_limit=1, parameters=parameters)


def origin_of(jets: ak.Array) -> JetDefinition | None:
    """Return how some records' jets were made, if :func:`from_jets` was told."""
    stored = jets.layout.purelist_parameter(_ORIGIN)
    return JetDefinition.model_validate_json(stored) if stored else None


def per_jet(
    measure: Callable[[ak.Array], Mapping[str, Any]], array: ak.Array, depth: int
) -> ak.Array:
    """Apply ``measure``, which takes arrays of ``depth`` dimensions, inside any outer lists."""
    if array.ndim < depth:
        raise InputError(f"Expected {depth} dimensions or more, not {array.type}.")
    if array.ndim == depth:
        return ak.zip(measure(array), depth_limit=1)
    return ak.unflatten(per_jet(measure, ak.flatten(array), depth), ak.num(array))
