"""What a layout's TOML file may say. Optional branches are used where a file has them."""

from collections.abc import Container, Iterator
from typing import Annotated, Self

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from anomaly.core.schema import Model
from anomaly.jets.arrays import Algorithm, ConstituentKind

from ..inputs.branch_names import canonical

Branch = Annotated[str, AfterValidator(canonical)]
BranchList = Annotated[list[Branch], BeforeValidator(lambda x: [x] if isinstance(x, str) else x)]


class Cut(Model):
    """A condition on one branch. It is dropped if the file has a branch named in ``unless``."""

    branch: Branch
    above: float | None = None
    below: float | None = None
    bits: int | None = None
    near_vertex: float | None = None
    optional: bool = False
    unless: BranchList = []


class Source(Model):
    """A collection of particles. ``extra`` columns are read along, under their keys."""

    pt: Branch
    eta: Branch
    phi: Branch
    needs: list[Branch] = []
    keep: list[Cut] = []
    extra: dict[str, Branch] = {}

    def cuts(self, present: Container[str]) -> list[Cut]:
        """Return the cuts that apply to a file with these branches."""
        return [
            cut
            for cut in self.keep
            if (cut.branch in present or not cut.optional)
            and not any(name in present for name in cut.unless)
        ]

    def required(self, present: Container[str]) -> list[str]:
        """Return the branches that a file must have."""
        return [self.pt, self.eta, self.phi, *self.needs, *(c.branch for c in self.cuts(present))]

    def used(self, present: Container[str]) -> list[str]:
        """Return the branches that are read, if the file has them, among other words."""
        cuts = [cut.branch for cut in self.cuts(present)]
        return [*_strings(self.model_dump(exclude={"keep", "edges"})), *cuts]

    def usable(self, present: Container[str]) -> bool:
        """Tell whether a file has all that is required."""
        return all(name in present for name in self.required(present))


class Deposits(Source):
    """What jets are made of. Cuts spare the neutral ones, if there is a ``charge``.

    With ``pdg_id``, a hadron's ``had_fraction`` counts where it or ``had_measured`` is above 0.
    ``edges`` holds each tower's bounds in eta and phi.
    """

    had_fraction: Branch | Annotated[float, Field(ge=0, le=1)] | None = None
    had_measured: Branch | None = None
    edges: Branch | None = None
    em: Branch | None = None
    had: Branch | None = None
    pdg_id: Branch | None = None
    charge: Branch | None = None

    @model_validator(mode="after")
    def _check_energy_split(self) -> Self:
        if bool(self.em) != bool(self.had) or not (
            self.em or self.pdg_id or self.had_fraction is not None
        ):
            raise ValueError("give had_fraction, or em and had, or pdg_id.")
        return self

    def required(self, present: Container[str]) -> list[str]:
        """Return the branches that a file must have."""
        split = [self.em, self.had] if self.em else [self.pdg_id or self.had_fraction]
        names = [name for name in (*split, self.charge) if isinstance(name, str)]
        return super().required(present) + names


class Tracks(Source):
    """Charged particles from the primary vertex."""

    charge: Branch | None = None
    dxy: Branch | None = None
    dxy_error: Branch | None = None
    unknown_dxy: float | None = None
    centimetres: float = Field(1.0, gt=0)


class Leptons(Source):
    """Identified leptons, the tags of the ready selections."""

    charge: Branch

    def required(self, present: Container[str]) -> list[str]:
        """Return the branches that a file must have."""
        return [*super().required(present), self.charge]


class Truth(Source):
    """Generated particles. With ``mother`` and ``status``, only the hard ones are taken."""

    pdg_id: Branch
    status: Branch | None = None
    mother: Branch | None = None

    def required(self, present: Container[str]) -> list[str]:
        """Return the branches that a file must have."""
        return super().required(present) + [n for n in (self.pdg_id, self.status, self.mother) if n]


class GivenJets(Model):
    """Jets that the file already holds. Without ``link_deposit``, link i is deposit i."""

    pt: Branch
    eta: Branch
    phi: Branch
    mass: Branch | None = None
    n_constituents: Branch | None = None
    link_jet: Branch
    link_deposit: Branch | None = None
    algorithm: Algorithm = "anti-kt"
    radius: float = 0.4


