"""A folder of native files with their fileset, which can be given as an input."""

import json
import re
import shutil
from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from ..inputs.filesets import FOLDER_FILESET


def write_native_folder(
    folder: Path, files: Sequence[tuple[str, Path]], metadata: Mapping[str, Mapping[str, Any]]
) -> None:
    """Put each dataset's stored files into a folder, and list them in its fileset."""
    fileset: dict[str, Any] = {}
    for name, (dataset, stored) in zip(_names([each for each, _ in files]), files, strict=True):
        try:
            # A second name for the stored file, so that being able to resume costs no space.
            (folder / name).hardlink_to(stored)
        except OSError:  # AFS and EOS have no such links.
            shutil.copyfile(stored, folder / name)
        entry = fileset.setdefault(dataset, {"files": {}, "metadata": metadata[dataset]})
        entry["files"][name] = "Events"
    (folder / FOLDER_FILESET).write_text(json.dumps(fileset, indent=2) + "\n")


def _names(datasets: list[str]) -> list[str]:
    """Name a file after each dataset, with a number where names would meet."""
    stems = [re.sub(r"[^\w-]+", "_", name, flags=re.ASCII).strip("_-")[:100] for name in datasets]
    stems = [stem or "jets" for stem in stems]
    totals, numbers = Counter(stem.lower() for stem in stems), Counter[str]()
    names = []
    for stem in stems:
        numbers[stem.lower()] += 1
        number = f".{numbers[stem.lower()]:05}" if totals[stem.lower()] > 1 else ""
        names.append(f"{stem}{number}.root")
    return names
