"""The search's page: one file, which opens with the answer."""

from collections.abc import Mapping, Sequence

from ..core.render import Table, render
from ..plots.style import embedded, png
from . import figures, summary
from .analysis import Analysis
from .excess import Excess
from .summary import number

_JETS_SHOWN = 4


def page(
    analysis: Analysis,
    record: summary.Record,
    excesses: Mapping[str, Excess],
    meanings: Mapping[str, str],
    notes: Sequence[str],
    provenance: Mapping[str, str],
) -> str:
    """Return report.html.

    Args:
        analysis: What the figures show.
        record: The contents of search.json.
        excesses: What the excess of the ``bump`` and that of the ``count`` are, if there are any.
        meanings: The kinds of jet, in plain words.
        notes: What qualifies the answers.
        provenance: What was run, on what.
    """
    hunt, counting, kinds = analysis.hunt, analysis.counting, analysis.data.kinds
    images = {}
    if hunt.bumps or hunt.closure:
        images["bump"] = png(figures.spectra(hunt, kinds))
    if counting and counting.enough_events:
        images["count"] = png(figures.counts(counting, kinds))
    sections = [
        {
            "title": title,
            "image": embedded(images[key]),
            "tables": [
                summary.category_table(
                    "The most significant categories", record[key]["categories"]
                ),
                summary.category_table("Closure in looser categories", record[key]["closure"]),
            ],
            "excess_tables": _excess_tables(excesses[key], meanings) if key in excesses else [],
            "jets": excesses[key].jets[:_JETS_SHOWN] if key in excesses else [],
        }
        for key, title in [("bump", "The bump hunt"), ("count", "The count of single jets")]
        if key in images
    ]
    limits = [summary.limit_table(record), summary.region_table(record)]
    return render(
        "search",
        answers=[*summary.answers(record), *summary.closure_answers(record)],
        notes=notes,
        sections=sections,
        limit_tables=[table for table in limits if table.rows],
        assumptions=list(summary.assumptions(record)),
        provenance=provenance,
    )


def _excess_tables(excess: Excess, meanings: Mapping[str, str]) -> list[Table]:
    kinds = [
        [f"{name}: {meanings[name]}" if name in meanings else name, number(weight)]
        for name, weight in excess.kinds.items()
    ]
    features = [
        [
            f"{name}: {meaning}",
            str(jets),
            f"{median:.3g}",
            nearest,
            f"{low:.3g} to {high:.3g}",
        ]
        for name, meaning, jets, median, nearest, low, high in excess.features
    ]
    return [
        Table("Its kinds of jet", ["kind", "observed"], kinds),
        Table(
            f"What sets its {len(excess.jets)} example jets apart",
            ["variable", "jets", "their median", "nearest class", "its central 68%"],
            features,
        ),
    ]
