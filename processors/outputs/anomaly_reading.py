"""Reading the anomalous jets, of which there may be more than fit in memory."""

from collections.abc import Collection, Iterator, Sequence
from typing import Any, NamedTuple

import awkward as ak
import numpy as np
import pyarrow as pa

from anomaly.core.errors import InputError, suggest
from anomaly.results.jet_rows import jet_rows

from ..inputs.places import Place
from .anomalies import open_part, parquet_parts

# The examples of a large run come from this many row groups, so that their cost is bounded.
_GROUPS_SCANNED, _BATCH = 12, 4096
#: Where the examples lie among the jets of their kind, from the oddest at 0 to a typical one.
_EXAMPLE_RANKS = (0.0, 0.25, 0.5)
_DISPLAYED = ["dataset", "file", "entry", "run", "luminosityBlock", "event", "extrapolated"]
_DISPLAYED += ["pt", "eta", "phi", "mass", "rho", "constituents", "tracks"]


def _checked(file: Any, columns: Sequence[str] | None) -> list[str] | None:
    if columns is None:
        return None
    names, known = [columns] if isinstance(columns, str) else list(columns), file.schema_arrow.names
    for name in names:
        if name not in known:
            raise InputError(f"The anomalous jets have no column {name!r}. {suggest(name, known)}")
    return names


def read_all(path: Place, columns: Sequence[str] | None) -> ak.Array:
    """Read a record for each anomalous jet."""
    tables = []
    for part in parquet_parts(path):
        with open_part(part) as file:
            tables.append(file.read(_checked(file, columns), use_threads=False))
    return jet_rows(ak.from_arrow(pa.concat_tables(tables).combine_chunks()))


def read_batches(path: Place, columns: Sequence[str] | None, size: int) -> Iterator[ak.Array]:
    """Yield the records in order, at most ``size`` at a time."""
    for part in parquet_parts(path):
        with open_part(part) as file:
            for batch in file.iter_batches(
                size, columns=_checked(file, columns), use_threads=False
            ):
                yield jet_rows(ak.from_arrow(batch))


class Examples(NamedTuple):
    """A few ``jets`` of each kind, and how many jets they were ``chosen_from``."""

    jets: dict[str, ak.Array]
    chosen_from: int


class _Group(NamedTuple):
    part: Place
    number: int


def examples(path: Place, classes: Sequence[str], standard: Collection[str]) -> Examples:
    """Pick jets of each kind, from the oddest to a typical one.

    Those of the ``standard`` datasets, which are mistags, are taken only if a kind has no others.
    """
    groups = _spread([group for part in _spread(parquet_parts(path)) for group in _groups(part)])
    if not groups:
        return Examples({}, 0)
    scanned = [_ranking(group, classes) for group in groups]
    starts = np.cumsum([0, *map(len, scanned)])
    table = pa.concat_tables(scanned)
    kinds = table["kind"].combine_chunks().dictionary_encode()
    kind, oddness = kinds.indices.to_numpy(), table["oddness"].to_numpy()
    datasets = table["dataset"].combine_chunks().dictionary_encode()
    is_standard = np.array([name in standard for name in datasets.dictionary.to_pylist()])
    mistag = is_standard[datasets.indices.to_numpy()]

    chosen = {}
    for index, name in enumerate(kinds.dictionary.to_pylist()):
        own = np.flatnonzero(kind == index)
        own = own if mistag[own].all() else own[~mistag[own]]
        ranks = np.unique(np.multiply(_EXAMPLE_RANKS, len(own)).astype(int))
        chosen[name] = own[np.argsort(-oddness[own], kind="stable")[ranks]]
    rows = np.sort(np.concatenate(list(chosen.values())))
    by_group = zip(groups, starts, np.split(rows, np.searchsorted(rows, starts[1:])), strict=False)
    found = [batch for group, start, own in by_group for batch in _take(group, own - start)]
    jets = ak.from_arrow(pa.Table.from_batches(found).combine_chunks())
    return Examples({k: jets[np.searchsorted(rows, own)] for k, own in chosen.items()}, len(table))


def _spread(items: list[Any]) -> list[Any]:
    places = np.linspace(0, len(items) - 1, min(len(items), _GROUPS_SCANNED))
    return [items[round(place)] for place in places]


def _groups(part: Place) -> list[_Group]:
    with open_part(part) as file:
        about = file.metadata
    return [_Group(part, n) for n in range(about.num_row_groups) if about.row_group(n).num_rows]


def _ranking(group: _Group, classes: Sequence[str]) -> Any:
    """Read the ``dataset``, ``kind`` and ``oddness`` of a row group's jets."""
    names = ["dataset", "kind", "oddness"]
    with open_part(group.part) as file:
        if "kind" in file.schema_arrow.names:
            return file.read_row_group(group.number, names, use_threads=False)
        # Results of format 1 have segments and p-values in their place.
        p_names = [f"p_{name}" for name in classes]
        table = file.read_row_group(group.number, ["dataset", "segment", *p_names])
    largest = np.max([table[name].to_numpy() for name in p_names], axis=0)
    return pa.table([table["dataset"], table["segment"], 1 - largest], names)


def _take(group: _Group, rows: Any) -> Iterator[Any]:
    """Yield some rows, in rising order, without holding the whole row group."""
    with open_part(group.part) as file:
        batches = file.iter_batches(_BATCH, [group.number], _DISPLAYED, use_threads=False)
        while len(rows):
            batch = next(batches)
            yield batch.take(rows[rows < len(batch)])
            rows = rows[rows >= len(batch)] - len(batch)
