"""Which layout a file has, and whether its jets are of the kind that is wanted."""

import json
from collections.abc import Collection
from functools import cache
from pathlib import Path
from typing import Any

from anomaly.core.errors import InputError, suggest
from anomaly.core.schema import Model, overlay, read_toml
from anomaly.jets.arrays import JetDefinition

from ..errors import FileError
from .schema import Layout

PRESETS = ("native", "native-events", "pfnano", "pfnano-events", "delphes-towers", "delphes-flow")
NATIVE_VERSION = 1
_STAMP_PREFIX = "anomaly-finder "

_MAKE_PFNANO = "Produce PFNano or BTVNano from MiniAOD, which adds PFCands."
# A telltale branch, and why such a file cannot serve.
_DEAD_ENDS = {
    "PFCand_pt": f"its PFCand holds the constituents of AK8 jets only (NanoAODv15). {_MAKE_PFNANO}",
    "ScoutingRho": "scouting NanoAOD holds no jet constituents. Produce it with its "
    "particle-flow candidates kept, and map them with --layout FILE.toml.",
    "Jet_PT": "this Delphes file holds no jet constituents: no Tower and Track, and no EFlow "
    "collections. Add them to the card's TreeWriter, as in "
    "`add Branch Calorimeter/towers Tower Tower`, and run Delphes again.",
    "Jet_pt": "it holds jets but no constituents (no PFCands, no Constituent), like plain "
    f"NanoAOD. {_MAKE_PFNANO}",
}


class Stamp(Model):
    """What a native file says of itself, in its tree's title."""

    version: int = NATIVE_VERSION
    jets: JetDefinition
    source: dict[str, Any] = {}

    def title(self) -> str:
        """Write the stamp as a title."""
        return _STAMP_PREFIX + self.model_dump_json()


def read_stamp(title: str) -> Stamp | None:
    """Return the stamp in a tree's title, if it has one."""
    if not title.startswith(_STAMP_PREFIX + "{"):
        return None
    try:
        data = json.loads(title.removeprefix(_STAMP_PREFIX))
        stamp = None if data["version"] > NATIVE_VERSION else Stamp.parse(data, "title")
    except (ValueError, KeyError, TypeError) as error:
        raise FileError(f"its metadata is damaged ({error}). Make it again.") from None
    if stamp is None:
        raise FileError("it was written by a newer release. Upgrade anomaly-finder.")
    return stamp


def _mapping(path: Path) -> dict[str, Any]:
    mapping = read_toml(path)
    base = mapping.pop("extends", None)
    return mapping if base is None else overlay(_mapping(_preset_path(str(base))), mapping)


def _preset_path(name: str) -> Path:
    if name not in PRESETS:
        raise InputError(f"Unknown layout {name!r}. {suggest(name, PRESETS)}")
    return Path(__file__).parent / "presets" / f"{name}.toml"


@cache
def _preset(name: str) -> Layout:
    return Layout.parse(_mapping(_preset_path(name)), name)


def load_layout(name: str | Path) -> Layout:
    """Return a preset, or read a TOML mapping, which may name a preset that it ``extends``."""
    path = Path(name)
    if path.suffix.lower() != ".toml":
        return _preset(str(name))
    return Layout.parse({**_mapping(path), "name": path.stem}, path)


def candidate_layouts(given: Layout | None) -> list[Layout]:
    """Return the layouts that a file is tried with."""
    return [given] if given else [_preset(name) for name in PRESETS]


def choose_layout(
    present: Collection[str], title: str, wanted: JetDefinition | None, given: Layout | None = None
) -> tuple[Layout, JetDefinition]:
    """Return the layout for a file's branches, and the definition of the jets that it yields.

    With no ``wanted`` definition, that is the file's own.
    """
    candidates = candidate_layouts(given)
    complete = [layout for layout in candidates if not layout.missing(present)]
    if not complete:
        raise FileError(_what_is_missing(present, candidates))
    kind = wanted.constituents if wanted else None
    layout = next((each for each in complete if each.constituents == kind), complete[0])

    stamp = read_stamp(title)
    held: dict[str, Any] = {
        "constituents": stamp.jets.constituents if stamp else layout.constituents
    }
    if layout.jets:
        made = stamp.jets if stamp else layout.jets
        held |= {"algorithm": made.algorithm, "radius": made.radius}
    cuts = stamp.jets if stamp and layout.jets else None
    if wanted:
        _check_kind(held, cuts, wanted)
    return layout, (wanted or cuts or JetDefinition()).model_copy(update=held)


def _check_kind(held: dict[str, Any], cuts: JetDefinition | None, wanted: JetDefinition) -> None:
    for key, value in held.items():
        if getattr(wanted, key) not in (None, value):
            raise FileError(
                f"its jets have {key} = {value!r}, but the finder or recipe has "
                f"{getattr(wanted, key)!r}, so no rate would hold. Train a finder on input of "
                f"this kind, with jets.{key} set to match."
            )
    if cuts and (wanted.min_pt < cuts.min_pt or wanted.max_eta > cuts.max_eta):
        raise FileError(
            f"it was skimmed to pT > {cuts.min_pt:g} and |eta| < {cuts.max_eta:g}, but jets with "
            f"pT > {wanted.min_pt:g} and |eta| < {wanted.max_eta:g} are wanted. Skim it again."
        )


def _what_is_missing(present: Collection[str], candidates: list[Layout]) -> str:
    def deposit_branches(layout: Layout) -> int:
        return sum(name in present for each in layout.deposits for name in each.required(present))

    nearest = max(
        candidates, key=lambda each: (deposit_branches(each), -len(each.missing(present)))
    )
    if deposit_branches(nearest) or len(candidates) == 1:
        missing = ", ".join(nearest.missing(present))
        return f"it lacks {missing}, which the {nearest.name} layout needs. {nearest.remedy}"
    for sign, reason in _DEAD_ENDS.items():
        if any(name.startswith(sign) for name in present):
            return reason
    return (
        "it holds no jet constituents that a preset knows (Constituent, Tower, EFlow or PFCands). "
        "Map its branches with --layout FILE.toml."
    )
