"""The detector to simulate: one of this package, a stock card, or the user's own."""

import hashlib
import shutil
import tempfile
from dataclasses import dataclass
from pathlib import Path

from anomaly.core.errors import InputError, suggest
from anomaly.jets.arrays import ConstituentKind, Detector

from .delphes_card import DelphesCard, inline_sources, read_card
from .programs import CARDS, CrashError, Programs

OWN_DETECTORS = ("paper", "cms")
STOCK_CARDS = {
    "delphes-cms": "delphes_card_CMS.tcl",
    "delphes-atlas": "delphes_card_ATLAS.tcl",
    "delphes-hllhc": "delphes_card_HLLHC.tcl",
}
PILEUP_FILE = "library.pileup"

_KINDS: dict[str, ConstituentKind] = {"towers": "towers", "flow": "particle flow"}
_OWN_PILEUP, _MAX_PILEUP = 40.0, 300
# K_S and the hyperons: the standard particles that Pythia decays, though c tau is over 10 mm.
_LONG_LIVED = (310, 3112, 3122, 3222, 3312, 3322, 3334)


@dataclass(frozen=True)
class DetectorChoice:
    """What the user asked for. ``folder`` is that of their own card."""

    label: str
    card: str
    constituents: ConstituentKind
    pileup: float | None
    folder: Path | None = None

    def settings(self) -> dict[str, object]:
        """Describe the choice for run.json."""
        described = {"detector": self.label, "constituents": self.constituents}
        digest = hashlib.sha256(self.card.encode()).hexdigest()[:16] if self.folder else None
        return described | {"pileup": self.pileup, "detector_card": digest}


@dataclass(frozen=True)
class DetectorSetup:
    """A detector that is ready to run.

    ``merger`` is its module that adds pile-up, and ``pileup_file`` the card's own library.
    """

    identity: Detector
    card: str
    constituents: ConstituentKind
    merger: str | None = None
    pileup: float = 0.0
    pileup_file: Path | None = None

    def text(self, seed: int, events: int) -> str:
        """Return the card of one run."""
        settings = {"RandomSeed": seed, "MaxEvents": events, "SkipEvents": 0}
        lines = [self.card, *(f"set {name} {value}" for name, value in settings.items())]
        if self.merger:
            lines.append(f"set {self.merger}::MeanPileUp {self.pileup:g}")
            lines.append(f"set {self.merger}::PileUpFile {PILEUP_FILE}")
        return "\n".join([*lines, ""])

    @property
    def is_own(self) -> bool:
        """Whether it is this package's, with photon conversions and impact parameters."""
        return self.identity.name in OWN_DETECTORS

    @property
    def decays(self) -> list[str]:
        """The Pythia settings that decay hadrons as in this detector's control samples."""
        return [f"{code}:mayDecay = off" for code in _LONG_LIVED] if self.is_own else []


def choose_detector(
    detector: str | None, card: str | Path | None, constituents: str, pileup: float | None
) -> DetectorChoice:
    """Check the options, and read the user's card. This needs no programs."""
    if detector and card:
        raise InputError("A card is a detector of its own. Remove --detector or --card.")
    if constituents not in _KINDS:
        raise InputError(f"Unknown constituents {constituents!r}. {suggest(constituents, _KINDS)}")
    if pileup is not None and not 0 <= pileup <= _MAX_PILEUP:
        raise InputError(f"The mean pile-up must be from 0 to {_MAX_PILEUP}, not {pileup:g}.")
    kind, name = _KINDS[constituents], str(card or detector or "paper")
    if card and (path := Path(card).expanduser().absolute()).is_file():
        text = inline_sources(read_card(path), path.parent)
        return DetectorChoice(path.name, text, kind, pileup, path.parent)
    if name in OWN_DETECTORS:
        text = "".join(read_card(CARDS / f"{part}.tcl") for part in ("common", name))
        return DetectorChoice(name, text, kind, _OWN_PILEUP if pileup is None else pileup)
    if name in STOCK_CARDS:
        return DetectorChoice(name, f"source {STOCK_CARDS[name]}", kind, pileup)
    if not card:
        known = [*OWN_DETECTORS, *STOCK_CARDS]
        raise InputError(f"Unknown detector {name!r}. {suggest(name, known)} Or give --card FILE.")
    # It may be one of the installed cards, which only the workers need have.
    return DetectorChoice(name, "", kind, pileup)


def set_up(programs: Programs, choice: DetectorChoice) -> DetectorSetup:
    """Evaluate the card, and fit it to write what is read."""
    text = inline_sources(choice.card or _installed(programs, choice.label), programs.cards)
    card = _describe(programs, choice.label, text)
    own = choice.label in OWN_DETECTORS and not choice.folder
    identity = Detector(name=choice.label if own else _name(programs, card))
    text += "\n" + card.changes(choice.constituents)
    mergers = card.of_type("PileUpMerger")
    if not mergers:
        if choice.pileup:
            raise InputError(
                f"{choice.label} has no PileUpMerger, so it cannot add pile-up. Remove --pileup, "
                "or use a card such as delphes_card_CMS_PileUp.tcl."
            )
        return DetectorSetup(identity, text, choice.constituents)

    settings = card.modules[mergers[0]]
    pileup = float(settings.get("MeanPileUp", 10)) if choice.pileup is None else choice.pileup
    library = choice.folder and choice.folder / settings.get("PileUpFile", "")
    library = library if library and library.is_file() else None
    return DetectorSetup(identity, text, choice.constituents, mergers[0], pileup, library)


def _installed(programs: Programs, name: str) -> str:
    cards = {path.name: path for path in sorted(programs.cards.rglob("*.tcl"))}
    if name not in cards:
        raise InputError(
            f"{name}: there is no such file, and Delphes has no such card in {programs.cards}. "
            "Check the path."
        )
    return inline_sources(read_card(cards[name]), cards[name].parent)


def _describe(programs: Programs, label: str, text: str) -> DelphesCard:
    with tempfile.TemporaryDirectory(prefix="anomaly-") as name:
        Path(name, "detector.tcl").write_text(text, encoding="utf-8")
        shutil.copy(CARDS / "describe.tcl", name)
        try:
            return DelphesCard.parse(label, programs.run(Path(name), "tclsh", "describe.tcl"))
        except CrashError as error:
            raise InputError(
                f"{label} cannot be read as a Delphes card: {error}. Correct that line."
            ) from None


def _name(programs: Programs, card: DelphesCard) -> str:
    """Name a card by its detector, so that a copy of a stock card is that card."""
    fingerprint = card.fingerprint()
    for name, file in STOCK_CARDS.items():
        if _describe(programs, file, _installed(programs, file)).fingerprint() == fingerprint:
            return name
    return f"card-{fingerprint}"
