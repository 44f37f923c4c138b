"""A search in words and tables, made from the contents of search.json."""

from collections.abc import Iterator, Mapping
from typing import Any

from ..core.render import Answer, Table
from .background import BIN_SYSTEMATIC
from .bumps import MIN_FAILING_PAIRS
from .counting import MIN_CONTROL_JETS, MIN_JETS, OTHER_CLASSES_FACTOR
from .significance import DISCOVERY, EVIDENCE

Record = Mapping[str, Any]
_ROWS_SHOWN = 8
# A mistag rate that rests on fewer simulated jets is worth a warning.
_FEW_JETS = 10


def number(value: float | None) -> str:
    """Write three significant digits, or every digit of a count below a million."""
    if value is None:
        return "none"
    return f"{value:,.0f}" if 100 <= abs(value) < 1e6 else f"{value:.3g}"


def answers(record: Record) -> list[Answer]:
    """Say what the bump hunt found, and what the count did."""
    bump, count = record["bump"], record["count"]
    too_few = f"It needs {MIN_FAILING_PAIRS} events with two jets that are not anomalous."
    where = " in the simulated backgrounds" if record["projected"] else ""
    found = [_answer(f"Bump hunt{where}", bump, too_few, record["projected"])]
    if count:
        too_few = (
            f"It needs {MIN_JETS} jets, at a pT where each class has {MIN_CONTROL_JETS} control "
            "jets of the calibration half."
        )
        found.append(_answer(f"Count of single jets{where}", count, too_few, record["projected"]))
    return found


def _where(row: Record, projected: bool) -> str:
    window = f"{row['low']:g} to {row['high']:g} GeV, " if "low" in row else ""
    seen = "from the simulated events' weights" if projected else "observed"
    counts = f"{number(row['observed'])} {seen}, {number(row['expected'])} expected"
    return f"{window}{row['category']}: {counts}, {row['local_z']:.1f} sigma local."


def _answer(name: str, test: Record, too_few: str, projected: bool) -> Answer:
    if test["status"] == "too few events":
        return Answer(f"{name}: too few events", too_few, "warning")
    if test["status"] == "closure fails":
        detail = (
            f"The background misses a looser category by {test['closure_z']:.1f} sigma global, "
            f"so no excess can be trusted. {_where(test['closure'][0], projected)}"
        )
        return Answer(f"{name}: closure fails, and nothing is claimed", detail, "warning")
    if not test["categories"]:
        return Answer(f"{name}: no excess", "No window holds more events than its background.")
    z = test["global_z"]
    if z < EVIDENCE:
        return Answer(
            f"{name}: no significant excess ({z:.1f} sigma global)",
            f"The largest: {_where(test, projected)}",
        )
    strength = "an excess" if z >= DISCOVERY else "evidence of an excess"
    return Answer(f"{name}: {strength}, {z:.1f} sigma global", _where(test, projected), "excess")


def closure_answers(record: Record) -> list[Answer]:
    """Say that closure holds, for the tests in which it does."""
    tests = {"the bump hunt": record["bump"], "the count": record["count"]}
    worst = {
        name: (test["closure_z"], abs(test["closure"][0]["local_z"]))
        for name, test in tests.items()
        if test and test["status"] == "ok" and test["closure"]
    }
    if not worst:
        return []
    detail = " and ".join(
        f"{z:.1f} sigma global ({local:.1f} local) in {name}" for name, (z, local) in worst.items()
    )
    headline = f"Closure holds for {' and '.join(worst)}"
    return [Answer(headline, f"The looser categories stray by at most {detail}.")]


