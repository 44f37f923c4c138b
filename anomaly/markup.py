"""Tables and explanations as HTML and LaTeX, in which users' names stay text."""

from collections.abc import Iterable
from functools import cache
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from .tables import Table

_LATEX = str.maketrans(
    {character: f"\\{character}" for character in "#$%&_{}"}
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"}
    | {"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}", "±": r"$\pm$"}
    # After a row's end, these two would be read as its options.
    | {"[": "{[}", "*": "{*}", "\n": " ", "\r": " "}
)


@cache
def _templates() -> Any:
    import jinja2

    return jinja2.Environment(
        loader=jinja2.PackageLoader("anomaly"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )


def render(template: str, **context: Any) -> str:
    """Fill one of the HTML templates."""
    return _templates().get_template(f"{template}.html").render(**context)


def latex(tables: Iterable["Table"]) -> str:
    """Return tables that need no LaTeX package."""
    lines = []
    for title, header, rows in tables:
        head, *body = (
            " & ".join(c.translate(_LATEX) for c in row) + r" \\" for row in [header, *rows]
        )
        lines += [r"\begin{table}\centering", rf"\caption{{{title.translate(_LATEX)}}}"]
        lines += [rf"\begin{{tabular}}{{l{'r' * (len(header) - 1)}}}", head, r"\hline", *body]
        lines += [r"\end{tabular}", r"\end{table}", ""]
    return "\n".join(lines)
