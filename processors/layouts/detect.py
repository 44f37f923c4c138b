"""Which layout a file has."""

from collections.abc import Collection
from functools import cache
from pathlib import Path

from anomaly.core.schema import built_in_path, read_extending
from anomaly.jets.arrays import ConstituentKind

from ..errors import FileError
from .schema import Layout

#: In the order in which a file is tried with them.
PRESETS = (
    "native",
    "native-events",
    "pfnano",
    "pfnano-events",
    "pfnano-106x",
    "pfnano-102x",
    "delphes-towers",
    "delphes-flow",
    "delphes-candidates",
)
_PRESET_FILES = {name: Path(__file__).parent / "presets" / f"{name}.toml" for name in PRESETS}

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


@cache
def preset(name: str) -> Layout:
    """Return a built-in layout."""
    path = built_in_path(name, _PRESET_FILES, "layout")
    return Layout.parse(read_extending(path, _PRESET_FILES, "layout"), name)


def load_layout(name: str | Path) -> Layout:
    """Return a preset, or read a TOML mapping, which may name a preset that it ``extends``."""
    path = Path(name)
    if path.suffix.lower() != ".toml":
        return preset(str(name))
    return Layout.parse({**read_extending(path, _PRESET_FILES, "layout"), "name": path.stem}, path)


@cache
def _preset_branches() -> frozenset[str]:
    return frozenset().union(*(preset(name).mentioned() for name in PRESETS))


def mentioned_branches(given: Layout | None) -> Collection[str]:
    """Return every branch that the ``given`` layout, or else any preset, may read."""
    return given.mentioned() if given else _preset_branches()


def choose_layout(
    present: Collection[str], kind: ConstituentKind | None, given: Layout | None = None
) -> Layout:
    """Return the layout for a file's branches; of several, one with this ``kind`` of jets."""
    candidates = [given] if given else [preset(name) for name in PRESETS]
    complete = [layout for layout in candidates if not layout.missing(present)]
    if not complete:
        raise FileError(_what_is_missing(present, candidates))
    return next((each for each in complete if each.constituents == kind), complete[0])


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
        "it holds no jet constituents that a preset knows (Constituent, Tower, EFlow, "
        "ParticleFlowCandidate or PFCands). "
        "Map its branches with --layout FILE.toml."
    )
