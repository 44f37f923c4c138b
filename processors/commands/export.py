"""``export``: a finder as xgboost and correctionlib JSON."""

import json
from pathlib import Path

from anomaly.finder.export import exported
from anomaly.finder.finder import Finder

from ..outputs.folder import Folder
from ..running.ledger import Ledger


def export(finder: Finder | str | Path, output: str | Path, *, overwrite: bool = False) -> None:
    """Write the BDTs, the table, and a manifest of their inputs to the folder ``output``."""
    reads = [] if isinstance(finder, Finder) else [finder]
    finder = finder if isinstance(finder, Finder) else Finder.load(finder)
    folder = Folder(
        output, "export", {"finder": finder.digest}, {}, reads=reads, overwrite=overwrite
    )
    with folder.store:
        folder.check()
        with folder.publishing(folder.record.with_ledger(Ledger())) as draft:
            for name, data in exported(finder).items():
                (draft.path / name).write_text(json.dumps(data, separators=(",", ":")))
