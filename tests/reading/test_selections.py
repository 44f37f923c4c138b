import functools
import os
import subprocess

import awkward as ak
import numpy as np
import pytest
import uproot

import anomaly_processors as processors
from anomaly import InputError
from anomaly_processors.reading.code_digest import code_digest
from helpers import (
    COMMAND,
    QUIET,
    chunked,
    collection,
    damage_last_basket,
    sliced,
    total,
    write_tree,
)


@pytest.fixture
def path(qcd, tmp_path):
    return write_tree(tmp_path / "qcd.root", qcd)


@pytest.fixture
def evaluate(finder, path, tmp_path):
    return functools.partial(processors.evaluate, finder, path, tmp_path / "out", running=QUIET)


def above(qcd, cut):
    return ak.sum((qcd["Jet_pt"] > cut) & (abs(qcd["Jet_eta"]) < 2.5))


WAYS = {
    "constant": "CUT = {cut}\ndef keep(events, jets):\n    return jets.pt > CUT",
    "read on loading": "CUT = float(CUT_FILE.read_text())\nkeep = lambda e, j: j.pt > CUT",
    "read when called": "keep = lambda e, j: j.pt > float(CUT_FILE.read_text())",
    "read by numpy": "import numpy as np\nkeep = lambda e, j: j.pt > np.loadtxt(str(NAME))",
    "module beside it": "import beside\nkeep = lambda e, j: j.pt > beside.CUT",
    "function beside it": "from beside import keep",
    "imported when called": "def keep(e, j):\n    import beside\n    return j.pt > beside.CUT",
    "environment": "import os\nkeep = lambda e, j: j.pt > float(os.environ['CUT'])",
    "partial": "import functools, beside\nkeep = functools.partial(beside.cut_at, cut=beside.CUT)",
    "object": "import beside\nclass K:\n    def __call__(self, e, j):\n        return j.pt > beside.CUT\nkeep = K()",  # noqa: E501
}


@pytest.mark.parametrize("source", WAYS.values(), ids=WAYS)
def test_a_changed_cut_is_never_answered_with_the_old_result(
    path, qcd, tmp_path, monkeypatch, source
):
    for cut in (70, 90):
        monkeypatch.setenv("CUT", str(cut))
        (tmp_path / "cut.txt").write_text(str(cut))
        (tmp_path / "beside.py").write_text(
            f"CUT = {cut}\nkeep = lambda e, j: j.pt > CUT\ncut_at = lambda e, j, cut: j.pt > cut"
        )
        (tmp_path / "cuts.py").write_text(
            f"import pathlib\nNAME = '{tmp_path}/cut.txt'\nCUT_FILE = pathlib.Path(NAME)\n"
            + source.format(cut=cut)
        )
        record = processors.skim(
            path, tmp_path / "out", selection=f"{tmp_path}/cuts.py:keep", running=QUIET
        )
        assert record["datasets"]["qcd"]["jets"] == above(qcd, cut)


def test_a_self_contained_selection_resumes_but_overwrite_computes_afresh(evaluate, tmp_path):
    (tmp_path / "cuts.py").write_text(
        "import awkward as ak\nimport numpy as np\nCUTS = {'pt': [70]}\n"
        "def hard(jets):\n    return np.abs(jets.pt) > CUTS['pt'][0]\n"
        "def keep(events, jets):\n    return ak.any(hard(jets), axis=1) & (events.run > 0)"
    )
    runs = [
        evaluate(selection=f"{tmp_path}/cuts.py:keep", overwrite=o) for o in (False, False, True)
    ]
    assert [each.run.chunks.reused for each in runs] == [0, 1, 0]


def test_the_digest_follows_closures_and_defaults():
    def cut_at(cut):
        return lambda _, jets, extra=np.arange(cut): jets.pt > cut  # noqa: B008

    assert code_digest(cut_at(70)) == code_digest(cut_at(70)) != code_digest(cut_at(90))
    outside = lambda: os.getpid()  # noqa: E731
    assert code_digest(outside) != code_digest(outside)


@pytest.mark.parametrize("suffix", ["root", "parquet"])
def test_a_file_rewritten_at_the_same_size_and_time_is_a_new_file(qcd, tmp_path, suffix):
    path = tmp_path / f"a.{suffix}"
    branches = qcd | {"genWeight": np.r_[1.0, np.full(598, 1.25), 2.0]}
    if suffix == "root":
        with uproot.recreate(path, compression=None) as file:
            file.mktree("Events", {k: v for k, v in branches.items() if k[0] != "n"})
    else:
        ak.to_parquet(ak.zip(branches, depth_limit=1), path, compression=None)

    def sumw():
        return (
            processors.evaluate("paper", path, tmp_path / "out", running=QUIET)
            .run.datasets["a"]
            .sumw
        )

    before, times = sumw(), path.stat()
    order = ">" if suffix == "root" else "<"
    old, new = (np.array(value, f"{order}f8").tobytes() for value in (1.25, 1.75))
    path.write_bytes(path.read_bytes().replace(old, new))
    os.utime(path, ns=(times.st_atime_ns, times.st_mtime_ns))
    assert sumw() == before + 598 * 0.5


