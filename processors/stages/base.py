"""A stage: what is made of each chunk, and of their sum. Commands and processors drive it alike."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Mapping, Sequence
from typing import Any, ClassVar, Unpack

from anomaly.core.errors import InputError, suggest
from anomaly.jets.arrays import JetDefinition
from anomaly.variables import adopt, inputs_needed, user_variables

from ..inputs.metadata import Metadata
from ..reading.chunk import Chunk
from ..reading.code_digest import code_digest
from ..reading.overlaps import Map, refuse_shared_ancestry, refuse_shared_collisions
from ..reading.reader import Reader, ReadingOptions
from ..reading.survey import EVERY_INPUT, Needs
from ..reading.surveyed import SurveyedDataset
from .summary import Summary, added
from .totals import Total

Datasets = dict[str, SurveyedDataset]


class Stage(ABC):
    """Its steps, in order: :meth:`prepare`, :meth:`summarise`, :meth:`add`, :meth:`finish`.

    Args:
        jets: The jets to read, or None for each file's own.
        variables: The variables that are computed, or None if all inputs are wanted.
        reading: See :class:`ReadingOptions`.
    """

    needs_truth: ClassVar[bool] = False
    #: Whether a class's datasets make one sample, in which no event may occur twice.
    pools_classes: ClassVar[bool] = False
    #: The most jets that a summary's ``sample`` keeps, if it has one.
    sample_limit: int | None = None

    def __init__(
        self,
        jets: JetDefinition | None,
        variables: Collection[str] | None,
        **reading: Unpack[ReadingOptions],
    ) -> None:
        self.reader = Reader.from_options(reading)
        inputs = EVERY_INPUT if variables is None else frozenset(inputs_needed(variables))
        self.needs = self.reader.needs(Needs(jets, inputs, self.needs_truth))
        self._user_variables = user_variables(variables or ())

    def __setstate__(self, state: dict[str, Any]) -> None:
        """Register the users' variables wherever the stage is sent."""
        vars(self).update(state)
        adopt(self._user_variables)

    @abstractmethod
    def settings(self) -> dict[str, Any]:
        """Return, as JSON data, what a summary depends on besides the reader and the events."""

    def prepare(self, datasets: Datasets) -> Datasets:
        """Refuse datasets that cannot serve, as far as their surveys show; return those to read."""
        for dataset in datasets.values():
            for contents in dataset.contents:
                if self.needs.jets and (fault := self.needs.jets.conflict(contents.jets)):
                    raise InputError(
                        f"{dataset.file_with(contents).name}: {fault}. Set [jets] in a config to "
                        "match it, or use other input."
                    )
        return datasets

    @abstractmethod
    def summarise(self, chunk: Chunk) -> Summary:
        """Reduce a chunk to plain arrays, with the sums of :func:`.totals.count` among them."""

    def add(self, summaries: Sequence[Summary]) -> Summary:
        """Add up summaries of one dataset."""
        return added(summaries)

    @abstractmethod
    def finish(self, totals: Mapping[str, Total]) -> dict[str, Any]:
        """Make the output, which has a :class:`DatasetRecord` for each of the ``datasets``."""

    def code_key(self, dataset: str, metadata: Metadata) -> list[str]:
        """Return hashes of the users' code that a dataset's summaries depend on."""
        variables = self._user_variables.values()
        return [
            *(each.digest for each in self.reader.selections_of(dataset, metadata)),
            *(f"{each.variable} {code_digest(each.function)}" for each in variables),
        ]

    def check_selections(self, metadata: Mapping[str, Metadata]) -> None:
        """Refuse a selection for a name that no dataset or class has."""
        names = {*metadata, *(each.class_of(name) for name, each in metadata.items())}
        for name in self.reader.selections:
            if name is not None and name not in names:
                advice = suggest(name, sorted(names))
                raise InputError(f"A selection is given for {name!r}, which no input is. {advice}")

    def samples(self, datasets: Datasets) -> list[list[SurveyedDataset]]:
        """Group the datasets among which no event may occur twice."""
        groups: dict[Any, list[SurveyedDataset]] = {}
        for name, dataset in datasets.items():
            selections = self.reader.selections_of(name, dataset.metadata)
            key = (dataset.jet_class, *map(id, selections)) if self.pools_classes else name
            groups.setdefault(key, []).append(dataset)
        return list(groups.values())

    def check_datasets(self, datasets: Datasets, mapping: Map) -> None:
        """Refuse datasets whose files differ in kind, or share events without being copies."""
        for dataset in datasets.values():
            dataset.check()
        for sample in self.samples(datasets):
            files = [file for dataset in sample for file in dataset.files]
            refuse_shared_ancestry(files)
            refuse_shared_collisions(files, self.reader.layout, mapping)
        if self.reader.golden and all(each.is_simulation for each in datasets.values()):
            raise InputError(
                "The luminosity mask applies to no dataset, since all are simulation. "
                "Remove --lumi-mask, or set metadata.isMC to false for collision data."
            )
