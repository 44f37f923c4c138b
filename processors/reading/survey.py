"""A file is understood once, when it is opened. Its chunks inherit that."""

from collections import Counter
from collections.abc import Iterator
from functools import cache
from itertools import chain
from typing import NamedTuple

import numpy as np

from anomaly.core.schema import Model
from anomaly.jets.arrays import Detector, JetDefinition
from anomaly.variables import OptionalInput

from ..errors import FileError
from ..inputs.event_file import EventFile
from ..inputs.metadata import Metadata
from ..layouts.branches import Branches
from ..layouts.detect import choose_layout
from ..layouts.particles import deposit_columns
from ..layouts.schema import Layout
from ..layouts.stamp import Ancestor, Stamp, read_stamp
from .event_ids import collision_ids, described, repeated, spans_of
from .weights import Normalisation, WeightSums, event_weights

# The first step is for what the first events usually show; the others bound the memory.
_FIRST_STEP, _LIST_STEP, _SCALAR_STEP = 50, 20_000, 2_000_000
_BARREL_ETA = 1.0
EVERY_INPUT: frozenset[OptionalInput] = frozenset(("track charges", "impact parameters", "rho"))


class Needs(NamedTuple):
    """What a stage reads: the ``jets`` (None for a file's own), optional ``inputs``, and truth."""

    jets: JetDefinition | None = None
    inputs: frozenset[OptionalInput] = EVERY_INPUT
    truth: bool = False


class Contents(Model):
    """What the files of a dataset have in common.

    ``jets`` says how they are made; its cuts mean something only if the file is ``skimmed``.
    ``offers`` holds those of the optional inputs that were asked about and are there.
    ``branches`` pairs each field of the jets with the branch that it is read from.
    """

    layout: str
    jets: JetDefinition
    skimmed: bool
    offers: frozenset[OptionalInput]
    has_weights: bool
    branches: tuple[tuple[str, str], ...]

    def definition(self, wanted: JetDefinition | None) -> JetDefinition:
        """Return the definition of the jets that the file gives when ``wanted`` ones are read."""
        return self.jets if wanted is None else _with_cuts(self.jets, wanted)


@cache
def _with_cuts(own: JetDefinition, wanted: JetDefinition) -> JetDefinition:
    return own.model_copy(update=wanted.model_dump(include={"min_pt", "max_eta", "track_seeds"}))


class Survey(NamedTuple):
    """What is known of a file before its events are read.

    Attributes:
        size: About the bytes of the branches that are needed.
        fingerprint: What its copies share; no other file does, if it ``has_uuid``.
        contents: None if it has no events, which then need no branches.
        normalisation: None if the weights of its events say all that is known.
        pooled: Whether that holds only together with the dataset's other such files.
        ancestors: The files that it was skimmed from.
        blocks: For collision data, the bytes of its luminosity blocks' spans.
        width: How many branches it has.
    """

    tree: str
    entries: int
    size: int
    fingerprint: str
    has_uuid: bool
    contents: Contents | None
    normalisation: Normalisation | None
    pooled: bool = False
    ancestors: tuple[Ancestor, ...] = ()
    blocks: bytes = b""
    width: int = 0


def survey(
    file: EventFile, needs: Needs, given: Layout | None, metadata: Metadata | None
) -> Survey:
    """Understand an open file. With no ``metadata``, weights and event numbers do not matter."""
    stamp, identity = read_stamp(file.title), (file.fingerprint(), file.uuid is not None)
    if not file.entries:
        empty = Normalisation.of(WeightSums(), file.generated())
        empty.check(counted=False)
        return Survey(file.tree, 0, 0, *identity, contents=None, normalisation=empty)

    layout = choose_layout(file.branches, needs.jets.constituents if needs.jets else None, given)
    contents = Contents(
        layout=layout.name,
        jets=_jets(file, layout, stamp, needs.jets),
        skimmed=bool(stamp and layout.jets),
        offers=frozenset(each for each in needs.inputs if _offers(file, layout, each)),
        has_weights=layout.event.weight in file.branches,
        branches=tuple(layout.names(file.branches).items()),
    )
    if contents.skimmed and needs.jets:
        _check_cuts(contents.jets, needs.jets)
    normalisation, blocks = None, b""
    # In the first format, one piece of a skim could hold the sum of weights of them all.
    pooled = bool(stamp and stamp.version == 1)
    if metadata:
        normalisation = _normalisation(file, layout, metadata, ours=bool(stamp), pooled=pooled)
        if not metadata.is_simulation(has_weights=contents.has_weights):
            blocks = _blocks(file, layout)
    used = layout.used(file.branches, truth=needs.truth, track_extras=bool(needs.inputs))
    return Survey(
        file.tree,
        file.entries,
        file.size_of(used),
        *identity,
        contents=shared(contents),
        normalisation=normalisation,
        pooled=pooled,
        ancestors=stamp.ancestors if stamp else (),
        blocks=blocks,
        width=len(file.branches),
    )


