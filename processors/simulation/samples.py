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
from anomaly.jets.arrays import JetDefinition

from .programs import CARDS

_EVENT_FILE = re.compile(r"(.+?)\.(lhe|hepmc[23]?)(\.(gz|bz2|xz|zst))?", re.IGNORECASE)
# Left to the card, every batch would read the same first events, and no line after a subrun.
# The last three are for MadGraph's own shower program, and Pythia does not know them.
_TAKEN_OUT = r"Beams:LHEF|SLHA:file|Main:subrun|(?:HEPMCoutput|LHEFInputs|SysCalc):\w+"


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
    """A ``physical`` cross section is worth recording.

    ``events`` is an LHE or HepMC file, and ``spectrum`` the text of an SLHA file.
    """

    name: str
    card: str
    filter: Filter
    physical: bool
    events: Path | None = None
    spectrum: str = ""
    jets: JetDefinition = JetDefinition()  # noqa: RUF009 (it is frozen)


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

    path, kept_by = Path(what).expanduser().absolute(), Filter.parse({"prongs": prongs}, what)
    if parameters:
        raise InputError(f"{what}: masses and lifetimes are set in the file, not by options.")
    if match := _EVENT_FILE.fullmatch(path.name):
        return Sample(match[1], "", kept_by, physical=True, events=path)
    if path.suffix.lower() != ".cmnd":
        raise InputError(
            f"{what} is no named sample and no .cmnd, .lhe or .hepmc file. "
            + suggest(what, catalogue["samples"])
        )
    return _users_card(path, kept_by)


def _users_card(path: Path, kept_by: Filter) -> Sample:
    """Read a Pythia card, and take out what the batches must set for themselves."""
    card = read_text(path, max_bytes=1_000_000)
    if len(set(_values("Main:subrun", card))) > 1:
        raise InputError(
            f"{path} has several Main:subrun sections, and Delphes runs only one. "
            "Make a card of each, and simulate them one by one."
        )

    def named_file(setting: str) -> Path | None:
        names = _values(setting, card)
        return path.parent / Path(names[-1]).expanduser() if names else None

    spectrum = named_file("SLHA:file")
    return Sample(
        path.stem,
        _setting(_TAKEN_OUT).sub("", card),
        kept_by,
        physical=True,
        events=named_file("Beams:LHEF"),
        spectrum=read_text(spectrum, max_bytes=10_000_000) if spectrum else "",
    )


def _setting(name: str) -> re.Pattern[str]:
    return re.compile(rf"^[ \t]*(?:{name})[ \t=]+([^\s!#]+).*$", re.IGNORECASE | re.MULTILINE)


def _values(name: str, card: str) -> list[str]:
    return _setting(name).findall(card)


def _filled(name: str, card: str, defaults: dict[str, float], given: Mapping[str, float]) -> str:
    used = {field for _, field, _, _ in string.Formatter().parse(card) if field}
    used &= Parameters.model_fields.keys()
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
    return card.format(**values, least_higgs_mass=0.99 * values["higgs_mass"])
