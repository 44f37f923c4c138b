"""A folder of native files with their fileset, which can be given as an input."""

import json
import re
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any

from ..inputs.listing import FOLDER_FILESET
from ..running.store import Store, Stored
from .draft import Draft


def write_native_folder(
    draft: Draft,
    store: Store,
    done: Mapping[str, Sequence[Stored]],
    metadata: Mapping[str, Mapping[str, Any]],
) -> None:
    """Put each dataset's stored files into a draft, and list them in its fileset."""
    files = [
        (dataset, file)
        for dataset, own in done.items()
        for stored in own
        for file in store.output_files(stored)
    ]
    fileset: dict[str, Any] = {}
    for name, (dataset, file) in zip(_names([each for each, _ in files]), files, strict=True):
        draft.link(name, *file)
        entry = fileset.setdefault(dataset, {"files": {}, "metadata": metadata[dataset]})
        entry["files"][name] = "Events"
    (draft.path / FOLDER_FILESET).write_text(json.dumps(fileset, indent=2) + "\n")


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