@cache
def shared(contents: Contents | None) -> Contents | None:
    """Return one object for equal contents, so that many files' surveys stay small."""
    return contents


def pieces(file: EventFile, step: int = _SCALAR_STEP, first: int = 0) -> Iterator[Branches]:
    """Go through a file in steps, from the entry ``first``."""
    for start in range(first, file.entries, step):
        yield Branches.of_file(file, start, start + step)


def _jets(
    file: EventFile, layout: Layout, stamp: Stamp | None, wanted: JetDefinition | None
) -> JetDefinition:
    if stamp:
        kind, detector = stamp.jets.constituents, stamp.jets.detector
    else:
        kind, detector = layout.constituents, _detector(file, layout)
    if not layout.jets:
        made = wanted or JetDefinition()
    elif stamp:
        made = stamp.jets
    else:
        made = JetDefinition(algorithm=layout.jets.algorithm, radius=layout.jets.radius)
    return made.model_copy(update={"constituents": kind, "detector": detector})


def _detector(file: EventFile, layout: Layout) -> Detector:
    """Take the commonest size of the barrel's ECAL and HCAL towers in the first events."""
    sizes: dict[str, Counter] = {"ecal_tower": Counter(), "hcal_tower": Counter()}
    branches = Branches.of_file(file, 0, _FIRST_STEP)
    for source in layout.deposits:
        if source.edges and source.edges in branches:
            edges = branches.flat(source.edges, like=source.pt).reshape(-1, 4).astype(float)
            widths = (edges[:, 1::2] - edges[:, ::2]).round(4)
            deposits = deposit_columns(branches, source)
            central = (np.abs(deposits["eta"]) < _BARREL_ETA) & (widths > 0).all(axis=1)
            hadronic = deposits["hadFraction"]
            for name, has_energy in [("ecal_tower", hadronic < 1), ("hcal_tower", hadronic > 0)]:
                sizes[name].update(map(tuple, widths[central & has_energy].tolist()))
    commonest = {name: seen.most_common(1)[0][0] for name, seen in sizes.items() if seen}
    return Detector(name=layout.detector, **commonest)


def _offers(file: EventFile, layout: Layout, wanted: OptionalInput) -> bool:
    present, tracks = file.branches, layout.track_source(file.branches)
    if wanted == "rho":
        return not layout.jets or any(name in present for name in layout.event.rho)
    if wanted == "track charges":
        return tracks.charge in present
    if not (tracks.dxy in present and tracks.dxy_error and tracks.dxy_error in present):
        return False
    # Delphes writes the branches even if it smears nothing. One measured track settles it.
    has_tracks = False
    for branches in chain(
        [Branches.of_file(file, 0, _FIRST_STEP)], pieces(file, _LIST_STEP, _FIRST_STEP)
    ):
        errors = branches.flat(tracks.dxy_error)
        if (errors > 0).any():
            return True
        has_tracks |= len(errors) > 0
    return not has_tracks


def _check_cuts(cuts: JetDefinition, wanted: JetDefinition) -> None:
    if wanted.min_pt < cuts.min_pt or wanted.max_eta > cuts.max_eta:
        raise FileError(
            f"it was skimmed to pT > {cuts.min_pt:g} and |eta| < {cuts.max_eta:g}, but jets with "
            f"pT > {wanted.min_pt:g} and |eta| < {wanted.max_eta:g} are wanted. Skim it again."
        )


def _normalisation(
    file: EventFile, layout: Layout, metadata: Metadata, *, ours: bool, pooled: bool
) -> Normalisation | None:
    runs = file.generated()
    if runs.sumw is None and metadata.sumw is None:
        return None
    holds = WeightSums()
    for branches in pieces(file):
        holds += WeightSums.of(event_weights(branches, layout, holds.events))
    if layout.event.weight not in file.branches and runs.events is not None and not ours:
        # Its events weigh 1 each here, whatever they weighed in the generator.
        runs = runs._replace(sumw=runs.events)
    normalisation = Normalisation.of(holds, runs)
    try:
        if not pooled:
            # Our own files round their part of the count.
            normalisation.check(counted=runs.events is not None and not ours)
    except FileError:
        if metadata.sumw is None:
            raise
        return Normalisation(holds, holds.weight, holds.events)
    return normalisation


def _blocks(file: EventFile, layout: Layout) -> bytes:
    event = layout.event
    if not all(name in file.branches for name in (event.run, event.event)):
        return b""
    ids = collision_ids(pieces(file), layout)
    if not len(ids) or (len(ids) > 1 and not np.ptp(ids["event"])):
        return b""  # One number for all events is a placeholder.
    if len(twice := repeated(ids)):
        raise FileError(
            f"it holds {len(twice):,} collisions more than once, such as {described(ids[twice[0]])}"
            ". Was it merged from files that overlap? If it is simulation, set metadata.isMC."
        )
    return spans_of(ids).tobytes()
