"""The settings of the paper's method."""

from pydantic import Field

from ...bdt.trees import VariableName
from ...core.schema import Model
from ..base import TableSettings
from ..settings import ClassName, Veto


class Pair(Model):
    """A BDT that tells one standard class from another (Table 3)."""

    signal: ClassName
    background: ClassName
    variables: list[VariableName] = Field(min_length=1)

    @property
    def name(self) -> str:
        """The name of the BDT's response."""
        return f"{self.signal}_vs_{self.background}"


class SmoothedTable(TableSettings):
    """A table whose cells are ranked by counts that are smoothed over ``smoothing`` cells."""

    smoothing: float = Field(ge=0, le=10)


class PaperSettings(Model):
    """The BDTs of Table 3, the table that their responses span, and the vetoes of Table 4."""

    bdts: list[Pair] = Field(min_length=1)
    vetoes: list[Veto]
    table: SmoothedTable
