"""Tables and explanations as HTML and LaTeX, in which users' names stay text."""

from collections.abc import Iterable
from functools import cache
from typing import Any, NamedTuple

_LATEX = str.maketrans(
    {character: f"\\{character}" for character in "#$%&_{}"}
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"}
    | {"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}", "±": r"$\pm$"}
    # After a row's end, these two would be read as its options.
    | {"[": "{[}", "*": "{*}", "\n": " ", "\r": " "}
)


class Table(NamedTuple):
    """The first cell of each row names it; the others are figures."""

    title: str
    header: list[str]
    rows: list[list[str]]


def percent(share: float) -> str:
    """Write a share in percent, with two decimals or, if it is small, two digits."""
    return f"{100 * share:.2f}" if share == 0 or share >= 1e-3 else f"{100 * share:.2g}"


def with_interval(share: float, low: float, high: float) -> str:
    """Write a fraction and its interval in percent."""
    return f"{percent(share)} ({percent(low)} to {percent(high)})"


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


def latex(tables: Iterable[Table]) -> str:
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
