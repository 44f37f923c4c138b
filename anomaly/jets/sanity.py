"""The one check that jets make physical sense. To an anomaly finder, a misread is a discovery.

Being odd is no fault: the limits here are those of any jet, whatever made it. A jet that breaks
one is left out. The evidence adds up over chunks, and says whether an input is wrong throughout.
"""

import math
from typing import NamedTuple

import numpy as np

from ..core.typing import Indices, Mask
from ..kernels.sanity import MAX_PT, MAX_RHO, MAX_TRACK_RATIO, PULL_BIN, Fault, Tally, examine_jets
from .arrays import MAX_CONSTITUENTS, JetDefinition, Jets

# Fewer faulty jets than this refuse an input only if they are all that it has.
_FEW, _VERY_FEW = 10, 3
# So many jets that look like showers of hadrons must show a track, and both calorimeters.
_MANY = 50


class _Symptom(NamedTuple):
    """How a fault shows. An input is refused if more than ``tolerance`` of its jets are.

    A fault that ``repeats`` is one of units or layout, so a single jet is evidence enough.
    """

    fields: tuple[str, ...]
    finding: str
    remedy: str
    tolerance: float = 0.1
    repeats: bool = False


_MEV = "MeV? Momenta must be in GeV."
_LINKS = "Were the jets sorted or dropped without renumbering the links? Make the file again."
_SYMPTOMS = {
    Fault.INCOMPLETE: _Symptom(
        ("links", "n_constituents"),
        "lack some of their constituents",
        "Were only the candidates of AK8 jets kept? Produce it with those of AK4 jets, or all.",
        repeats=True,
    ),
    Fault.TOO_LARGE: _Symptom(
        ("links",),
        f"have over {MAX_CONSTITUENTS:,} constituents",
        "Give each jet its own constituents, not the whole event's.",
    ),
    Fault.NOT_FINITE: _Symptom(
        ("pt", "constituents.pt", "constituents.eta", "constituents.hadFraction", "rho"),
        "hold a value that is not finite",
        "Correct the program that wrote them.",
        tolerance=0.5,
    ),
    Fault.ENERGY: _Symptom(("pt",), f"have a pT above {MAX_PT:,}", _MEV, 0.01, repeats=True),
    Fault.RHO: _Symptom(("rho",), f"have a rho outside 0 to {MAX_RHO:,}", _MEV, repeats=True),
    Fault.PHI: _Symptom(
        ("phi", "constituents.phi"),
        "have a phi beyond 2 pi",
        "Degrees? Angles must be in radians.",
        repeats=True,
    ),
    Fault.FRACTION: _Symptom(
        ("constituents.hadFraction",),
        "have a constituent whose hadronic fraction is outside 0 to 1",
        "Percent, or a placeholder for unknown? Write the hadronic fraction of its energy.",
        repeats=True,
    ),
    Fault.SCALE: _Symptom(
        ("constituents.pt", "pt"),
        "differ in pT from the sum of their constituents by a factor of over 100",
        _MEV,
        repeats=True,
    ),
    Fault.DIRECTION: _Symptom(
        ("links", "constituents.eta", "constituents.phi"),
        "point away from their constituents",
        _LINKS,
        tolerance=0.05,
    ),
    Fault.SUM: _Symptom(
        ("constituents.pt", "links"),
        "have constituents that do not add up to their pT",
        f"Are constituents missing, or scaled? {_LINKS}",
        tolerance=0.05,
    ),
    Fault.TRACK_RANGE: _Symptom(
        ("tracks.pt", "tracks.phi"),
        "have a track of negative pT, or with a phi beyond 2 pi",
        "Write pT without the charge's sign, and angles in radians.",
        repeats=True,
    ),
    Fault.TRACK_SCALE: _Symptom(
        ("tracks.pt",),
        f"have tracks with over {MAX_TRACK_RATIO:g} times their pT",
        _MEV,
        tolerance=0.05,
        repeats=True,
    ),
}
_NO_NUMBERS, _NO_JETS = np.empty(0), np.empty(0, bool)


class Examination(NamedTuple):
    """The ``unphysical`` jets, and the ``evidence`` for :func:`diagnose`, which adds up."""

    unphysical: Indices
    evidence: Indices


