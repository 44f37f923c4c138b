"""Print the API reference, from the public names' docstrings. `make docs` runs this."""

import inspect
import re
from collections.abc import Iterator
from functools import cached_property
from typing import Any

import anomaly
import anomaly_processors
from anomaly_processors.reading.reader import ReadingOptions

_MARKUP = re.compile(r"(?::\w+:`~?\.?|``)([^`]+)``?")


def _signature(name: str, function: Any) -> str:
    parameters = [
        each.replace(annotation=each.empty, default=_shown(each.default))
        for each in inspect.signature(function).parameters.values()
        if each.name != "self"
    ]
    return f"{name}{inspect.Signature(parameters)}".replace("=Ellipsis", "=...")


def _shown(default: Any) -> Any:
    plain = isinstance(default, str | float | int | tuple | None)
    return default if plain or default is inspect.Parameter.empty else ...


def _text(thing: Any) -> str:
    """Turn a Google-style docstring into Markdown."""
    text = _MARKUP.sub(r"`\1`", inspect.getdoc(thing) or "")
    text = re.sub(r"^(Args|Attributes):\n", "", text, flags=re.MULTILINE)
    text = re.sub(r"^    (\*{0,2}\w+): ", r"- `\1`: ", text, flags=re.MULTILINE)
    text = re.sub(r"^Returns:\n +", "**Returns.** ", text, flags=re.MULTILINE)
    return re.sub(r"^ {8}", "  ", text, flags=re.MULTILINE)


def _members(owner: type) -> Iterator[str]:
    for name, member in vars(owner).items():
        is_property = isinstance(member, property | cached_property)
        if not name.startswith("_") and (is_property or inspect.isroutine(member)):
            member = member if is_property else getattr(owner, name)
            if summary := _text(member).partition("\n\n")[0]:
                yield f"| `{name if is_property else _signature(name, member)}` | {summary} |"


def _entries(name: str, thing: Any) -> Iterator[str]:
    if inspect.ismodule(thing):
        yield f"### {name}\n\n{_text(thing)}"
        for own in getattr(thing, "__all__", None) or _functions_of(thing):
            yield from _entries(f"{name}.{own}", getattr(thing, own))
        return
    yield f"### {name}"
    if inspect.isfunction(thing) or "__init__" in vars(thing):
        yield f"```python\n{_signature(name, thing)}\n```"
    yield _text(thing)
    if inspect.isclass(thing) and (rows := list(_members(thing))):
        yield "\n".join(["| Member | Meaning |", "|---|---|", *rows])


def _functions_of(module: Any) -> list[str]:
    functions = inspect.getmembers(module, inspect.isfunction)
    return [k for k, each in functions if each.__module__ == module.__name__ and k[0] != "_"]


def reference() -> str:
    """Return the page."""
    parts = ["# API reference", "`make docs` writes this page from the docstrings."]
    for package in (anomaly, anomaly_processors):
        parts.append(f"## {package.__name__}")
        for name in sorted(package.__all__):
            parts += _entries(name, getattr(package, name))
    return "\n\n".join([*parts, *_entries("ReadingOptions", ReadingOptions)])


if __name__ == "__main__":
    print(reference())