def category_table(title: str, rows: list[Record]) -> Table:
    """List the first categories of a test, or of its closure."""
    columns = {"observed": "observed", "expected": "expected", "error": "its error"}
    columns = {key: label for key, label in columns.items() if rows and key in rows[0]}
    in_windows = bool(rows) and "low" in rows[0]
    lines = []
    for row in rows[:_ROWS_SHOWN]:
        window = [f"{row['low']:g} to {row['high']:g}"] if in_windows else []
        counts = [number(row[key]) for key in columns]
        lines.append([row["category"], *window, *counts, f"{row['local_z']:.1f}"])
    window = ["GeV"] if in_windows else []
    return Table(title, ["category", *window, *columns.values(), "local Z"], lines)


def limit_table(record: Record) -> Table:
    """List each signal's limits: in pb, or as events produced if the luminosity is unknown."""
    unit = "pb" if record["lumi"] else "events"
    columns = {"expected": "expected", "discovery": "for 5 sigma", "untagged": "without the finder"}
    if not record["projected"]:
        columns = {"observed": "observed"} | columns
    rows = [
        [name, *(number(limit[f"{key}_{unit}"]) for key in columns)]
        for name, limit in record["limits"].items()
    ]
    amount = (
        f"cross section at {record['lumi']:g}/fb, in pb" if record["lumi"] else "events produced"
    )
    return Table(f"95% limits on the {amount}", ["signal", *columns.values()], rows)


def region_table(record: Record) -> Table:
    """List the window in which each limit was set."""
    rows = [
        [
            name,
            limit["category"],
            f"{limit['low']:g} to {limit['high']:g}",
            f"{number(limit['background'])} ± {number(limit['background_error'])}",
            number(100 * limit["efficiency"]),
        ]
        for name, limit in record["limits"].items()
        if limit["status"] == "ok"
    ]
    header = ["signal", "category", "GeV", "background", "net efficiency, %"]
    return Table("Where the limits were set", header, rows)


def warnings(record: Record) -> Iterator[str]:
    """Say what weakens this search in particular."""
    for test in filter(None, [record["bump"], record["count"]]):
        if test.get("extrapolated", 0) > 0.5:
            yield (
                "Most jets of the excess lie beyond the finder's calibrated range of pT or "
                "pile-up, where its mistag rates may not hold."
            )
        if test["spills"]:
            yield (
                "The excess reaches into a looser category, which the closure test leaves out: "
                + _where(test["spills"][0], record["projected"])
            )
    if record["count"] and record["count"]["jets_left_out"] > 0:
        yield (
            f"The count leaves out {number(record['count']['jets_left_out'])} jets, at a pT that "
            "the control samples do not cover."
        )
    if record["limits"] and not record["lumi"]:
        yield "Limits are in events produced. Give the data's --lumi for cross sections."
    for name, limit in record["limits"].items():
        if limit["status"] != "ok":
            yield f"{name} has no limit: no window holds enough of it and of the background."
        elif record["projected"] and limit["simulated_jets"] < _FEW_JETS:
            yield (
                f"The limit on {name} rests on a mistag rate from {limit['simulated_jets']} "
                "simulated jets, with one added. Simulate more background."
            )


def assumptions(record: Record) -> Iterator[str]:
    """Say what every search of this kind assumes or leaves out."""
    yield (
        "The bump hunt takes the mistag rate to be smooth in mass, within "
        f"{BIN_SYSTEMATIC:.0%} in each bin. A signal under a peak of photons, electrons or taus "
        "must outgrow what that peak can give."
    )
    if record["count"]:
        percent = 100 * record["count"]["systematic"]
        yield (
            "The count takes the control samples' mistag rates for the data's, within their "
            f"statistical error and {percent:g}% for QCD, or {OTHER_CLASSES_FACTOR * percent:g}% "
            "for the other classes."
        )
    if record["limits"]:
        yield (
            "The limits leave out the trigger, and any error on the luminosity, the signal's "
            "efficiency and the jet energy scale. They use pairs of jets alone. The limit without "
            "the finder takes its background as known exactly."
        )
    if record["projected"]:
        yield (
            "The inputs have cross sections, so limits are those expected from these backgrounds, "
            "and from no others. The bump hunt treats the simulated events as they are."
        )
