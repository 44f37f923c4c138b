import awkward as ak
import numpy as np
import pytest
import uproot

from anomaly import InputError
from anomaly_processors.inputs import ttree_pruning
from anomaly_processors.inputs.addresses import Address
from anomaly_processors.inputs.opening import open_events
from helpers import ROOT, write_rntuple

BY_ROOT = Address(str(ROOT / "tests/data/written_by_root.root"))
JET_PT = [[10.0 * entry + k for k in range(entry % 4)] for entry in range(10)]


def test_a_tree_that_root_wrote_is_pruned_and_still_gives_every_branch():
    with uproot.open(BY_ROOT.url) as file:
        tree, skipped = ttree_pruning.pruned_tree(file, "Events", {"Jet_pt", "run"})
        # The muons' branches are the first to name the classes that later ones refer to.
        assert set(tree.keys()) == {"nJet", "Jet_pt", "run", "nMuon", "Muon_pt"}
        assert skipped == {"Jet_eta", *(f"HLT_{k}" for k in range(40))}
    with open_events(BY_ROOT, {"Jet_pt", "run"}) as file:
        arrays = file.arrays(["Jet_pt", "run"], 2, 9)
        assert arrays["Jet_pt"].to_list() == JET_PT[2:9]
        assert arrays["run"].to_list() == list(range(102, 109))
        assert file.arrays(["HLT_7"], 0, 10)["HLT_7"].to_list() == [e % 3 == 2 for e in range(10)]
        assert file.uuid is None


def test_an_rntuples_pages_are_found_on_demand(qcd, tmp_path):
    jets = ak.zip({"pt": qcd["Jet_pt"], "eta": qcd["Jet_eta"]})
    path = write_rntuple(tmp_path / "a.root", qcd | {"FatJet": jets, "last": qcd["event"] + 1})
    with uproot.open(path) as plain, uproot.open(path) as file:
        ntuple, _ = ttree_pruning.pruned_tree(file, "Events", {"Jet_pt"})
        assert ntuple["last"].array(entry_start=300).to_list() == (qcd["event"][300:] + 1).to_list()
        assert [len(cluster._parsed) for cluster in ntuple.page_link_list] == [0, 1, 1]
        assert ak.array_equal(ntuple.arrays(), plain["Events"].arrays(), equal_nan=True)
    hiding = ttree_pruning.Pruning("Events", {"FatJet_pt", "last"}, hides_fields=True)
    with uproot.open(path, custom_classes=hiding) as file:
        assert file["Events"].arrays().fields == ["FatJet", "last"]


def test_pruning_falls_back_to_plain_uproot(monkeypatch):
    def changed_in_uproot(*_):
        raise TypeError("read_object_any() takes other arguments now")

    monkeypatch.setattr(ttree_pruning, "read_object_any", changed_in_uproot)
    with open_events(BY_ROOT, {"Jet_pt"}) as file:
        assert len(file.branches) == 46
        assert file.arrays(["Jet_pt"], 0, 10)["Jet_pt"].to_list() == JET_PT


@pytest.mark.parametrize("group", [7, 25_000])
@pytest.mark.parametrize(("start", "stop"), [(0, 7), (5, 30), (9_995, 20_010), (20_993, 21_000)])
def test_a_range_of_a_parquet_file(tmp_path, group, start, stop):
    size = 21_000 if stop > 100 else 100
    lists = ak.unflatten(np.arange(np.sum(np.arange(size) % 3)), np.arange(size) % 3)
    path = str(tmp_path / "a.parquet")
    ak.to_parquet(ak.zip({"a": lists}, 1), path, row_group_size=group, extensionarray=False)
    with open_events(Address(path)) as file:
        assert file.arrays(["a"], start, stop)["a"].to_list() == lists[start:stop].to_list()
        assert file.nano_events(start, stop, {}).a.to_list() == lists[start:stop].to_list()


@pytest.mark.parametrize(
    ("name", "message"), [("a.lhe.gz", "anomaly simulate"), ("a.h5", "HDF5 is not read")]
)
def test_other_formats_are_named(tmp_path, name, message):
    (tmp_path / name).write_text("x")
    with pytest.raises(InputError, match=message), open_events(Address(str(tmp_path / name))):
        pass
