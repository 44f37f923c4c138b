"""LHE files with several jet multiplicities, which the shower must match or merge."""

import itertools
import re
from collections.abc import Iterator
from pathlib import Path

from anomaly.core.errors import InputError

_RUN_CARD = re.compile(r"<MGRunCard>(.*?)</MGRunCard>", re.DOTALL | re.IGNORECASE)
_PARAMETER = re.compile(r"^[ \t]*([^\s#=]+)[ \t]*=[ \t]*(\w+)", re.MULTILINE)
_PROCESS = re.compile(r"^[ \t]*(?:generate|add process)[ \t]+([^@#,\[\n]*)", re.MULTILINE)
_EVENT = re.compile(r"<event\b[^>]*>\s*(\d+)[^\n]*\n(.*?)</event>", re.DOTALL)
_SWITCHED_ON = re.compile(
    r"^\s*(JetMatching:(merge|doFxFx)|Merging:do\w+)[\s=]+(on|yes|true|ok|1)\b",
    re.IGNORECASE | re.MULTILINE,
)
_SWITCHED_OFF = re.compile(r"^\s*JetMatching:merge\b", re.IGNORECASE | re.MULTILINE)
_MLM, _FXFX, _UNLOPS = 1, 3, 4
# MadGraph's own choice of the matching scale, as a multiple of xqcut.
_MATCHING_SCALE = 1.5


def merging_settings(path: Path, sample: str, card: str) -> list[str]:
    """Return the Pythia settings that an LHE file needs, beyond those of the user's ``card``.

    ``sample`` is the file's header and first events. MLM matching follows from the header.
    Other schemes need choices that it does not hold, and are refused without them.
    """
    if _SWITCHED_ON.search(card) or _SWITCHED_OFF.search(card):
        return []
    run = _run_card(sample)
    scheme, flavours = run.get("ickkw", 0), int(run.get("maxjetflavor", 4))
    declared = _jet_multiplicities(sample)
    most_jets = max([*itertools.chain(*declared), *_light_partons(sample, flavours)], default=0)
    has_merging_cut = max(run.get("ktdurham", 0), run.get("ptlund", 0)) > 0
    if scheme == _MLM and run.get("xqcut", 0) > 0:
        return [
            "JetMatching:merge = on",
            "JetMatching:scheme = 1",
            "JetMatching:setMad = off",
            f"JetMatching:qCut = {_MATCHING_SCALE * run['xqcut']:g}",
            f"JetMatching:nJetMax = {most_jets}",
            f"JetMatching:nQmatch = {flavours}",
            f"JetMatching:clFact = {run.get('alpsfact', 1):g}",
            "JetMatching:coneRadius = 1",
            "JetMatching:etaJetMax = 1000",
            "Beams:setProductionScalesFromLHEF = on",
        ]
    if scheme == _FXFX:
        cause = "it was made for FxFx merging (ickkw = 3)"
        needed = (
            "JetMatching:merge = on, JetMatching:doFxFx = on, JetMatching:setMad = off, "
            f"JetMatching:qCutME = {run.get('ptj', 10):g}, JetMatching:qCut (at least twice "
            "that), JetMatching:nJetMax, and MadGraph's shower settings for MC@NLO"
        )
    elif scheme == _UNLOPS:
        cause = "it was made for UNLOPS merging (ickkw = 4)"
        needed = "the Merging:doUNLOPS switches, Merging:Process, Merging:TMS and Merging:nJetMax"
    elif scheme > 0 or has_merging_cut or any(len(counts) > 1 for counts in declared):
        cause = "it holds several jet multiplicities, as for CKKW-L merging"
        needed = (
            "Merging:doKTMerging = on or Merging:doPTLundMerging = on, Merging:Process, "
            f"Merging:TMS and Merging:nJetMax = {most_jets}"
        )
    else:
        return []
    raise InputError(
        f"{path}: {cause}, and an unmerged shower would count jets twice. Simulate a Pythia card "
        f"(.cmnd) that has Beams:LHEF = {path.name}, {needed}. To shower it unmerged, write "
        "JetMatching:merge = off there."
    )


def _run_card(sample: str) -> dict[str, float]:
    """Return the numbers of MadGraph's run card, whose lines read ``value = name``."""
    found = _RUN_CARD.search(sample)
    return {
        name.lower(): float(value.lower().replace("d", "e"))
        for value, name in _PARAMETER.findall(found[1] if found else "")
        if re.fullmatch(r"[-+]?(\d+\.?\d*|\.\d+)([eEdD][-+]?\d+)?", value)
    }


def _jet_multiplicities(sample: str) -> list[set[int]]:
    """Return the numbers of jets that each process of MadGraph's process card comes with."""
    found: dict[tuple[str, ...], set[int]] = {}
    for process in _PROCESS.findall(sample):
        words = [word for word in process.split() if "=" not in word]
        others = tuple(word for word in words if word != "j")
        found.setdefault(others, set()).add(len(words) - len(others))
    return list(found.values())


def _light_partons(sample: str, flavours: int) -> Iterator[int]:
    """Yield each event's number of light partons that are no resonance's decay products."""
    light = {"21", *map(str, range(1, flavours + 1))}
    for count, body in _EVENT.findall(sample):
        particles = [line.split() for line in body.splitlines()[: int(count)]]
        yield sum(
            fields[0].lstrip("-") in light and fields[1] == "1" and fields[2] in ("1", "2")
            for fields in particles
            if len(fields) > 2
        )
