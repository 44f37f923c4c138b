"""`tag`, `score` and systematic variations, as an analyst uses them."""

import awkward as ak
import numpy as np
import pytest
from coffea.nanoevents import BaseSchema, NanoAODSchema

import anomaly_processors as processors
from anomaly import InputError
from helpers import (
    DEMO,
    QUIET,
    WHOLE_EVENTS,
    anomaly,
    branches_of,
    chunked,
    csv_rows,
    nano_events,
    sliced,
    write_tree,
)

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning:coffea")


@pytest.fixture(scope="module")
def unsorted():
    """Ditau events with their jets in reverse, some of them forward or soft."""
    events = sliced(branches_of(DEMO / "test/ditau.root"), slice(500))
    events["Constituent_jetIdx"] = ak.num(events["Jet_pt"]) - 1 - events["Constituent_jetIdx"]
    events |= {name: each[:, ::-1] for name, each in events.items() if name.startswith("Jet_")}
    assert ak.any(abs(events["Jet_eta"]) > 2.5)
    return events | {"Jet_pt": events["Jet_pt"] * np.float32(0.9), "Jet_btag": events["Jet_eta"]}


def as_pfnano(events, candidates, links):
    had, own = events["Constituent_hadFraction"], ak.local_index(events["Constituent_pt"])
    fields = {name: events[f"Constituent_{name}"] for name in ("pt", "eta", "phi")}
    fields |= {
        "pdgId": ak.where(had > 0.5, 211, 22),
        "charge": (had > 0.5) * 1,
        "fromPV": own * 0 + 3,
    }
    fields |= {"mass": had * 0}
    linked = {
        name: own if name[-1] == "x" and "jet" not in name else events["Constituent_jetIdx"]
        for name in links
    }
    kept = {
        k: v for k, v in events.items() if not k.startswith(("Constituent", "Track", "GenPart"))
    }
    return kept | {f"{candidates}_{name}": each for name, each in fields.items()} | linked


LAYOUTS = {
    "native": lambda events: events,
    "pfnano": lambda e: as_pfnano(e, "PFCands", ["JetPFCands_jetIdx", "JetPFCands_pFCandsIdx"]),
    "106x": lambda e: as_pfnano(e, "JetPFCands", ["JetPFCandsAK4_jetIdx", "JetPFCandsAK4_candIdx"]),
    "102x": lambda e: as_pfnano(e, "JetPFCands", ["JetPFCands_jetIdx"]),
}


@pytest.mark.parametrize("layout", LAYOUTS.values(), ids=LAYOUTS)
def test_tag_marks_the_files_own_jets_that_evaluate_writes(finder, unsorted, tmp_path, layout):
    path = write_tree(tmp_path / "a.root", layout(unsorted))
    results = processors.evaluate(finder, path, tmp_path / "out", running=QUIET, extrapolate=True)
    written = results.anomalies()
    expected = sorted(zip(written.entry, written["index"], written.pt, written.p_qcd, strict=True))
    assert len(expected) > 30
    for schema in (BaseSchema, NanoAODSchema):
        jets = processors.tag(nano_events(path, schema=schema), finder, extrapolate=True)
        assert jets.btag.to_list() == unsorted["Jet_btag"].to_list()
        assert ak.all(jets.judged == ((jets.pt > 50) & (abs(jets.eta) < 2.5)))
        assert ak.all(ak.is_none(jets.kind, axis=1) == np.isnan(jets.oddness))
        entry = ak.broadcast_arrays(np.arange(len(jets)), jets.pt)[0]
        columns = (
            ak.flatten(c[jets.anomalous])
            for c in (entry, ak.local_index(jets), jets.pt, jets.p_qcd)
        )
        assert list(zip(*columns, strict=True)) == expected
        pairs = jets[ak.num(jets) > 1]
        assert ak.all(pairs[:, 0].delta_r(pairs[:, 1]) > 0.3)


def test_tag_gives_the_jets_that_it_clusters_as_four_vectors(finder):
    jets = processors.tag(nano_events(WHOLE_EVENTS), finder)
    table = processors.score(finder, WHOLE_EVENTS)
    for name in ("pt", "anomalous", "oddness", "kind"):
        assert ak.flatten(jets[name]).to_list() == table[name].tolist()
    assert set(table["index"]) == {-1}
    a, b = (jets[ak.num(jets) > 1][:, n] for n in (0, 1))
    massless = np.sqrt(2 * a.pt * b.pt * (np.cosh(a.eta - b.eta) - np.cos(a.phi - b.phi)))
    np.testing.assert_allclose((a + b).mass, massless, rtol=0.15)