class Diagnosis(NamedTuple):
    """Why an input cannot be right, and the ``fields`` to blame, such as ``tracks.pt``."""

    fields: tuple[str, ...]
    finding: str
    remedy: str

    def message(self, names: dict[str, str] | None = None) -> str:
        """Word it, with the ``names`` that the fields have in a file, if they come from one."""
        blamed = self.fields if names is None else [names[f] for f in self.fields if f in names]
        return f"{self.finding} (see {', '.join(dict.fromkeys(blamed))}). {self.remedy}"


def examine(jets: Jets, definition: JetDefinition, incomplete: Mask = _NO_JETS) -> Examination:
    """Check jets that pass the cuts. ``incomplete`` marks those known to lack constituents."""
    parts, tracks = jets.constituents, jets.tracks
    has_dxy = "dxy" in tracks.columns and "dxyErr" in tracks.columns
    impact = (tracks["dxy"], tracks["dxyErr"]) if has_dxy else (_NO_NUMBERS, _NO_NUMBERS)
    found = examine_jets(
        (jets.pt, jets.eta, jets.phi, jets.rho),
        (parts.starts, parts.counts),
        (parts["pt"], parts["eta"], parts["phi"], parts["hadFraction"]),
        (tracks.starts, tracks.counts),
        (tracks["pt"], tracks["eta"], tracks["phi"], *impact),
        incomplete,
        (definition.radius, MAX_CONSTITUENTS, definition.track_seeds),
    )
    return Examination(*found)


def diagnose(evidence: Indices, *, representative: bool = True) -> Diagnosis | None:
    """Say why an input is wrong throughout, or return None if at most rare jets are.

    Only of a ``representative`` sample, such as a whole file, can we demand tracks, prompt ones
    among them, and both calorimeters. Jets that a user picked may well all lack one.
    """
    counts = evidence.tolist()
    jets = counts[Tally.JETS]
    for fault, symptom in _SYMPTOMS.items() if counts[Fault.NONE] < jets else ():
        count = counts[fault]
        common = (
            count >= (_VERY_FEW if symptom.repeats else _FEW) and count > symptom.tolerance * jets
        )
        universal = count == jets >= (1 if symptom.repeats else _VERY_FEW)
        if common or universal:
            finding = f"{count:,} of {jets:,} jets {symptom.finding}"
            return Diagnosis(symptom.fields, finding, symptom.remedy)
    if not representative:
        return None
    return _missing_subdetector(counts) or _implausible_pulls(counts[Tally.FIRST_PULL :])


def _missing_subdetector(counts: list[int]) -> Diagnosis | None:
    jets = counts[Tally.JETS]
    if counts[Tally.HADRON_SHOWERS] >= _MANY and not counts[Tally.WITH_ANY_TRACK]:
        return Diagnosis(
            ("tracks.pt",),
            f"there is no track at all in the events of {jets:,} jets",
            "Were tracks dropped, or all taken for pile-up? Write those of the primary vertex.",
        )
    for calorimeter, tally in [("HCAL", Tally.WITH_HCAL), ("ECAL", Tally.WITH_ECAL)]:
        if counts[Tally.WITH_SEVERAL_TRACKS] >= _MANY and not counts[tally]:
            return Diagnosis(
                ("constituents.hadFraction",),
                f"none of {jets:,} jets has any energy in the {calorimeter}",
                "Is it a placeholder? Write the hadronic fraction of each constituent's energy.",
            )
    return None


def _implausible_pulls(pulls: list[int]) -> Diagnosis | None:
    """Look for the peak of width 1 that prompt tracks make, which every collision has."""
    total, sigma = sum(pulls), round(1 / PULL_BIN)
    core, shoulder = sum(pulls[:sigma]), sum(pulls[2 * sigma : 3 * sigma])
    # The core is 16 times the shoulder for prompt tracks, and equal to it for a wide Gaussian.
    too_wide = core + 2 * math.sqrt(core) + 5 < 1.7 * shoulder or core < 0.015 * total - 5
    too_narrow = total >= 2 * _MANY and pulls[0] > 0.9 * total
    if not (too_wide or too_narrow):
        return None
    return Diagnosis(
        ("tracks.dxy", "tracks.dxyErr"),
        f"{core / total:.0%} of {total:,} tracks have an impact parameter within its error, "
        "where 68% of prompt ones do",
        "Is one in mm and the other in cm? Write both in cm.",
    )
