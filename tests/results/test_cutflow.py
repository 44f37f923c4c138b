import awkward as ak
import numpy as np
import pytest

import anomaly_processors as processors
from anomaly_processors.outputs.terminal import show_results
from helpers import QUIET, csv_rows, write_tree


def test_acceptance_times_efficiency_after_a_filter_and_a_selection(finder, qcd, tmp_path, capsys):
    weights = np.random.default_rng(1).uniform(0.5, 2, 600).astype(np.float32)
    runs = {"genEventSumw": [5000.0], "genEventCount": [4000]}
    path = write_tree(tmp_path / "in.root", qcd | {"genWeight": weights}, Runs=runs)
    results = processors.evaluate(
        finder,
        {"s": [path]},
        tmp_path / "out",
        selection=lambda e, _: e.event % 2 == 0,
        running=QUIET,
    )
    kept = qcd["event"].to_numpy() % 2 == 0
    tagged = kept & ak.any(finder.score(processors.read_jets(path)).anomalous, axis=1).to_numpy()

    own = results.cutflows["s"]
    assert own[:4] == (4000, 600, kept.sum(), tagged.sum())
    assert own.efficiency.value == pytest.approx(weights[tagged].sum() / weights[kept].sum())
    value, low, high = own.acceptance_x_efficiency
    assert value == pytest.approx(weights[tagged].sum() / 5000)
    # With so few events, an exact interval is wider than the standard error.
    assert 1 < (high - low) / 2 / (np.hypot.reduce(weights[tagged]) / 5000) < 1.4

    (row,) = csv_rows(results.folder / "cutflow.csv")
    assert (row["generated"], row["tagged"]) == ("4000", str(tagged.sum()))
    assert float(row["acceptance_x_efficiency"]) == pytest.approx(value)
    show_results(results)
    for text in (capsys.readouterr().out, (results.folder / "report.html").read_text()):
        assert "4,000" in text
        assert f"{100 * value:.2f} ±" in text


def test_without_a_filter_the_two_are_one(results):
    assert not results.filtered
    for own in results.cutflows.values():
        assert own.generated == own.kept
        assert own.acceptance_x_efficiency == pytest.approx(own.efficiency)
