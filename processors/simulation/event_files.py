"""LHE and HepMC files, cut into batches in one pass."""

import hashlib
import lzma
import re
import zlib
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple

import fsspec
from fsspec.utils import infer_compression

from anomaly.core.errors import InputError


class Format(NamedTuple):
    """A text format: its Delphes program, and how a listing and an event begin and end."""

    program: str
    opening: bytes
    event: bytes
    closing: bytes


LHE = Format("DelphesPythia8", b"<LesHouchesEvents", b"<event", b"</LesHouchesEvents>")
_FORMATS = [
    LHE,
    *(
        Format(program, b"HepMC::%s-START" % name, b"E ", b"HepMC::%s-END_EVENT_LISTING" % name)
        for program, name in [("DelphesHepMC2", b"IO_GenEvent"), ("DelphesHepMC3", b"Asciiv3")]
    ),
]
_CROSS_SECTION_LINES = (b"C ", b"A 0 GenCrossSection ")
# What generators call the nominal weight. MadGraph's shower adds the merging scale.
_NOMINAL = re.compile(r"|0|default|nominal|weight(_merging=[\d.]+)?", re.IGNORECASE)
_BLOCK, _SAMPLE_BYTES = 1 << 24, 1 << 21


@dataclass
class Listing:
    """A run of events under one header; joined HepMC files have several.

    ``batches`` are the offsets at which the batches begin, and then the last one's end.
    """

    start: int
    batches: list[int] = field(default_factory=list)
    events: int = 0
    nominal_weight: int = 0
    cross_section: float = 0.0


@dataclass(frozen=True)
class Excerpt:
    """One batch of a file: the byte ranges of its header and of its events.

    A HepMC file also gives the place of its nominal weight, and a cross section in pb.
    """

    path: Path
    format: Format
    ranges: tuple[tuple[int, int], ...]
    events: int
    nominal_weight: int
    cross_section: float

    def beginning(self) -> str:
        """Return the file's header, and some thousands of LHE events after it."""
        (start, _), (first, _) = self.ranges
        with self.path.open("rb") as source:
            source.seek(start)
            return source.read(first - start + _SAMPLE_BYTES).decode(errors="replace")

    def write(self, target: Path) -> None:
        """Write the excerpt as a whole file of its own."""
        with self.path.open("rb") as source, target.open("wb") as out:
            for start, stop in self.ranges:
                source.seek(start)
                while block := source.read(min(_BLOCK, stop - source.tell())):
                    out.write(block)
            out.write(self.format.closing + b"\n")


def cut(path: Path, size: int, most: int | None, unpacked: Path) -> tuple[list[Excerpt], str]:
    """Return excerpts of up to ``size`` events, and a digest of them all.

    Workers cannot seek in a compressed file, so that is copied to ``unpacked`` as it is read.
    """
    compression = infer_compression(path.name)
    if path.suffix.lower() == ".zst" and not compression:
        raise InputError(f"{path}: reading Zstandard needs `pip install zstandard`. Or unpack it.")
    digest = hashlib.sha256()
    try:
        with fsspec.open(path, "rb", compression=compression, expand=False) as source:
            if compression:
                with unpacked.open("wb") as copy:
                    kind, listings = _scan(path, _lines(source, digest, copy), size, most)
            else:
                kind, listings = _scan(path, _lines(source, digest, None), size, most)
    except (OSError, EOFError, zlib.error, lzma.LZMAError) as error:
        raise InputError(f"{path}: cannot be read ({error}). Check the file.") from None
    events = sum(each.events for each in listings)
    if not events or events < (most or 0):
        raise InputError(f"{path} holds only {events:,} events. Lower --events, or leave it out.")
    excerpts = [
        Excerpt(
            unpacked if compression else path,
            kind,
            ranges=((each.start, each.batches[0]), (start, each.batches[number + 1])),
            events=min(size, each.events - number * size),
            nominal_weight=each.nominal_weight,
            cross_section=each.cross_section,
        )
        for each in listings
        for number, start in enumerate(each.batches[:-1])
    ]
    return excerpts, digest.hexdigest()


def _lines(source: BinaryIO, digest: Any, copy: BinaryIO | None) -> Iterator[tuple[int, bytes]]:
    """Yield each line with its offset, and note it in the digest and the copy."""
    offset = 0
    for line in source:
        digest.update(line)
        if copy:
            copy.write(line)
        yield offset, line.lstrip()
        offset += len(line)


def _scan(
    path: Path, lines: Iterator[tuple[int, bytes]], size: int, most: int | None
) -> tuple[Format, list[Listing]]:
    formats: list[Format] = []
    listings: list[Listing] = []
    start = 0
    for offset, line in lines:
        if line.startswith(b"HepMC::Version"):
            start = offset
        if kind := next((each for each in _FORMATS if line.startswith(each.opening)), None):
            left = None if most is None else most - sum(each.events for each in listings)
            formats.append(kind)
            listings.append(_scan_listing(path, lines, kind, Listing(start), size, left))
            if listings[-1].events == left:
                break
    if not listings:
        raise InputError(f"{path}: neither LHE nor HepMC text. Check the file and its suffix.")
    if len(set(formats)) > 1 or formats.count(LHE) > 1:
        raise InputError(
            f"{path} is several files joined, which only those of one HepMC version may be. "
            "Simulate each of them by itself."
        )
    return formats[0], listings


def _scan_listing(
    path: Path,
    lines: Iterable[tuple[int, bytes]],
    kind: Format,
    listing: Listing,
    size: int,
    most: int | None,
) -> Listing:
    notable = (kind.event, kind.closing, kind.opening, b"N ", b"W ", *_CROSS_SECTION_LINES)
    for offset, line in lines:
        if not line.startswith(notable) or line.startswith(b"<eventgroup"):
            continue
        is_event = line.startswith(kind.event)
        if line.startswith(kind.closing) or (is_event and listing.events == most):
            listing.batches.append(offset)
            return listing
        if line.startswith(kind.opening):
            break
        if is_event:
            if listing.events % size == 0:
                listing.batches.append(offset)
            listing.events += 1
        elif kind != LHE:
            _note(listing, line.decode(errors="replace").strip())
    raise InputError(f"{path} ends before its closing line, so it is cut short. Produce it again.")


def _note(listing: Listing, line: str) -> None:
    """Take the weights' names, or the generator's latest estimate of the cross section."""
    if found := re.match(r"(?:C|A 0 GenCrossSection) +([\d.]+(?:[eE][-+]?\d+)?)", line):
        listing.cross_section = float(found[1])
        return
    if line.startswith("N ") and listing.events == 1:
        names = re.findall(r'"([^"]*)"', line)
    elif line.startswith("W ") and not listing.events:
        names = line[2:].split("\\|")
    else:
        return
    nominal = (place for place, name in enumerate(names) if _NOMINAL.fullmatch(name))
    listing.nominal_weight = next(nominal, 0)
