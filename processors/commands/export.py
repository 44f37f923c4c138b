"""``export``: a finder as xgboost and correctionlib JSON."""

import json
from pathlib import Path

from anomaly.finder.export import exported
from anomaly.finder.finder import Finder

from ..outputs.folder import Folder


def export(finder: Finder | str | Path, output: str | Path, *, overwrite: bool = False) -> None:
    """Write the BDTs, the table, and a manifest of their inputs to the folder ``output``."""
    finder = finder if isinstance(finder, Finder) else Finder.load(finder)
    folder = Folder(output, "export", {"finder": finder.digest}, {}, overwrite=overwrite)
    with folder.store:
        with folder.publishing({"complete": True}) as scratch:
            for name, data in exported(finder).items():
                (scratch / name).write_text(json.dumps(data, separators=(",", ":")))
        folder.store.delete()
