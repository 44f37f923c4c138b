"""The manual's page on the variables, generated from their declarations."""

import math
import sys
from collections.abc import Iterable, Sequence

from . import extended, paper
from .definitions import Variable, VariableSettings
from .glossary import GLOSSARY

_PAGE = """\
<!-- Generated: python -m anomaly.variables.manual > docs/variables.md -->
# Variables

Every built-in variable, with its exact definition. The recipe `paper` uses the first table, and
`extended` both. In Python, `anomaly.variables.VARIABLES[name]` holds the same facts. To add your
own, see [python.md](python.md). Equation numbers are those of arXiv:1707.07084.

A jet whose pT, direction, mass or any variable in use is not finite is counted apart and never
judged. Track charges, impact parameters and rho are optional: a finder that is trained without one
leaves out the variables that need it, and a finder that uses one refuses input that lacks it.

## Settings

These are the keys of a recipe's table `[variables]`. A recipe may override the defaults.

{settings}

## Terms

{terms}

## The paper's variables

{paper}

## The extended variables

Every fraction z also depends on what P is made of, and tracks are chosen around the jet's axis.

{extended}
"""


def _table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    lines = [header, ["---"] * len(header), *rows]
    return "\n".join(f"| {' | '.join(cells)} |" for cells in lines)


def _range(variable: Variable) -> str:
    if variable.maximum == math.inf:
        return f"{variable.minimum:g} or more"
    return f"{variable.minimum:g} to {variable.maximum:g}"


def _variables(variables: Iterable[Variable]) -> str:
    rows = (
        [f"`{v.name}`", v.meaning, v.definition, v.unit, _range(v), ", ".join(v.inputs)]
        for v in variables
    )
    return _table(["Name", "Meaning", "Definition", "Unit", "Range", "Inputs"], rows)


def page() -> str:
    """Return the page, as Markdown."""
    settings = (
        [f"`{name}`", str(field.default), field.description or ""]
        for name, field in VariableSettings.model_fields.items()
    )
    return _PAGE.format(
        settings=_table(["Key", "Default", "Meaning"], settings),
        terms=_table(["Term", "Meaning"], GLOSSARY.items()),
        paper=_variables(paper.VARIABLES),
        extended=_variables(extended.VARIABLES),
    )


if __name__ == "__main__":
    sys.stdout.buffer.write(page().encode())
