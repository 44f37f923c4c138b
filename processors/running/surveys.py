"""Opening every file on the workers, and keeping what was learnt for the next run."""

import functools
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import NamedTuple

from pydantic import ConfigDict, TypeAdapter

from ..inputs.addresses import Address
from ..inputs.metadata import Metadata
from ..inputs.opening import open_events, revision
from ..inputs.places import write_whole
from ..layouts.detect import mentioned_branches
from ..layouts.schema import Layout
from ..reading.survey import Contents, Needs, Survey, shared, survey
from ..reading.surveyed import File
from ..version import code_version
from .pool import Pool
from .store import Store, key_of
from .tasks import Failure

# Fewer files are opened faster than their surveys are kept.
_WORTH_KEEPING = 20
# The distinct contents; and by each file's key, its revision, its contents' place, and the rest.
_Kept = tuple[list[Contents | None], dict[str, tuple[str, int, Survey]]]


class Listed(NamedTuple):
    """A file as a dataset lists it."""

    dataset: str
    address: Address
    metadata: Metadata


class Surveys:
    """The surveys of a run's files, for some ``needs``."""

    def __init__(self, store: Store, needs: Needs, layout: Layout | None) -> None:
        self._needs, self._layout = needs, layout
        jets = needs.jets and needs.jets.model_dump()
        asked = jets, sorted(needs.inputs), needs.truth, layout and layout.model_dump()
        self.key = key_of(asked, code_version())
        self._path = store.shelf.path(self.key, "surveys")

    def take(self, listed: Sequence[Listed], pool: Pool) -> list[File | Failure]:
        """Survey each file, unless it is unchanged since it last was."""
        known = dict(self._load())
        keys = [_key(each) for each in listed]
        items = [
            (each.address, each.metadata, known[key][0] if key in known else None)
            for each, key in zip(listed, keys, strict=True)
        ]
        task = functools.partial(_survey_unless_known, self._needs, self._layout)
        files: dict[int, File | Failure] = {}
        anything_new = False
        for index, result in pool.map_small(task, items, "Opening"):
            if isinstance(result, Failure):
                files[index] = result
                continue
            written, new = result
            anything_new |= new is not None
            # Each survey arrives with its own copy of the contents, which is most of its size.
            found = new._replace(contents=shared(new.contents)) if new else known[keys[index]][1]
            files[index] = File(listed[index].address, found, written)
        if anything_new and len(listed) >= _WORTH_KEEPING:
            self._save({keys[index]: f for index, f in files.items() if isinstance(f, File)})
        return [files[index] for index in range(len(listed))]

    def _load(self) -> Iterator[tuple[str, tuple[str, Survey]]]:
        with suppress(OSError, ValueError, IndexError):
            data = self._path.read_bytes()
            contents, files = _json().validate_json(data)
            for key, (written, place, rest) in files.items():
                yield key, (written, rest._replace(contents=contents[place]))

    def _save(self, files: dict[str, File]) -> None:
        places: dict[Contents | None, int] = {}
        kept = {
            key: (
                file.revision,
                places.setdefault(file.survey.contents, len(places)),
                file.survey._replace(contents=None),
            )
            for key, file in files.items()
            # A query may be what picks the file, and it is not in the key.
            if file.revision and file.name == file.address.url
        }
        write_whole(self._path, _json().dump_json((list(places), kept)))


@functools.cache
def _json() -> TypeAdapter[_Kept]:
    return TypeAdapter(_Kept, config=ConfigDict(ser_json_bytes="base64", val_json_bytes="base64"))


def _key(listed: Listed) -> str:
    address, metadata = listed.address, listed.metadata
    normalised = metadata.isMC, metadata.xsec is None, metadata.sumw is None
    return f"{address.name} {address.tree} {normalised}"


def _survey_unless_known(
    needs: Needs, layout: Layout | None, item: tuple[Address, Metadata, str | None]
) -> tuple[str | None, Survey | None]:
    address, metadata, known_revision = item
    # Before the file is read, so that a change in between is noticed later.
    written = revision(address)
    if written and written == known_revision:
        return written, None
    with open_events(address, mentioned_branches(layout)) as file:
        return written, survey(file, needs, layout, metadata)
