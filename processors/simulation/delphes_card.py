"""A Delphes card: its modules, and the few changes that make it write what is read here."""

import hashlib
import json
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

from anomaly.core.errors import InputError
from anomaly.core.schema import read_text
from anomaly.jets.arrays import ConstituentKind

_SOURCE = re.compile(r'^[ \t]*source[ \t]+"?([^\s"$\[]+)"?[ \t]*$', re.MULTILINE)
_ARRAY = re.compile(r"([A-Za-z]\w*)/\w+")
_MAX_BYTES, _MAX_SOURCED = 5_000_000, 200

_GENERATED = "Delphes/stableParticles"
# By branch: its class, and the arrays that usually fill it, for a card that does not write it.
_USUAL = {
    "Tower": ("Tower", ["Calorimeter/towers", "TowerMerger/towers"]),
    "Track": ("Track", ["TrackMerger/tracks"]),
    "EFlowTrack": ("Track", ["HCal/eflowTracks", "Calorimeter/eflowTracks"]),
    "EFlowPhoton": ("Tower", ["ECal/eflowPhotons", "Calorimeter/eflowPhotons"]),
    "EFlowNeutralHadron": (
        "Tower",
        ["HCal/eflowNeutralHadrons", "Calorimeter/eflowNeutralHadrons"],
    ),
}
_CONSTITUENT_BRANCHES = {
    "towers": ("Tower", "Track"),
    "particle flow": ("EFlowTrack", "EFlowPhoton", "EFlowNeutralHadron"),
}
_OTHER_BRANCHES = ("Rho", "Vertex", "Electron", "Muon", "MissingET")

# Neutral, colourless new particles, of which Delphes would make hadrons. It passes over
# codes that ROOT's table lacks. That table gives 39 and 51 to 66 the charges of Pythia 6,
# but today they are the graviton, dark matter and its mediators.
_INVISIBLE = (
    *(18, 23, 25, 32, 33, 35, 36, 38, 39, 40, *range(51, 67)),
    *(1_000_000 + code for code in (12, 14, 16, 22, 23, 25, 35, 39)),
    *(2_000_012, 2_000_014, 2_000_016, 4_000_012),
)


def inline_sources(text: str, folder: Path) -> str:
    """Replace each ``source FILE`` by that file, if the folder holds it."""
    for _ in range(_MAX_SOURCED):
        line = next((m for m in _SOURCE.finditer(text) if (folder / m[1]).is_file()), None)
        if line is None:
            return text
        text = text[: line.start()] + read_card(folder / line[1]) + text[line.end() :]
    raise InputError(f"A card in {folder} sources itself, or over {_MAX_SOURCED} files. Check it.")


def read_card(path: Path) -> str:
    """Return the text of one Tcl file."""
    return read_text(path, _MAX_BYTES)


