"""``inspect``: what files hold, and which layout applies."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from ..errors import FileError
from ..inputs.filesets import Input, resolve
from ..inputs.headers import Table, open_table
from ..layouts.detect import choose_layout, load_layout, read_stamp
from ..layouts.schema import Layout


class Inspection(NamedTuple):
    """Facts about a file, and why it cannot be used, if it cannot."""

    path: str
    facts: dict[str, str]
    fault: str | None


def inspect(inputs: Input | Iterable[Input], layout: str | None = None) -> Iterator[Inspection]:
    """Open each file, without reading its events."""
    given = load_layout(layout) if layout else None
    for name, dataset in resolve(inputs).items():
        for path, tree in dataset.files:
            facts, fault = {"dataset": name}, None
            try:
                with open_table(path, tree) as table:
                    facts |= _contents(table)
                    facts |= _usability(table, given)
            except FileError as error:
                fault = str(error)
            yield Inspection(path, facts, fault)


def _contents(table: Table) -> dict[str, str]:
    names = (name.rpartition("_") for name in table.branches)
    collections = sorted({name for name, _, field in names if field in ("pt", "PT", "ET")})
    return {
        "events": f"{table.entries:,} in {table.tree}, with {len(table.branches):,} branches",
        "collections": ", ".join(collections) or "none",
    }


def _usability(table: Table, given: Layout | None) -> dict[str, str]:
    present = table.branches
    layout, jets = choose_layout(present, table.title, None, given)
    event, tracks = layout.event, layout.track_source(present)
    optional = {
        "truth": layout.truth and layout.truth.usable(present),
        "weights": event.weight in present,
        "rho": any(name in present for name in event.rho),
        "run and block numbers": event.run in present and event.luminosityBlock in present,
        "impact parameters": tracks.dxy in present and tracks.dxy_error in present,
    }
    made = f"{jets.algorithm} with R = {jets.radius:g}" if layout.jets else "to be clustered"
    if layout.jets and read_stamp(table.title):
        made += f", skimmed to pT > {jets.min_pt:g} and |eta| < {jets.max_eta:g}"
    return {
        "layout": layout.name,
        "jets": f"of {jets.constituents}, {made}",
        "also has": ", ".join(name for name, has in optional.items() if has) or "nothing",
        "missing, but optional": ", ".join(n for n, has in optional.items() if not has)
        or "nothing",
    }
