import awkward as ak
import pytest
import uproot
from hypothesis import settings

import anomaly_processors as processors
from anomaly import Finder, Recipe
from helpers import DEMO, QUIET, nano_events

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def finder_path(tmp_path_factory):
    path = tmp_path_factory.mktemp("finder") / "paper.json"
    processors.train(DEMO / "train.json", path, Recipe.load("paper"), running=QUIET)
    return path


@pytest.fixture(scope="session")
def finder(finder_path):
    return Finder.load(finder_path)


@pytest.fixture(scope="session")
def results(finder, tmp_path_factory):
    folder = tmp_path_factory.mktemp("results")
    return processors.evaluate(finder, DEMO / "test.json", folder, running=QUIET)


@pytest.fixture(scope="session")
def real_jets():
    names = ("qcd", "tau", "diphoton")
    parts = [processors.read_jets(nano_events(DEMO / f"test/{name}.root")) for name in names]
    return ak.to_packed(ak.flatten(ak.concatenate(parts)))


@pytest.fixture
def qcd():
    """The branches of 600 real events, for a test to change and write."""
    with uproot.open(DEMO / "test/qcd.root") as file:
        return file["Events"].arrays(entry_stop=600, how=dict)
