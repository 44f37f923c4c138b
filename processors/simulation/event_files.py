"""LHE and HepMC files, cut into batches without parsing their events."""

import hashlib
import itertools
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import fsspec

from anomaly.core.errors import InputError

# By Delphes program: what starts an event, and what ends the file.
_MARKS = {
    "DelphesPythia8": (b"<event", b"</LesHouchesEvents>"),
    "DelphesHepMC2": (b"E ", b"HepMC::IO_GenEvent-END_EVENT_LISTING"),
    "DelphesHepMC3": (b"E ", b"HepMC::Asciiv3-END_EVENT_LISTING"),
}


def _open(path: str) -> Any:
    return fsspec.open(path, "rb", compression="infer", expand=False)


@dataclass(frozen=True)
class Excerpt:
    """The bytes from ``start`` to ``stop`` of a file whose header ends at ``header``."""

    path: str
    program: str
    header: int
    start: int
    stop: int

    def write(self, target: Path) -> None:
        """Write the excerpt as a whole file of its own."""
        with _open(self.path) as source, target.open("wb") as out:
            out.write(source.read(self.header))
            source.seek(self.start)
            while block := source.read(min(1 << 24, self.stop - source.tell())):
                out.write(block)
            out.write(_MARKS[self.program][1] + b"\n")


def cut(path: str, size: int, most: int | None) -> tuple[list[tuple[Excerpt, int]], str]:
    """Return excerpts of up to ``size`` events with their counts, and a digest of them all."""
    try:
        with _open(path) as source:
            program = _program(path, source.read(1 << 16))
            source.seek(0)
            starts, events, digest = _scan(path, source, program, size, most)
    except (OSError, EOFError) as error:
        raise InputError(
            f"{path}: cannot be read ({error}). Check the path and the file."
        ) from None
    if not events or events < (most or 0):
        raise InputError(f"{path} holds only {events:,} events. Lower --events, or leave it out.")
    excerpts = [
        (Excerpt(path, program, starts[0], start, stop), min(size, events - number * size))
        for number, (start, stop) in enumerate(itertools.pairwise(starts))
    ]
    return excerpts, digest


def _program(path: str, head: bytes) -> str:
    signs = {b"<LesHouches": "DelphesPythia8", b"IO_GenEvent": "DelphesHepMC2"}
    for sign, program in (signs | {b"Asciiv3": "DelphesHepMC3"}).items():
        if sign in head:
            return program
    raise InputError(f"{path}: neither LHE nor HepMC text. Check the file and its suffix.")


def _scan(
    path: str, source: Any, program: str, size: int, most: int | None
) -> tuple[list[int], int, str]:
    opening, closing = _MARKS[program]
    starts: list[int] = []
    events, offset, digest = 0, 0, hashlib.sha256()
    for line in source:
        text = line.lstrip()
        is_event = text.startswith(opening) and not text.startswith(b"<eventgroup")
        if text.startswith(closing) or (is_event and events == most):
            return [*starts, offset], events, digest.hexdigest()
        if is_event:
            starts += [offset] * (events % size == 0)
            events += 1
        digest.update(line)
        offset += len(line)
    raise InputError(f"{path} ends before its closing line, so it is cut short. Produce it again.")
