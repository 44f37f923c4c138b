"""``inspect``: what files hold, and which ready finders fit them."""

from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

from anomaly.core.errors import InputError

from ..errors import naming
from ..inputs.addresses import Address
from ..inputs.datasets import Input, resolve
from ..inputs.event_file import EventFile
from ..inputs.opening import open_events
from ..reading.chunk import Chunk
from ..reading.reader import Reader
from ..reading.survey import Needs
from ..reading.user_events import read_file
from ..stages.admission import FIRST_EVENTS, ready_finders, remedy


class Inspection(NamedTuple):
    """Facts about a file, and why it cannot be used, if it cannot."""

    name: str
    facts: dict[str, str]
    fault: str | None


def inspect(
    inputs: Input | Iterable[Input], layout: str | Path | None = None
) -> Iterator[Inspection]:
    """Open each file, and read its first events."""
    reader = Reader.from_options({"layout": layout})
    for name, dataset in resolve(inputs).items():
        for address in dataset.files:
            facts, fault = {"dataset": name}, None
            try:
                with naming(address.name), open_events(address) as file:
                    facts |= _contents(file)
                    if file.entries:
                        chunk = read_file(address, reader, Needs(), FIRST_EVENTS)
                        facts |= _usability(chunk)
                        chunk.file.check_sanity(chunk.evidence)
                        facts |= _finders(address, reader)
            except InputError as error:
                fault = str(error)
            yield Inspection(address.name, facts, fault)


def _contents(file: EventFile) -> dict[str, str]:
    names = (name.rpartition("_") for name in file.branches if not name.startswith("_"))
    collections = sorted({name for name, _, field in names if field in ("pt", "PT", "ET")})
    return {
        "events": f"{file.entries:,} in {file.tree}, with {len(file.branches):,} branches",
        "collections": ", ".join(collections) or "none",
    }


def _usability(chunk: Chunk) -> dict[str, str]:
    layout, present, contents = chunk.layout, chunk.branches, chunk.file.survey.contents
    assert contents
    event, jets = layout.event, contents.jets
    optional = {
        "truth": layout.truth and layout.truth.usable(present),
        "weights": contents.has_weights,
        "rho": any(name in present for name in event.rho),
        "run and block numbers": event.run in present and event.luminosityBlock in present,
        "track charges": "track charges" in contents.offers,
        "impact parameters": "impact parameters" in contents.offers,
    }
    made = f"{jets.algorithm} with R = {jets.radius:g}" if layout.jets else "to be clustered"
    if contents.skimmed:
        made += f", skimmed to pT > {jets.min_pt:g} and |eta| < {jets.max_eta:g}"
    towers = {"ECAL": jets.detector.ecal_tower, "HCAL": jets.detector.hcal_tower}
    sizes = [
        f"{name} towers of {size[0]:.3g} x {size[1]:.3g}" for name, size in towers.items() if size
    ]
    return {
        "layout": layout.name,
        "jets": f"of {jets.constituents}, {made}",
        "detector": ", ".join(filter(None, [jets.detector.name, *sizes])) or "not recorded",
        "also has": ", ".join(name for name, has in optional.items() if has) or "nothing",
        "missing, but optional": ", ".join(n for n, has in optional.items() if not has)
        or "nothing",
    }


def _finders(address: Address, reader: Reader) -> dict[str, str]:
    misfits = ready_finders(address, reader.layout)
    fitting = [name for name, why in misfits.items() if not why]
    by_reason: dict[str, list[str]] = {}
    for name, why in misfits.items():
        if why:
            by_reason.setdefault(why, []).append(name)
    return {
        "ready finders that fit": ", ".join(fitting) or remedy([]),
        **{f"not {', '.join(names)}": why for why, names in by_reason.items()},
    }