@dataclass(frozen=True)
class DelphesCard:
    """The modules that a card runs, in order, and the settings of all that it defines."""

    name: str
    path: list[str]
    modules: dict[str, dict[str, str]]

    @classmethod
    def parse(cls, name: str, description: str) -> Self:
        """Read what describe.tcl printed."""
        settings: dict[str, dict[str, str]] = {}
        for line in description.splitlines():
            module, variable, value = line.split("\t")
            settings.setdefault(module, {})[variable] = " ".join(value.split())
        path = settings.get("", {}).get("ExecutionPath", "").split()
        card = cls(name, path, {k: v for k, v in settings.items() if "ModuleType" in v})
        if undefined := [module for module in path if module not in card.modules]:
            raise InputError(f"{name}: its ExecutionPath names {undefined[0]}, which is no module.")
        if not card.of_type("TreeWriter"):
            raise InputError(f"{name}: it runs no TreeWriter. Check that it is a Delphes card.")
        return card

    def of_type(self, kind: str) -> list[str]:
        """Return the running modules of a type."""
        return [name for name in self.path if self.modules[name]["ModuleType"] == kind]

    def branches(self, constituents: ConstituentKind) -> dict[str, tuple[str, str]]:
        """Return the array and class of each branch that is read for such constituents."""
        words = self.modules[self.of_type("TreeWriter")[0]].get("Branch", "").split()
        written = {
            branch: (array, kind)
            for array, branch, kind in zip(words[::3], words[1::3], words[2::3], strict=False)
        }
        # Truth matching follows the indices of mothers, which a filtered list would break.
        written["Particle"] = ("Delphes/allParticles", "GenParticle")
        needed = ["Particle", *_CONSTITUENT_BRANCHES[constituents]]
        wanted = [*needed, *_OTHER_BRANCHES]
        if subtractors := self.of_type("TrackPileUpSubtractor"):
            # Unless Track is free of pile-up, it is the particle-flow tracks that are marked.
            is_subtracted = written.get("Track", ("",))[0].partition("/")[0] in subtractors
            wanted.append("Track" if is_subtracted else "EFlowTrack")
        for branch, (kind, arrays) in _USUAL.items():
            for array in arrays:
                module, output = array.split("/")
                if output in self.modules.get(module, {}).values():
                    written.setdefault(branch, (array, kind))
        if missing := [branch for branch in needed if branch not in written]:
            kind, arrays = _USUAL[missing[0]]
            raise InputError(
                f"{self.name}: jets of {constituents} need the branch {missing[0]}. Add it to the "
                f"TreeWriter, as in `add Branch {arrays[0]} {missing[0]} {kind}`."
            )
        return {branch: written[branch] for branch in wanted if branch in written}

    def changes(self, constituents: ConstituentKind) -> str:
        """Return Tcl that writes only what is read, makes no jets and hides invisible particles."""
        lines, modules = [], dict(self.modules)
        for name in self.of_type("UniqueObjectFinder"):
            inputs = self._before_jets(modules[name].get("InputArray", ""))
            modules[name] = modules[name] | {"InputArray": inputs}
            lines.append(f"set {name}::InputArray {{{inputs}}}")
        trimmed = replace(self, modules=modules)
        return "\n".join([*lines, *trimmed._new_path(constituents, self._jet_modules())])

    def _before_jets(self, inputs: str) -> str:
        """Drop the jets from the end of an overlap removal, where they affect nothing else."""
        words, jet_modules = inputs.split(), self._jet_modules()
        while len(words) > 2 and words[-2].partition("/")[0] in jet_modules:
            del words[-2:]
        return " ".join(words)

    def _new_path(self, constituents: ConstituentKind, jet_modules: set[str]) -> list[str]:
        branches, writer = self.branches(constituents), self.of_type("TreeWriter")[0]
        needed = self._upstream(array for array, _ in branches.values())
        unused = {*jet_modules - set(needed), *self.of_type("TreeWriter")}
        path = [name for name in self.path if name not in unused]
        path += [name for name in needed if name not in path]
        codes = " ".join(f"{code} {-code}" for code in _INVISIBLE)
        written = " ".join(f"{array} {branch} {kind}" for branch, (array, kind) in branches.items())
        lines = [
            "module PdgCodeFilter VisibleParticles {",
            f"  set InputArray {_GENERATED}",
            "  set OutputArray particles",
            f"  set PdgCode {{{codes}}}",
            "}",
            f"set ExecutionPath {{VisibleParticles {' '.join(path)} {writer}}}",
            f"set {writer}::Branch {{{written}}}",
        ]
        for name in path:
            for variable, value in self.modules[name].items():
                if _GENERATED in value:
                    visible = value.replace(_GENERATED, "VisibleParticles/particles")
                    lines.append(f"set {name}::{variable} {{{visible}}}")
        return lines

    def fingerprint(self) -> str:
        """Hash the settings that decide tracks and deposits, whatever the pile-up.

        Comments, jet finders, taggers and the choice of branches make no other detector.
        """
        kinds = ("SimpleCalorimeter", "Calorimeter", "DualReadoutCalorimeter", "OldCalorimeter")
        calorimeters = [f"{name}/towers" for kind in kinds for name in self.of_type(kind)]
        settings = {
            name: {k: v for k, v in self.modules[name].items() if "PileUp" not in k}
            for name in self._upstream(calorimeters) or self.path
        }
        return hashlib.sha256(json.dumps(settings, sort_keys=True).encode()).hexdigest()[:8]

    def _inputs(self, settings: Mapping[str, str]) -> list[str]:
        arrays = " ".join(value for variable, value in settings.items() if "Input" in variable)
        return [name for name in _ARRAY.findall(arrays) if name in self.modules]

    def _upstream(self, arrays: Iterable[str]) -> list[str]:
        """Return the modules that some arrays depend on, each after its own inputs."""
        seen: set[str] = set()
        ordered: list[str] = []

        def visit(name: str) -> None:
            if name in self.modules and name not in seen:
                seen.add(name)
                for source in self._inputs(self.modules[name]):
                    visit(source)
                ordered.append(name)

        for array in arrays:
            visit(array.partition("/")[0])
        return ordered

    def _jet_modules(self) -> set[str]:
        """Return the jet finders and all that follows from them.

        Other modules stay though nothing reads them, since some mark their input in place.
        """
        found = set(self.of_type("FastJetFinder"))
        for name in self.path:
            if found.intersection(self._inputs(self.modules[name])):
                found.add(name)
        return found
