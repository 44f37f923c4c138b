"""Wording, and tables and pages as HTML and LaTeX, in which users' names stay text."""

from collections.abc import Iterable, Sequence
from functools import cache
from typing import Any, NamedTuple

_LATEX = str.maketrans(
    {character: f"\\{character}" for character in "#$%&_{}"}
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"}
    | {"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}", "±": r"$\pm$"}
    | {"\N{MULTIPLICATION SIGN}": r"$\times$"}
    # After a row's end, these two would be read as its options.
    | {"[": "{[}", "*": "{*}", "\n": " ", "\r": " "}
)


class Table(NamedTuple):
    """The first cell of each row names it; the others are figures."""

    title: str
    header: list[str]
    rows: list[list[str]]


class Answer(NamedTuple):
    """What a page opens with. Its ``tone`` is "plain", "warning" or "excess"."""

    headline: str
    detail: str
    tone: str = "plain"


def counted(count: int, singular: str, plural: str | None = None) -> str:
    """Write "1 jet" or "1,200 jets"; or, given a ``plural``, "1 jet is" or "2 jets are"."""
    return f"{count:,} {singular if count == 1 else plural or singular + 's'}"


def listed(items: Sequence[str], most: int = 3) -> str:
    """Write "a, b and c", or "a, b, c and 997 more"."""
    shown = [*items[:most], f"{len(items) - most:,} more"] if len(items) > most else items
    return " and ".join(filter(None, [", ".join(shown[:-1]), *shown[-1:]]))


def clipped(text: str, most: int) -> str:
    """Leave out the middle of a text that is longer than ``most``."""
    return text if len(text) <= most else f"{text[: (most - 1) // 2]}…{text[-(most // 2) :]}"


def shortened(table: Table, rows: int = 200, width: int = 200) -> Table:
    """Keep a table's first ``rows``, and say so; clip its cells to a ``width``."""
    title = table.title
    if len(table.rows) > rows:
        title += f" (the first {rows} of {len(table.rows):,} rows)"
    cells = [[clipped(cell, width) for cell in row] for row in table.rows[:rows]]
    return Table(title, table.header, cells)


def percent(share: float) -> str:
    """Write a fraction in percent, with two decimals or, if it is small, two digits."""
    return f"{100 * share:.2f}" if share == 0 or share >= 1e-3 else f"{100 * share:.2g}"


def with_error(share: float, low: float, high: float) -> str:
    """Write a fraction in percent, with half of its interval."""
    return f"{percent(share)} ± {percent((high - low) / 2)}"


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
