"""What an evaluation found, in sentences that claim no more than its tables show."""

from collections.abc import Iterator, Mapping, Sequence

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


def _names(names: Sequence[str]) -> str:
    return listed([clipped(name, _NAME_LENGTH) for name in dict.fromkeys(names)])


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
    open_ = [check.seen.dataset for check in checks if check.verdict is Verdict.TOO_FEW]
    holding = [check.seen.dataset for check in checks if check.holds]
    if broken:
        headline = counted(len(broken), "promised rate is", "promised rates are")
        cases = [f"{_names([check.seen.dataset])} {worst_case(check)}" for check in broken]
        yield Answer(f"{headline} broken", f"{listed(cases, 2)}.", "warning")
    elif not checks:
        if not all(each.outside for each in run.datasets.values()):
            fitting = " that the finder fits" if all_checks else ""
            detail = f"No dataset{fitting} is of a standard class."
            yield Answer("The promised rates were not checked", detail)
    elif not holding:
        yield Answer("Too few jets to check the promised rates", f"In {_names(open_)}.", "warning")
    elif open_:
        verb = "holds" if len(holding) == 1 else "hold"
        detail = f"Too few jets to tell for {len(open_):,}, in {_names(open_)}."
        yield Answer(f"{len(holding):,} of {len(checks):,} promised rates {verb}", detail)
    else:
        headline = "The promised rates hold" if len(holding) > 1 else "The promised rate holds"
        detail = listed([clipped(name, _NAME_LENGTH) for name in dict.fromkeys(holding)], 6)
        yield Answer(headline, f"On {detail}.")


def worst_case(check: Check) -> str:
    """Write a rate beside its target, in the segment or the range of pT that decides the check."""
    rate, segment = check.seen.efficiency, check.promise.segment
    where = "" if segment == TOTAL else f" in {segment}"
    if check.broken and not check.broken_overall:
        name, excess = max(check.excesses.items(), key=lambda item: item[1].low)
        rate, where = float(excess.value), f" at {name}"
    return f"{percent(rate)}% for {percent(check.promise.target)}%{where}"


def caveats(run: RunRecord) -> Iterator[str]:
    """Word what had no effect, the jets left out, and the distance from the control samples."""
    yield from run.notes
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
                f"{_names(list(shifts))}: the mean {words} {'reaches' if len(shifts) > 1 else 'is'}"
                f" {most.mean:.1f}, against {most.training_mean:.1f} in training "
                f"({most.shift:+.1f} standard deviations). If these are standard jets, the rates "
                "may not hold; calibrate on control samples like them."
            )
