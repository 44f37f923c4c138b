"""What to simulate: a named sample, a Pythia card, or events from another generator."""

import itertools
import re
import string
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from pydantic import Field

from anomaly.core.errors import InputError, suggest
from anomaly.core.schema import Model, read_text, read_toml

CARDS = Path(__file__).parent / "cards"
_EVENT_FILE = re.compile(r"(.+?)\.(lhe|hepmc[23]?)(\.gz)?", re.IGNORECASE)
_NAMES_LHE = re.compile(r"^\s*Beams:LHEF\s*[=\s]\s*([^\s!#]+).*$", re.IGNORECASE | re.MULTILINE)


class Parameters(Model):
    """Masses and the least pT of the hard process in GeV; the lifetime as c tau in mm."""

    higgs_mass: float = Field(125.0, gt=0)
    mass: float = Field(10.0, gt=0)
    parent_mass: float = Field(10.0, gt=0)
    lifetime: float = Field(0.0, ge=0)
    min_pt_hat: float = Field(50.0, gt=0)


class Filter(Model):
    """Which events are kept. With ``prongs`` of None, all are; with 0, those with a jet."""

    prongs: int | None = Field(1, ge=0)
    of: list[int] = []
    born_beyond: float = 0.0
    track_seeds: bool = False


class _Named(Filter):
    parts: list[str] = []
    pythia: str
    physical: bool = False
    defaults: dict[str, float] = {}


@dataclass(frozen=True)
class Sample:
    """``events`` is an LHE or HepMC file. A ``physical`` cross section is worth recording."""

    name: str
    card: str
    filter: Filter
    physical: bool
    events: str | None = None


def choose_sample(what: str, parameters: Mapping[str, float], prongs: int | None = None) -> Sample:
    """Return a named sample with these ``parameters``, or one from a file."""
    catalogue = read_toml(CARDS / "samples.toml")
    if what.lower() in catalogue["samples"]:
        named = _Named.parse(catalogue["samples"][what.lower()], what)
        lines = [catalogue["parts"][part] for part in ["beams", *named.parts]]
        card = _filled(what, "\n".join([*lines, named.pythia]), named.defaults, parameters)
        kept = named.model_dump(include=set(Filter.model_fields))
        chosen = Filter.parse(kept | ({} if prongs is None else {"prongs": prongs}), what)
        return Sample(what.lower(), card, chosen, named.physical)

    path, kept_by = Path(what).expanduser(), Filter.parse({"prongs": prongs}, what)
    if parameters:
        raise InputError(f"{what}: masses and lifetimes are set in the file, not by options.")
    if match := _EVENT_FILE.fullmatch(path.name):
        card = "" if match[2].lower() != "lhe" else catalogue["parts"]["beams"]
        return Sample(match[1], card, kept_by, True, str(path.absolute()))
    if path.suffix.lower() != ".cmnd":
        raise InputError(
            f"{what} is no named sample and no .cmnd, .lhe or .hepmc file. "
            + suggest(what, catalogue["samples"])
        )
    card = read_text(path, max_bytes=1_000_000)
    # Left to the card, every batch would read the same first events of the file.
    events = [str(path.absolute().parent / Path(p).expanduser()) for p in _NAMES_LHE.findall(card)]
    return Sample(
        path.stem, _NAMES_LHE.sub("", card), kept_by, True, events[-1] if events else None
    )


def _filled(name: str, card: str, defaults: dict[str, float], given: Mapping[str, float]) -> str:
    used = {field for _, field, _, _ in string.Formatter().parse(card) if field}
    if unused := sorted(given.keys() - used):
        raise InputError(f"The sample {name} has no {unused[0]}; it has {', '.join(sorted(used))}.")
    values = Parameters.parse(defaults | dict(given), name).model_dump()
    chain = [key for key in ("higgs_mass", "parent_mass", "mass") if key in used]
    for heavy, light in itertools.pairwise(chain):
        if not values[heavy] > 2 * values[light]:
            raise InputError(
                f"{name}: {heavy} ({values[heavy]:g}) must be over twice {light} "
                f"({values[light]:g}), or the decay is closed."
            )
    return card.format(**values)
