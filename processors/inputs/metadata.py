"""The few keys of a dataset's metadata that mean something here."""

from collections.abc import Mapping
from typing import Any, Self

from pydantic import Field

from anomaly.core.schema import Model


class Metadata(Model):
    """``xsec`` is in pb; ``sumw`` is the sum of generated weights, if the files do not hold it."""

    label: str | None = None
    xsec: float | None = Field(None, gt=0)
    sumw: float | None = Field(None, gt=0)
    isMC: bool | None = None  # noqa: N815

    @classmethod
    def of(cls, dataset: str, metadata: Mapping[str, Any]) -> Self:
        """Pick our keys, in any letter case; other frameworks' keys are no fault."""
        ours = {name.lower(): name for name in cls.model_fields}
        picked = {ours[k.lower()]: v for k, v in metadata.items() if str(k).lower() in ours}
        if str(picked.get("isMC")).lower() == "false":
            # Frameworks give collision data a dummy cross section.
            picked.pop("xsec", None)
        return cls.parse(picked, f"The metadata of the dataset {dataset!r}")

    def class_of(self, dataset: str) -> str:
        """Return the class of a dataset's jets."""
        return (self.label or dataset).strip().lower()
