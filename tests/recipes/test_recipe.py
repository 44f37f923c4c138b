import pytest

from anomaly import InputError, Recipe


@pytest.mark.parametrize(
    ("config", "message"),
    [
        ("[table]\nbinz = 3", "table: unknown key 'binz'. Did you mean 'bins'"),
        ("[boostin]\ntrees = 3", "Did you mean 'boosting'"),
        ("[table]\nbins = 1", "table.bins: .* not 1"),
        ("[table]\nbins = 500", "the limit is"),
        ("[rates]\nqcd = 5", "rates.qcd: a rate is a fraction above 0 and at most 1"),
        ("[rates]\nqcd = nan", "rates.qcd"),
        ("[rates]\nqdc = 0.1", "Did you mean 'qcd'"),
        ("[jets\n", "not valid TOML"),
        ('bdts = [{signal="qcd", background="tau", variables=["tau_31"]}]', "mean 'tau31'"),
        ('vetoes = [{segment="HC3+", against="qcd", target=0.1}]', "unknown segment 'HC3\\+'"),
        ('segments = [{name="a", below={e2=0.1}}]\nvetoes=[]', "e2 = 0.1 lies in no segment"),
        ('segments = [{name="a"}, {name="b", below={e2=0.1}}]\nvetoes=[]', "lies in a and b"),
    ],
)
def test_a_bad_config_is_refused_with_its_name(tmp_path, config, message):
    (tmp_path / "my.toml").write_text(config)
    with pytest.raises(InputError, match=f"my.toml: .*{message}"):
        Recipe.load("paper", config=tmp_path / "my.toml")


def test_a_config_as_windows_saves_it(tmp_path):
    (tmp_path / "a.toml").write_bytes(b"\xef\xbb\xbf[rates]\r\nQCD = 0.01\r\n[table]\r\nbins = 9")
    recipe = Recipe.load("paper", config=tmp_path / "a.toml", rates={"Tau": 0.1})
    assert recipe.rates == {"qcd": 0.01, "tau": 0.1}
    assert (recipe.method.table.bins, recipe.method.table.smoothing) == (9, 0.7)
    assert Recipe.load("paper", config=tmp_path / "a.toml", rates={"QCD": 0.2}).rates["qcd"] == 0.2


def test_an_empty_truth_table_turns_matching_off(tmp_path):
    (tmp_path / "a.toml").write_text("training.truth = {}")
    assert Recipe.load(config=tmp_path / "a.toml").training.truth == {}


def test_a_config_with_the_papers_keys_starts_from_its_recipe(tmp_path):
    (tmp_path / "a.toml").write_text('vetoes = [{segment="HC0", against="qcd", target=0.1}]')
    assert Recipe.load(config=tmp_path / "a.toml").name == "paper"
    with pytest.raises(InputError, match="unknown key 'vetoes'"):
        Recipe.load("extended", config=tmp_path / "a.toml")


def test_settling_follows_the_classes_and_the_inputs():
    recipe = Recipe.load().changed({"classes": ["tau", "qcd"]})
    plain, with_muons = (
        recipe.settled([*recipe.classes, *more], ["rho"]) for more in ([], ["muon"])
    )
    assert (plain.jets.track_seeds, with_muons.jets.track_seeds) == (False, True)
    assert {"sip1", "charge_sum"} < set(plain.missing)
    assert "photons" not in plain.method.oddness.families
    assert plain.settled(plain.classes, ["rho"]) == plain
