"""The ready finders of Delphes' stock cards. The real programs' tests check their rates."""

import pytest

from anomaly import Finder, Recipe
from anomaly_processors.simulation.detectors import STOCK_CARDS


@pytest.mark.parametrize("name", STOCK_CARDS)
def test_a_ready_finder_knows_its_detector_and_covers_all_pt(name):
    finder = Finder.load(name)
    detector = finder.recipe.jets.detector
    assert detector.name == name
    assert detector.ecal_tower[0] < detector.hcal_tower[0]
    assert finder.recipe.total_rates == Recipe.load().total_rates
    assert "impact parameters" not in finder.conditions.needs
    for control in finder.contents.controls.values():
        low, high = control.ranges["jet_pt"]
        assert low <= 50 < 2000 <= high