@pytest.mark.parametrize("size", [600, 3])
def test_a_mask_means_the_same_in_the_files_order(finder, qcd, tmp_path, size):
    qcd = sliced(qcd, slice(120))
    turned = {name: values[:, ::-1] for name, values in qcd.items() if name.startswith("Jet_")}
    turned["Constituent_jetIdx"] = ak.num(qcd["Jet_pt"]) - 1 - qcd["Constituent_jetIdx"]
    path = write_tree(tmp_path / "a.root", qcd | turned)
    for selection in (lambda events, _: events.Jet_pt > 80, lambda _, jets: jets.pt > 80):
        jets = processors.score(finder, path, selection=selection, running=chunked(size))
        assert (len(jets), jets.pt.min() > 80) == (above(qcd, 80), True)


def test_selections_for_all_and_for_one_both_apply(evaluate, qcd):
    results = evaluate(selection={None: lambda _, j: j.pt > 70, "qcd": lambda _, j: j.pt <= 90})
    assert total(results).jets == above(qcd, 70) - above(qcd, 90)


def test_a_selection_may_use_events_as_any_awkward_array(evaluate, qcd):
    def even(events, _):
        assert "Jet_pt" in events.fields
        return ak.local_index(events, axis=0) % 2 == 0

    assert total(evaluate(selection=even), "event").jets == 300


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("return open('absent.txt')", r"FileNotFoundError at .*cuts\.py, line 3"),
        ("return events.HLT_Absent", r"cuts\.py, line 3.*HLT_Absent(?s:.*)qcd\.root"),
        ("raise TimeoutError", "TimeoutError at"),
        ("return jets[jets.pt > 70]", "one boolean for each"),
        ("return events", "one boolean for each"),
        ("jets.pt > 70", "returned NoneType"),
        ("return True", "returned bool"),
    ],
)
def test_a_selections_error_is_its_own_and_never_skipped(evaluate, tmp_path, body, message):
    (tmp_path / "cuts.py").write_text(f"# Cuts.\ndef keep(events, jets):\n    {body}")
    with pytest.raises(InputError, match=message):
        evaluate(selection=f"{tmp_path}/cuts.py:keep", running=chunked(None, skip_bad_files=True))


def test_a_damaged_branch_that_a_selection_reads_is_the_files_fault(finder, qcd, path, tmp_path):
    bad = write_tree(tmp_path / "bad.root", qcd | {"Extra_pt": qcd["Constituent_pt"]})
    damage_last_basket(bad, "Extra_pt")
    good = write_tree(path, qcd | {"Extra_pt": qcd["Constituent_pt"]})
    options = {
        "selection": lambda e, _: ak.num(e.Extra_pt) > 0,
        "running": chunked(None, skip_bad_files=True),
    }
    record = processors.skim([good, bad], tmp_path / "out", **options)
    assert [each["file"] for each in record["failed"]] == [str(bad)]


def test_debug_shows_the_traceback(path, tmp_path):
    (tmp_path / "cuts.py").write_text("def keep(events, jets):\n    return 1 / 0")
    command = [*COMMAND, "skim", path, "-o", "out", "--select", "cuts.py:keep", "--debug"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=False)
    assert done.returncode == 2
    assert "return 1 / 0" in done.stderr


def event(jets, met=(0.0, 0.0), **leptons):
    """Return one event of central jets and leptons, each given as its pT and phi."""
    pt, phi = np.array(jets, float).T
    axes = {"pt": pt, "eta": 0.0, "phi": phi}
    branches = collection("Jet_", **axes) | collection("Track_", **axes)
    branches |= collection("Constituent_", **axes, hadFraction=0.5, jetIdx=np.arange(len(pt)))
    for name, particles in leptons.items():
        pt, phi, charge = np.array(particles, float).T
        branches |= collection(f"{name}_", pt=pt, eta=0.0, phi=phi, charge=charge)
    return branches | {"MET_pt": [met[0]], "MET_phi": [met[1]]}


# Two massless momenta at eta = 0 have a squared mass of 2 pT pT' (1 - cos(phi - phi')).
@pytest.mark.parametrize(
    ("selection", "branches", "picked"),
    [
        ("z-electrons", event([(60, 0), (80, 1.5)], Electron=[(34.6, 3.14, 1)]), [60]),
        ("z-electrons", event([(60, 0)], Electron=[(34.6, 3.14, 1), (20, 2, -1)]), []),
        ("z-taus", event([(60, 0), (90, -2.7)], (20, 0.4), Muon=[(30, 1.57, 1)]), [60]),
        ("z-taus", event([(60, 0), (90, -2.7)], (20, -2.0), Muon=[(30, 1.57, 1)]), []),
        ("z-taus", event([(60, 0)], (20, 0.4), Muon=[(30, 1.57, 1)]), []),
        ("z-radiative", event([(55, 0), (200, 1)], Muon=[(21, 2.1, 1), (21, -2.1, -1)]), [55]),
        ("z-radiative", event([(55, 0)], Muon=[(21, 2.1, 1), (21, -2.1, 1)]), []),
        ("dijets", event([(60, 1.5), (90, 0), (100, 3.0)]), [100, 90]),
        ("dijets", event([(60, 0), (150, 3.0)]), []),
    ],
)
def test_each_ready_selection_picks_known_jets(finder, tmp_path, selection, branches, picked):
    path = write_tree(tmp_path / "a.root", branches)
    assert processors.score(finder, path, selection=selection).pt.tolist() == picked