class Event(Model):
    """One value an event; all are optional. Of a list, the first branch present is used."""

    run: Branch | None = None
    luminosityBlock: Branch | None = None  # noqa: N815
    event: Branch | None = None
    weight: Branch | None = None
    rho: list[Branch] = []
    rho_edges: Branch | None = None
    vertex_z: Branch | None = None
    vertex_index: Branch | None = None
    met_pt: Branch | None = None
    met_phi: Branch | None = None


class Layout(Model):
    """All ``deposits`` are joined; of the ``tracks``, the first that a file has are used."""

    name: str = "custom"
    constituents: ConstituentKind
    detector: str | None = None
    remedy: str = "Check the layout's branch names against the file's."
    event: Event = Event()
    jets: GivenJets | None = None
    deposits: list[Deposits] = Field(min_length=1)
    tracks: list[Tracks] = Field(min_length=1)
    truth: Truth | None = None
    electrons: Leptons | None = None
    muons: Leptons | None = None

    @model_validator(mode="after")
    def _check_links(self) -> Self:
        if self.jets and len(self.deposits) > 1:
            raise ValueError("links can point into one collection of deposits only.")
        return self

    def track_source(self, present: Container[str]) -> Tracks:
        """Return the first tracks that a file has, or else those that it comes nearest to."""
        return min(
            self.tracks,
            key=lambda each: sum(name not in present for name in each.required(present)),
        )

    def required(self, present: Container[str]) -> list[str]:
        """Return the branches that a file must have."""
        sources = [*self.deposits, self.track_source(present)]
        names = [name for source in sources for name in source.required(present)]
        if jets := self.jets:
            names += filter(None, [jets.pt, jets.eta, jets.phi, jets.link_jet, jets.link_deposit])
        return list(dict.fromkeys(names))

    def missing(self, present: Container[str]) -> list[str]:
        """Return the required branches that a file lacks."""
        return [name for name in self.required(present) if name not in present]

    def used(self, present: Container[str], *, truth: bool, track_extras: bool) -> set[str]:
        """Return the branches that jets need; with ``truth``, that and the leptons too."""
        tracks = self.track_source(present)
        if not track_extras:
            tracks = tracks.model_copy(update=dict.fromkeys(("charge", "dxy", "dxy_error")))
        sources: list[Source | None] = [*self.deposits, tracks]
        if truth:
            sources += [self.truth, self.electrons, self.muons]
        names = [name for source in sources if source for name in source.used(present)]
        names += _strings(self.event.model_dump(exclude=None if truth else {"met_pt", "met_phi"}))
        names += _strings(self.jets and self.jets.model_dump())
        return {name for name in names if name in present}

    def names(self, present: Container[str]) -> dict[str, str]:
        """Return the branch behind each field of the jets, to say where a fault lies."""
        deposits, tracks, jets = self.deposits[0], self.track_source(present), self.jets
        axis = jets or deposits
        names = {
            "pt": axis.pt,
            "phi": axis.phi,
            "rho": next((name for name in self.event.rho if name in present), deposits.pt),
            "links": jets.link_jet if jets else deposits.pt,
            "n_constituents": jets and jets.n_constituents,
            "constituents.pt": deposits.pt,
            "constituents.eta": deposits.eta,
            "constituents.phi": deposits.phi,
            "constituents.hadFraction": deposits.had or deposits.had_fraction or deposits.pdg_id,
            "tracks.pt": tracks.pt,
            "tracks.phi": tracks.phi,
            "tracks.dxy": tracks.dxy,
            "tracks.dxyErr": tracks.dxy_error,
        }
        return {field: name for field, name in names.items() if isinstance(name, str)}

    def mentioned(self) -> set[str]:
        """Return every branch that the layout may use, among its other words."""
        return set(_strings(self.model_dump()))


def _strings(data: object) -> Iterator[str]:
    if isinstance(data, str):
        yield data
    elif isinstance(data, dict | list):
        for value in data.values() if isinstance(data, dict) else data:
            yield from _strings(value)
