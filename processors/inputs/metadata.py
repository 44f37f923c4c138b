"""The few keys of a dataset's metadata that mean something here."""

import difflib
from collections.abc import Mapping
from typing import Any, Self

from pydantic import Field

from anomaly.core.errors import InputError
from anomaly.core.schema import Model

# What other frameworks call our keys, without case or punctuation.
_OTHER_NAMES = {
    "xsec": ("xs", "xsection", "xsecpb", "crosssection", "crosssectionpb"),
    "sumw": ("sumweights", "sumofweights", "sumgenweights", "geneventsumw", "sumwgt"),
    "label": (),
    "isMC": (),
}


class Metadata(Model):
    """``xsec`` is in pb; ``sumw`` is the sum of generated weights, if the files do not hold it."""

    label: str | None = None
    xsec: float | None = Field(None, gt=0)
    sumw: float | None = Field(None, gt=0)
    isMC: bool | None = None  # noqa: N815

    @classmethod
    def of(cls, dataset: str, metadata: Mapping[str, Any]) -> Self:
        """Pick our keys, in any letter case. Refuse a near miss of one that is not given."""
        source = f"The metadata of the dataset {dataset!r}"
        picked: dict[str, Any] = {}
        for key, value in metadata.items():
            if (ours := _our_key(key)) and picked.setdefault(ours, value) is not value:
                raise InputError(f"{source} gives {ours} twice, in two spellings. Keep one.")
        for key in foreign_keys(metadata):
            if (meant := _near_miss(key)) and meant not in picked:
                raise InputError(f"{source} has the unknown key {key!r}. Did you mean {meant!r}?")
        if str(picked.get("isMC")).lower() == "false":
            # Frameworks give collision data a dummy cross section.
            picked.pop("xsec", None)
        return cls.parse(picked, source)

    def class_of(self, dataset: str) -> str:
        """Return the class of a dataset's jets."""
        return (self.label or dataset).strip().lower()

    def is_simulation(self, *, has_weights: bool) -> bool:
        """Tell simulation from collision data, which has neither weights nor a cross section."""
        return has_weights or self.xsec is not None if self.isMC is None else self.isMC


def _our_key(key: object) -> str | None:
    return next((ours for ours in _OTHER_NAMES if ours.lower() == str(key).lower()), None)


def foreign_keys(metadata: Mapping[str, Any]) -> list[str]:
    """Return the keys that have no effect here, such as other frameworks'."""
    return [str(key) for key in metadata if not _our_key(key)]


def _near_miss(key: str) -> str | None:
    spellings = {
        name: ours for ours, more in _OTHER_NAMES.items() for name in (ours.lower(), *more)
    }
    bare = "".join(filter(str.isalnum, key.lower()))
    nearest = difflib.get_close_matches(bare, spellings, n=1, cutoff=0.8)
    swapped = [name for name in spellings if sorted(name) == sorted(bare)]
    return next((spellings[name] for name in [*nearest, *swapped]), None)
