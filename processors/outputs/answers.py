"""What an evaluation found, in sentences that claim no more than its tables show."""

from collections.abc import Container, Iterable, Iterator, Mapping, Sequence

from anomaly.core.render import Answer, clipped, counted, listed, percent
from anomaly.core.statistics import TOTAL
from anomaly.results.efficiency import Efficiency, totals
from anomaly.results.rate_checks import Check, Verdict

from ..stages.totals import DatasetRecord
from .record import RunRecord

# In standard deviations of the control jets.
_NOTABLE_SHIFT = 1.0
_CONDITIONS = {"rho": "pile-up density", "n_constituents": "number of constituents"}
_LEFT_OUT = {"unphysical": "unphysical", "not_finite": "not finite", "too_large": "too large"}
_NAME_LENGTH = 40


def answers(run: RunRecord, rows: Sequence[Efficiency], checks: Sequence[Check]) -> list[Answer]:
    """Say how many jets are anomalous, whether the rates hold, and whether the run is whole."""
    found = [_anomalous(run, rows), *_outside(run.datasets), *_rates(run, checks)]
    events = sum(each.events for each in run.datasets.values())
    if run.complete:
        detail = f"{counted(events, 'event was', 'events were')} counted, and none twice."
        return [*found, Answer("The run is complete", detail)]
    left_out = counted(len(run.failed), "file was", "files were")
    detail = f"{left_out} left out; the rest have {counted(events, 'event')}."
    return [Answer("The run is not complete", detail, "warning"), *found]


def _names(names: Iterable[str], most: int = 3) -> str:
    return listed([clipped(name, _NAME_LENGTH) for name in dict.fromkeys(names)], most)


def _anomalous(run: RunRecord, rows: Sequence[Efficiency]) -> Answer:
    datasets = totals(rows, "all").values()
    judged, passed = sum(row.jets for row in datasets), sum(row.passed for row in datasets)
    if not judged:
        return Answer("No jet was judged", "Nothing can be said of this input.", "warning")
    headline = counted(passed, "jet is", "jets are") if passed else "No jet is"
    detail = f"Of {judged:,} judged."
    if beyond := sum(each.anomalous_extrapolated for each in run.datasets.values()):
        detail += f" {counted(beyond, 'of them lies', 'of them lie')} beyond the calibrated range."
    return Answer(f"{headline} anomalous", detail)


def _outside(datasets: Mapping[str, DatasetRecord]) -> Iterator[Answer]:
    if names := [name for name, each in datasets.items() if each.outside]:
        reason = datasets[names[0]].outside[0]
        detail = f"Jets may pass only because the finder does not fit: {reason}."
        yield Answer(f"No rate is claimed for {_names(names)}", detail, "warning")


def _rates(run: RunRecord, all_checks: Sequence[Check]) -> Iterator[Answer]:
    checks = [check for check in all_checks if check.verdict is not Verdict.NO_CLAIM]
    broken = [check for check in checks if check.broken]
    undecided = [check.seen.dataset for check in checks if check.verdict is Verdict.TOO_FEW]
    holding = [check.seen.dataset for check in checks if check.holds]
    if broken:
        headline = counted(len(broken), "promised rate is", "promised rates are")
        others = [
            each.seen.dataset for each in broken if each.seen.dataset != broken[0].seen.dataset
        ]
        detail = _breach(broken[0]) + (f" See also {_names(others)}." if others else "")
        yield Answer(f"{headline} broken", detail, "warning")
    elif not checks:
        if not all(each.outside for each in run.datasets.values()):
            fitting = " that the finder fits" if all_checks else ""
            detail = f"No dataset{fitting} is of a standard class."
            yield Answer("The promised rates were not checked", detail)
    elif not holding:
        yield Answer(
            "Too few jets to check the promised rates", f"In {_names(undecided)}.", "warning"
        )
    elif undecided:
        verb = "holds" if len(holding) == 1 else "hold"
        detail = f"Too few jets to tell for {len(undecided):,}, in {_names(undecided)}."
        yield Answer(f"{len(holding):,} of {len(checks):,} promised rates {verb}", detail)
    else:
        headline = "The promised rates hold" if len(holding) > 1 else "The promised rate holds"
        yield Answer(headline, f"On {_names(holding, 6)}.")


def _breach(check: Check) -> str:
    """Write a rate beside its target, in the segment or the range of pT that decides the check."""
    rate, segment = check.seen.efficiency, check.promise.segment
    where = "" if segment == TOTAL else f" in {segment}"
    if check.broken and not check.broken_overall:
        name, excess = max(check.excesses.items(), key=lambda item: item[1].low)
        rate, where = float(excess.value), f" at {name}"
    name, target = _names([check.seen.dataset]), percent(check.promise.target)
    return f"Of {name}, {percent(rate)}% pass{where}, for a target of {target}%."


def _merged(notes: Iterable[str], datasets: Container[str]) -> Iterator[str]:
    """Give once, with their names, a note that several datasets share."""
    names: dict[str, list[str]] = {}
    for note in notes:
        name, _, text = note.partition(": ")
        if name in datasets:
            names.setdefault(text, []).append(name)
        else:
            yield note
    for text, own in names.items():
        yield f"{_names(own)}{', each' if len(own) > 1 else ''}: {text}"


def caveats(run: RunRecord) -> Iterator[str]:
    """Word what had no effect, the jets left out, and the distance from the control samples."""
    yield from _merged(run.notes, run.datasets)
    for field, why in _LEFT_OUT.items():
        counts = {name: getattr(each, field) for name, each in run.datasets.items()}
        if total := sum(counts.values()):
            names = _names([name for name, count in counts.items() if count])
            yield f"{names}: {counted(total, 'jet was', 'jets were')} left out as {why}."
    for key, words in _CONDITIONS.items():
        shifts = {
            name: seen
            for name, each in run.datasets.items()
            if (seen := each.conditions.get(key)) and not each.outside
            if abs(seen.shift or 0) > _NOTABLE_SHIFT
        }
        if shifts:
            most = max(shifts.values(), key=lambda each: abs(each.shift or 0))
            yield (
                f"{_names(shifts)}: the mean {words} {'reaches' if len(shifts) > 1 else 'is'}"
                f" {most.mean:.1f}, against {most.training_mean:.1f} in training "
                f"({most.shift:+.1f} standard deviations). If these are standard jets, the rates "
                "may not hold; calibrate on control samples like them."
            )
