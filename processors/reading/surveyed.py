"""Files and datasets that have been opened, and the checks on a dataset as a whole."""

import functools
import operator
from collections import Counter
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

from anomaly.core.errors import InputError
from anomaly.core.typing import Indices
from anomaly.jets.arrays import Detector
from anomaly.jets.sanity import diagnose

from ..errors import FileError
from ..inputs.addresses import Address
from ..inputs.metadata import Metadata
from .survey import Contents, Survey
from .weights import Normalisation


class File(NamedTuple):
    """A file with its survey. ``revision`` changes whenever it is written, if that can be told."""

    address: Address
    survey: Survey
    revision: str | None = None

    @property
    def name(self) -> str:
        """What it is called in records and messages."""
        return self.address.name

    def check_sanity(self, evidence: Indices) -> None:
        """Refuse the file if the ``evidence`` of its jets shows it to be wrong throughout."""
        if (diagnosis := diagnose(evidence)) and self.survey.contents:
            raise FileError(diagnosis.message(dict(self.survey.contents.branches)))


@dataclass(frozen=True)
class SurveyedDataset:
    """A dataset's files. It is ``whole`` unless some that were listed are left out."""

    name: str
    metadata: Metadata
    files: list[File]
    whole: bool = True

    @property
    def jet_class(self) -> str:
        """The class of its jets."""
        return self.metadata.class_of(self.name)

    @functools.cached_property
    def contents(self) -> list[Contents]:
        """The different contents of its files, the commonest first."""
        counts = Counter(file.survey.contents for file in self.files)
        return [each for each, _ in counts.most_common() if each]

    @property
    def is_simulation(self) -> bool:
        """Whether it is simulation, and not collision data."""
        return self.metadata.is_simulation(has_weights=any(c.has_weights for c in self.contents))

    def check(self) -> None:
        """Refuse files that would give different jets or weights for the same event."""
        detector = Detector()
        for contents in self.contents:
            usual = self.contents[0]
            fault = usual.jets.conflict(contents.jets) or detector.conflict(contents.jets.detector)
            if contents.layout != usual.layout:
                fault = f"its layout is {contents.layout}, not {usual.layout}"
            elif contents.has_weights != usual.has_weights:
                fault = f"it {'has' if contents.has_weights else 'lacks'} event weights"
            if fault:
                odd, other = self.file_with(contents).name, self.file_with(usual).name
                raise InputError(
                    f"{odd} differs from the other files of the dataset {self.name!r}, such as "
                    f"{other}: {fault}. Give it a dataset of its own, or make it as they were made."
                )
            detector = detector.filled_from(contents.jets.detector)
        if self.metadata.sumw is None and (pooled := self._sum(pooled=True)):
            try:
                pooled.check(counted=False)
            except FileError:
                raise InputError(
                    f"The files of the dataset {self.name!r} lack the piece of their skim that "
                    "holds its sum of weights. List all of its pieces, or give metadata.sumw."
                ) from None

    def file_with(self, contents: Contents) -> File:
        """Return the first file that has some contents."""
        return next(file for file in self.files if file.survey.contents == contents)

    def _sum(self, *, pooled: bool) -> Normalisation | None:
        """Add up the files' normalisations, or only the ``pooled`` ones."""
        surveys = (file.survey for file in self.files if file.survey.pooled or not pooled)
        parts = [each.normalisation for each in surveys if each.normalisation]
        return functools.reduce(operator.add, parts) if parts else None

    def stated_sumw(self) -> float | None:
        """Return ``metadata.sumw``, which holds only for all the files together."""
        if self.metadata.sumw and not self.whole:
            raise InputError(
                f"Events of {self.name!r} were left out, but its metadata.sumw includes them, so "
                "it would weigh too little. Remove metadata.sumw, or repair the files."
            )
        return self.metadata.sumw

    def self_contained(self) -> Self:
        """Give each file its own part of a sum of weights that holds only for several."""
        stated = self.stated_sumw()
        total = self._sum(pooled=stated is None)
        if total is None:
            return self
        total = total._replace(generated_sumw=stated or total.generated_sumw)

        def with_own_part(file: File) -> File:
            own = file.survey.normalisation
            if own is None or not (stated or file.survey.pooled):
                return file
            return file._replace(survey=file.survey._replace(normalisation=total.part(own.holds)))

        files = [with_own_part(file) for file in self.files]
        return replace(self, files=files, metadata=self.metadata.model_copy(update={"sumw": None}))