def test_read_jets_takes_a_path_or_says_what_to_call():
    assert ak.count(processors.read_jets(str(WHOLE_EVENTS)).pt) > 50
    for several in (DEMO / "test.json", DEMO / "test", {"a": []}):
        with pytest.raises(InputError, match=r"anomaly_processors\.score"):
            processors.read_jets(several)


def test_variations_equal_runs_on_varied_files(finder, unsorted, tmp_path):
    factors = np.random.default_rng(0).uniform(0.5, 1.5, (500, 2))
    path = write_tree(tmp_path / "a.root", unsorted | {"Scale_w": ak.from_regular(factors)})
    hard = {"selection": lambda _, jets: jets.pt < 90}
    vary = ["jes=0.0625", "weight=Scale_w[1]"]
    processors.evaluate(finder, path, tmp_path / "out", vary=vary, running=chunked(200), **hard)
    varied = processors.load_variations(tmp_path / "out")
    changes = {
        "nominal": {},
        "jes_up": {"Jet_pt": unsorted["Jet_pt"] * 1.0625},
        "jes_down": {"Jet_pt": unsorted["Jet_pt"] * 0.9375},
        "Scale_w[1]": {"genWeight": factors[:, 1]},
    }
    assert list(varied["segments"].axes["variation"]) == list(changes)
    for name, change in changes.items():
        events = nano_events(write_tree(tmp_path / "b.root", unsorted | change))
        expected = processors.EvaluationProcessor(finder, **hard).process(events)
        for key in ("segments", "eta"):
            np.testing.assert_allclose(varied[key][..., name].values(), expected[key].values())
    jets = {
        r["variation"]: r["jets"]
        for r in csv_rows(tmp_path / "out/variations.csv")
        if r["selection"] == "leading"
    }
    assert int(jets["jes_down"]) < int(jets["nominal"]) < int(jets["jes_up"])


def test_lost_tracks_move_electrons_to_no_track_whatever_the_chunks(finder, tmp_path):
    def by_segment(size):
        path = DEMO / "test/electron.root"
        results = processors.evaluate(
            finder,
            path,
            tmp_path / str(size),
            vary=["tracking=0.2", "jes=0.03"],
            running=chunked(size),
        )
        assert "jes_up lacks" in results.run.notes[0]
        return processors.load_variations(results.folder)["counts"][
            "electron", "leading", :, sum, :
        ]

    counts = by_segment(1200)
    assert counts == by_segment(250)
    kept = counts["EC1", "tracking_down"].value / counts["EC1", "nominal"].value
    assert kept == pytest.approx(0.81, abs=0.04)


def test_clustered_jets_cross_the_cut(finder):
    output = processors.EvaluationProcessor(finder, vary=["jes=0.1"]).process(
        nano_events(WHOLE_EVENTS)
    )
    looser = processors.read_jets(
        WHOLE_EVENTS, finder.recipe.jets.model_copy(update={"min_pt": 40})
    )
    jets = output["variations"]["counts"]["events", "all", sum, sum, :].values()
    assert jets.tolist() == [ak.sum(looser.pt * factor > 50) for factor in (1, 1.1, 0.9)]


@pytest.mark.parametrize("vary", ["jes=3", "jer=0.1", "weight=absent", "weight=Jet_pt"])
def test_a_bad_variation_is_refused(finder, tmp_path, vary):
    with pytest.raises(InputError, match=r"--vary|absent|not one finite number"):
        processors.evaluate(finder, DEMO / "test/tau.root", tmp_path, vary=[vary], running=QUIET)


def test_a_plugin_and_another_rate_on_the_command_line(tmp_path):
    (tmp_path / "mine.py").write_text(
        "import anomaly, awkward as ak\n"
        "widest = lambda jets: ak.max(jets.constituents.eta, axis=1) - jets.eta\n"
        "anomaly.register_variable('widest', widest, low=0, high=1)"
    )
    (tmp_path / "c.toml").write_text(
        'bdts = [{signal = "qcd", background = "tau", variables = ["widest", "r2"]}]\n'
        "boosting.trees = 9"
    )
    plugin = ["--plugin", "mine.py"]
    anomaly(
        "train", DEMO / "train.json", "--config", "c.toml", "-o", "f.json", *plugin, cwd=tmp_path
    )
    command = ["evaluate", "f.json", DEMO / "test/qcd.root", "-o", "out", "--rate", "qcd=0.2"]
    assert "widest" in anomaly(*command, cwd=tmp_path, status=2).stderr
    anomaly(*command, *plugin, cwd=tmp_path)
    (row,) = (
        r
        for r in csv_rows(tmp_path / "out/efficiencies.csv")
        if (r["selection"], r["segment"]) == ("leading", "total")
    )
    assert 0.15 < float(row["efficiency"]) < 0.22
