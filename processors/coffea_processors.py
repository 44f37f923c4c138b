"""The stages as coffea processors, for users' own ``Runner``."""

import itertools
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple, Self, Unpack

import awkward as ak
from coffea.processor import ProcessorABC

from anomaly.core.errors import InputError
from anomaly.core.typing import Indices
from anomaly.finder.finder import Finder
from anomaly.recipes.model import DEFAULT_RECIPE, Recipe

from .errors import naming
from .inputs.branch_names import canonical
from .inputs.datasets import classes_of, resolve
from .inputs.metadata import Metadata
from .inputs.ttree_pruning import Pruning
from .layouts.detect import mentioned_branches
from .reading.overlaps import find_copies, map_here
from .reading.reader import ReadingOptions
from .reading.surveyed import File, SurveyedDataset
from .reading.user_events import read_events
from .stages.base import Datasets, Stage
from .stages.calibration import Calibration
from .stages.evaluation import Evaluation
from .stages.summary import Summary
from .stages.totals import EVIDENCE, Total
from .stages.training import Training
from .stages.variables import Variables


class _Read(NamedTuple):
    """The ranges of a file that were read, and what the sanity check found in them."""

    file: File
    ranges: list[tuple[int, int]]
    evidence: Indices


@dataclass(frozen=True)
class _Part:
    """What has been read of one dataset, by the files' names and fingerprints."""

    metadata: Metadata
    summary: Summary
    files: dict[tuple[str, str], _Read]

    def joined(self, other: Self, stage: Stage) -> Self:
        files = self.files | other.files
        for key in self.files.keys() & other.files.keys():
            ours, theirs = self.files[key], other.files[key]
            files[key] = _Read(
                ours.file, ours.ranges + theirs.ranges, ours.evidence + theirs.evidence
            )
        return replace(self, summary=stage.add([self.summary, other.summary]), files=files)


class Output(Mapping[str, Any]):
    """A processor's output for some chunks. Outputs add up, and are finished when looked into."""

    def __init__(self, stage: Stage, parts: dict[str, _Part]) -> None:
        self._stage, self._parts = stage, parts

    def __add__(self, other: Self) -> Self:
        parts = self._parts | other._parts
        for name in self._parts.keys() & other._parts.keys():
            parts[name] = self._parts[name].joined(other._parts[name], self._stage)
        return type(self)(self._stage, parts)

    def __deepcopy__(self, _: Any) -> Self:
        return self  # It never changes, and coffea copies what it adds.

    def __getitem__(self, key: str) -> Any:
        return self._contents[key]

    def __iter__(self) -> Iterator[str]:
        return iter(self._contents)

    def __len__(self) -> int:
        return len(self._contents)

    @cached_property
    def _contents(self) -> dict[str, Any]:
        return self.finished(final=False)

    def finished(self, *, final: bool) -> dict[str, Any]:
        """Check the input as the commands do, and finish the stage. No more comes if ``final``."""
        stage, datasets = self._stage, {}
        for name, part in sorted(self._parts.items()):
            whole = True
            for file, ranges, evidence in part.files.values():
                with naming(file.name):
                    file.check_sanity(evidence)
                if any(b[0] < a[1] for a, b in itertools.pairwise(sorted(ranges))):
                    raise _twice(name, file, file)
                whole &= sum(stop - start for start, stop in ranges) == file.survey.entries
            files = [each.file for _, each in sorted(part.files.items())]
            datasets[name] = SurveyedDataset(name, part.metadata, files, whole or not final)
        _refuse_copies(stage, datasets)
        if final:
            stage.check_selections({name: each.metadata for name, each in datasets.items()})
            stage.check_datasets(datasets, map_here)
        output = stage.finish({k: Total(d, self._parts[k].summary) for k, d in datasets.items()})
        return output | {"datasets": {k: d.model_dump() for k, d in output["datasets"].items()}}


def _refuse_copies(stage: Stage, datasets: Datasets) -> None:
    for sample in stage.samples(datasets):
        files = [file for dataset in sample for file in dataset.files]
        for index, original in find_copies(files, map_here).items():
            raise _twice(sample[0].name, original, files[index])


def _twice(dataset: str, first: File, second: File) -> InputError:
    return InputError(
        f"The dataset {dataset!r} holds the same events twice: {first.name} and {second.name} are "
        "one file, or copies. Remove one from the fileset."
    )


