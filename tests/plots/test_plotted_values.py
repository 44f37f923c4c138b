"""What the figures draw, against plain counts of the same jets."""

import functools

import awkward as ak
import numpy as np
import pytest
from scipy.stats import binomtest

import anomaly_processors as processors
from anomaly import InputError, plots
from anomaly.results.roc import roc_curve
from helpers import DEMO, QUIET


@pytest.fixture(scope="module")
def scores(finder):
    @functools.cache
    def of(dataset, selection="leading"):
        jets = processors.read_jets(DEMO / f"test/{dataset}.root")
        jets = ak.flatten(jets[:, :1] if selection == "leading" else jets)
        return ak.to_dataframe(finder.score(jets)).assign(pt=jets.pt.to_numpy())

    return of


@pytest.fixture(scope="module")
def extended(tmp_path_factory):
    fileset = {name: [DEMO / f"test/{name}.root"] for name in ("qcd", "ditau")}
    return processors.evaluate("extended", fileset, tmp_path_factory.mktemp("x"), running=QUIET)


def test_roc_curves(results, scores):
    left, right = plots.roc(results, ["ditau"]).axes
    (curve, point), (improvement, _) = left.lines, right.lines
    cuts = roc_curve(results.histograms, "ditau").oddness
    mistag, efficiency = (
        (scores(name).oddness.to_numpy() >= cuts[:, None]).mean(axis=1) for name in ("qcd", "ditau")
    )
    np.testing.assert_allclose(curve.get_xydata(), 100 * np.c_[mistag, efficiency])
    np.testing.assert_allclose(improvement.get_ydata(), efficiency / np.sqrt(mistag))
    assert 10 <= mistag[-1] * len(scores("qcd")) < 30
    at_work = [100 * scores(name).anomalous.mean() for name in ("qcd", "ditau")]
    np.testing.assert_allclose(point.get_xydata(), [at_work])
    assert np.isclose(curve.get_xydata(), at_work).all(axis=1).any()


def test_roc_curves_of_several_finders(results, extended):
    figure = plots.roc({"paper": results.histograms, "extended": extended}, "ditau")
    labels = [text.get_text().strip() for text in figure.legends[0].get_texts()]
    assert labels == ["ditau", "paper", "extended"]
    paper, _, better, _ = (line.get_xydata()[::-1].T for line in figure.axes[0].lines)
    assert np.interp(2, *better) > 2 * np.interp(2, *paper)


def test_by_default_the_signals_are_the_other_datasets(results):
    labels = [text.get_text().strip() for text in plots.roc(results).legends[0].get_texts()]
    assert labels == ["dielectron", "diphoton", "ditau", "working point"]


@pytest.mark.parametrize("name", ["theta_j", "tau31", "qcd_vs_tau", "oddness", "p_qcd"])
def test_distributions(results, scores, name):
    (axes,) = plots.distributions(results, [name], datasets=["qcd", "ditau"]).axes
    for drawn, dataset in zip(axes.patches, ["qcd", "ditau"], strict=True):
        fractions, edges, _ = drawn.get_data()
        values = scores(dataset)[name].clip(edges[0], edges[-1])
        # A value on an edge may fall to either side.
        np.testing.assert_allclose(
            fractions, np.histogram(values, edges)[0] / len(values), atol=2e-3
        )
    assert (axes.get_yscale() == "log") == (name == "p_qcd")


def test_efficiency_by_segment(results, scores):
    (axes,) = plots.efficiency_by_segment(results, datasets=["ditau"]).axes
    points, _, (bars,) = axes.containers[0]
    jets, labels = scores("ditau"), [label.get_text() for label in axes.get_xticklabels()]
    for label, y, bar in zip(labels, points.get_ydata(), bars.get_segments(), strict=True):
        passed = (jets.anomalous & ((jets.segment == label) | (label == "total"))).sum()
        assert y == pytest.approx(100 * passed / len(jets))
        interval = binomtest(passed, len(jets)).proportion_ci(0.682689)
        assert bar[:, 1] / 100 == pytest.approx(interval, rel=1e-4)


def test_efficiency_against_pt(results, scores):
    points = plots.efficiency_curves(results, datasets=["qcd"]).axes[0].containers[0][0]
    jets, half_width = scores("qcd", "all"), 2**0.2
    assert len(points.get_xdata()) >= 3
    for pt, y in points.get_xydata():
        inside = jets.pt.between(pt / half_width, pt * half_width)
        assert y == pytest.approx(100 * jets.anomalous[inside].mean())


def test_efficiency_against_leakage(results, scores):
    (axes,) = plots.efficiency_against_leakage({"paper": [results.histograms]}, ["ditau"]).axes
    expected = [100 * scores(name).anomalous.mean() for name in ("qcd", "ditau")]
    np.testing.assert_allclose(axes.lines[0].get_xydata(), [expected])


def test_response_planes(results, scores):
    mesh = plots.response_planes(results, datasets=["tau"]).axes[0].collections[0]
    jets = scores("tau")
    counts, *_ = np.histogram2d(jets.photon_vs_qcd, jets.qcd_vs_tau, 25, [(0, 1), (0, 1)])
    np.testing.assert_allclose(mesh.get_array(), counts / len(jets), atol=1e-9)


def test_sorted_cells(finder):
    cells = finder.occupancy("qcd")
    each, summed, *_ = plots.sorted_cells(cells, "HC2", 0.005).axes[1].lines
    fractions = sorted(cells["HC2", :].values() / cells.sum(), reverse=True)
    assert each.get_ydata()[:20] == pytest.approx(fractions[:20])
    assert summed.get_ydata()[-1] == pytest.approx(sum(fractions[:300]))


def test_a_wrong_name_gets_the_right_one(results, extended):
    with pytest.raises(InputError, match="Did you mean 'p_qcd'"):
        plots.distributions(results, ["p_qdc"])
    with pytest.raises(InputError, match="Did you mean 'ditau'"):
        plots.roc(results, ["di-tau"])
    with pytest.raises(InputError, match="no dataset 'dijet', but ditau and qcd"):
        plots.roc(extended, background="dijet")
    with pytest.raises(InputError, match="paper's method"):
        plots.response_planes(extended)
