"""The command line, with its start-up."""

import shutil
from collections.abc import Iterator
from pathlib import Path

from samples import DEMO, QCD, branches_of, repeated
from timing import Row, command, row


def rows(_: Path, scratch: Path) -> Iterator[Row]:
    """Time each command: the better of two runs, so with its kernels compiled."""
    train, small, out = DEMO / "train.json", DEMO / "test/qcd.root", scratch / "out"
    finder, results = ["-o", scratch / "finder.json"], ["-o", out, "--workers", 1]
    large = {n: repeated(branches_of(QCD), scratch / f"{n}.root", n) for n in (400_000, 4_000_000)}
    more = [
        *(f"{c}={DEMO}/train/{c}.root" for c in ("photon", "electron", "tau")),
        f"qcd={large[400_000]}",
    ]
    command("evaluate", "paper", small, "-o", scratch / "kept")
    runs: dict[str, list[object]] = {
        "--help": ["--help"],
        "inspect": ["inspect", small],
        "skim, 3,000 events": ["skim", small, *results],
        "skim, 400,000 events": ["skim", large[400_000], *results],
        "train, paper, 24,000 events": ["train", train, "--recipe", "paper", *finder],
        "train, paper, 412,000 events": ["train", *more, "--recipe", "paper", *finder],
        "train, extended, 24,000 events": ["train", train, *finder],
        "calibrate, extended, 24,000 events": ["calibrate", "extended", train, *finder],
        "calibrate, extended, 412,000 events": ["calibrate", "extended", *more, *finder],
        "evaluate, paper, 3,000 events": ["evaluate", "paper", small, *results],
        "evaluate, extended, 3,000 events": ["evaluate", "extended", small, *results],
        **{
            f"evaluate, paper, {n:,} events": ["evaluate", "paper", p, *results]
            for n, p in large.items()
        },
        "evaluate, extended, 4,000,000 events": [
            "evaluate",
            "extended",
            large[4_000_000],
            *results,
        ],
        "search, extended, 400,000 events": ["search", "extended", large[400_000], *results],
        "report": ["report", scratch / "kept"],
        "export, extended": ["export", "extended", "-o", out],
    }
    for name, arguments in runs.items():
        costs = []
        for _run in range(2):
            costs.append(command(*arguments))
            shutil.rmtree(out, ignore_errors=True)
        yield row(f"`anomaly` {name}", min(costs))