class StageProcessor(ProcessorABC):
    """Coffea's protocol on a stage."""

    def __init__(self, stage: Stage) -> None:
        self.stage = stage

    def uproot_options(self, *more_branches: str) -> dict[str, Any]:
        """Return options for a ``Runner``'s call, with which it opens wide NanoAOD files faster.

        The events then have only the branches of jets, and ``more_branches``, such as those that
        a selection uses.
        """
        wanted = {*mentioned_branches(self.stage.reader.layout), *map(canonical, more_branches)}
        return {"custom_classes": Pruning("Events", wanted, hides_fields=True)}

    def process(self, events: ak.Array) -> Output:
        """Process one chunk of NanoEvents."""
        stage = self.stage
        chunk = read_events(events, stage.reader, stage.needs, weighted=True)
        file, name, start = chunk.file, chunk.dataset, chunk.first_entry
        stage.prepare({name: SurveyedDataset(name, chunk.metadata, [file])})
        with naming(file.name):
            if chunk.events == file.survey.entries:
                file.check_sanity(chunk.evidence)
            summary = stage.summarise(chunk)
        about = getattr(events, "metadata", None) or {}
        ranges = [(start, about["entrystop"])] if "entrystop" in about else []
        read = _Read(file, ranges, summary.sums[EVIDENCE])
        files = {(file.name, file.survey.fingerprint): read}
        return Output(stage, {name: _Part(chunk.metadata, summary, files)})

    def postprocess(self, accumulator: Output | dict[str, Any]) -> dict[str, Any]:
        """Finish the output. Refuse events that were counted twice, which coffea allows."""
        return accumulator.finished(final=True) if isinstance(accumulator, Output) else accumulator


class VariablesProcessor(StageProcessor):
    """Computes every variable of every jet that passes the cuts.

    The output has a weighted histogram under each variable's name, with the axes
    ``dataset``, ``selection`` and the variable. ``output["variables"][dataset].value``
    has a record for each jet.

    Args:
        recipe: Gives the jet definition, the variables and their settings.
        keep_jets: Whether to keep the records, which grow with the input.
        reading: See :class:`ReadingOptions`.
    """

    def __init__(
        self,
        recipe: Recipe | str = "paper",
        *,
        keep_jets: bool = True,
        **reading: Unpack[ReadingOptions],
    ) -> None:
        super().__init__(Variables(recipe, keep_jets=keep_jets, **reading))


class TrainingProcessor(StageProcessor):
    """Keeps at most ``recipe.training.max_jets`` jets of each standard class, and fits on them.

    The output's ``finder`` is the :class:`anomaly.Finder`. Datasets of other classes,
    such as signals, are never learnt from.

    Args:
        recipe: A recipe, or the name of a built-in one.
        fileset: The Runner's fileset. It is needed if it has a sample of muons, since that
            changes which objects are read from every file.
        reading: See :class:`ReadingOptions`.
    """

    def __init__(
        self,
        recipe: Recipe | str = DEFAULT_RECIPE,
        *,
        fileset: Mapping[str, Any] | None = None,
        **reading: Unpack[ReadingOptions],
    ) -> None:
        classes = classes_of(resolve(fileset)).values() if fileset else ()
        super().__init__(Training(recipe, classes, **reading))


class CalibrationProcessor(StageProcessor):
    """Sets a finder's thresholds anew, on other control samples or for other rates.

    The BDTs stay as they are, and jets split as in training, so none that fitted a BDT sets a
    threshold. The output's ``finder`` is the new one.

    Args:
        finder: A finder, or the path of one.
        rates: Total rates by class, in addition to those that the finder has.
        reading: See :class:`ReadingOptions`.
    """

    def __init__(
        self,
        finder: Finder | str | Path,
        rates: Mapping[str, float] | None = None,
        **reading: Unpack[ReadingOptions],
    ) -> None:
        super().__init__(Calibration(finder, rates, **reading))


class EvaluationProcessor(StageProcessor):
    """Judges every jet that passes the finder's cuts, and histograms the outcome.

    The output's weighted histograms all begin with the axes ``dataset`` and ``selection``.
    ``segments`` goes on with ``segment`` and ``passed``, and ``counts`` is its unweighted
    twin. ``pt``, ``eta``, ``rho``, each variable and each response go on with that
    quantity and ``passed``; ``A__B`` is the plane of the responses A and B.
    ``output["anomalies"][dataset].value`` has a record for each anomalous jet.

    Args:
        finder: A finder, or the path of one.
        keep_anomalies: Whether to keep the records, which grow with the input.
        extrapolate: Measure input that the finder does not fit; no rate then holds.
        vary: Such as ``jes=0.03``. The output's ``variations`` then has histograms with a last
            axis, ``variation``.
        reading: See :class:`ReadingOptions`.
    """

    def __init__(
        self,
        finder: Finder | str | Path,
        *,
        keep_anomalies: bool = True,
        extrapolate: bool = False,
        vary: Iterable[str] = (),
        **reading: Unpack[ReadingOptions],
    ) -> None:
        super().__init__(
            Evaluation(
                finder, keep_anomalies=keep_anomalies, extrapolate=extrapolate, vary=vary, **reading
            )
        )
