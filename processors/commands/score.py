"""``score``: every jet of some files, as a table to explore."""

import logging
import tempfile
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Unpack

from anomaly.finder.finder import Finder

from ..inputs.datasets import Input, resolve
from ..outputs.anomalies import read_tables
from ..reading.reader import ReadingOptions
from ..running.job import Job
from ..running.options import Running
from ..running.store import Store
from ..stages.scoring import Scoring

if TYPE_CHECKING:
    import pandas as pd

log = logging.getLogger(__name__)


def score(
    finder: Finder | str | Path,
    inputs: Input | Iterable[Input],
    *,
    extrapolate: bool = False,
    running: Running | None = None,
    **reading: Unpack[ReadingOptions],
) -> "pd.DataFrame":
    """Return a row for every jet that passes the finder's cuts. The table must fit in memory.

    Its columns are those of ``anomalies.parquet``, without the particles, and with ``anomalous``
    and ``judged``.

    Args:
        finder: A finder, or the path of one.
        inputs: Filesets, files, globs, folders or URLs.
        extrapolate: Measure datasets that the finder does not fit; no rate then holds.
        running: Where and how to run.
        reading: See :class:`ReadingOptions`.
    """
    stage = Scoring(finder, extrapolate=extrapolate, **reading)
    job = Job(stage, resolve(inputs), running)
    with (
        tempfile.TemporaryDirectory(prefix="anomaly-") as scratch,
        Store(Path(scratch, "work")) as store,
    ):
        stage.finish(job.run(store))
        table = read_tables(store.rows(each)[0] for own in job.loop.done.values() for each in own)
    for line in job.ledger.remarks():
        log.warning(line)
    jets = table.to_pandas()
    jets.loc[~jets.judged, ["segment", "kind"]] = None
    return jets
