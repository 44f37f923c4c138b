"""Conversion between users' awkward arrays and the package's flat ones.

Columns pass as awkward's layouts, since each of its high-level calls costs as much as judging
fifty jets.
"""

import functools
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from typing import Any

import awkward as ak
import numpy as np
from awkward.contents import Content, IndexedOptionArray, ListArray, NumpyArray, RecordArray
from awkward.index import Index64

from ..core.errors import InputError
from ..core.typing import Floats, Indices, Mask
from .arrays import JetDefinition, Jets, Ragged, floats
from .fields import CONSTITUENT_FIELDS, DIRECTION, TRACK_EXTRAS

_ORIGIN = "jet_definition"


def _field(records: ak.Array, name: str, of: str) -> Content:
    if name in records.layout.fields:
        return records.layout[name]
    # Vector's and coffea's behaviours compute what is not stored.
    try:
        return getattr(records, name).layout
    except AttributeError:
        raise InputError(f"The {of} need a field {name!r}; they have {records.fields}.") from None


def _unmasked(layout: Content, of: str) -> Content:
    if not layout.is_option:
        return layout
    present = layout.project()
    if present.length < layout.length:
        raise InputError(f"The {of} hold None. Remove it with ak.drop_none.")
    return present


def _numbers(records: ak.Array, name: str, of: str) -> Floats:
    column = _unmasked(_field(records, name, of), of)
    if column.purelist_depth == 1:
        with suppress(TypeError, ValueError):
            return floats(column.to_backend_array())
    raise InputError(f"The {of}' {name} is {column.form.type}. Give each one number.")


def to_ragged(lists: ak.Array, fields: Iterable[str], of: str) -> Ragged:
    """Flatten ``[list][particle]`` records."""
    if lists.ndim != 2:
        raise InputError(f"The {of} are {lists.type}. Give each jet one list of records.")
    counts = _unmasked(ak.num(lists, highlevel=False), of).to_backend_array()
    particles = ak.flatten(lists)
    return Ragged.from_counts(counts, **{name: _numbers(particles, name, of) for name in fields})


def _records(columns: Mapping[str, Any]) -> RecordArray:
    contents = [
        NumpyArray(column) if type(column) is np.ndarray else ak.to_layout(column)
        for column in columns.values()
    ]
    return RecordArray(contents, list(columns))


def from_ragged(lists: Ragged) -> ak.Array:
    """View lists as ``[list][particle]`` records."""
    starts, stops = Index64(lists.starts), Index64(lists.starts + lists.counts)
    return ak.Array(ListArray(starts, stops, _records(lists.columns)))


def to_jets(jets: ak.Array) -> Jets:
    """Flatten ``[jet]`` records with pt, eta, phi, constituents and tracks."""
    pt, eta, phi = (_numbers(jets, name, "jets") for name in DIRECTION)
    mass, rho = (
        _numbers(jets, name, "jets") if name in jets.fields else np.full(len(pt), default)
        for name, default in [("mass", 0.0), ("rho", np.nan)]
    )
    constituents, tracks = (
        ak.Array(_field(jets, name, "jets"), behavior=jets.behavior, attrs=jets.attrs)
        for name in ("constituents", "tracks")
    )
    extras = [name for name in TRACK_EXTRAS if name in tracks.fields]
    return Jets(
        pt=pt,
        eta=eta,
        phi=phi,
        mass=mass,
        rho=rho,
        constituents=to_ragged(constituents, CONSTITUENT_FIELDS, "constituents"),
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


@functools.lru_cache
def _strings(names: tuple[str, ...]) -> Content:
    return ak.to_layout(list(names))


def named(names: Iterable[str], indices: Indices, valid: Mask) -> ak.Array:
    """Return the ``names`` at some ``indices``, and None where those are not ``valid``."""
    index = Index64(np.where(valid, indices, -1).astype(np.int64))
    return ak.Array(IndexedOptionArray(index, _strings(tuple(names))))


def per_jet(
    measure: Callable[[ak.Array], Mapping[str, Any]], array: ak.Array, depth: int
) -> ak.Array:
    """Apply ``measure``, which takes arrays of ``depth`` dimensions, inside any outer lists."""
    if array.ndim < depth:
        raise InputError(f"Expected {depth} dimensions or more, not {array.type}.")
    if array.ndim == depth:
        return ak.Array(_records(measure(array)))
    return ak.unflatten(per_jet(measure, ak.flatten(array), depth), ak.num(array))
