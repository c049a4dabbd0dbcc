import geopandas as gpd
import numpy as np
import pytest
import shapely
from scipy.stats import binomtest

from tests.simulated import campaign_on, field, play
from wherenext import Campaign


def test_a_wholly_random_sample_gives_the_exact_binomial_interval():
    play(campaign := campaign_on(table := field(), random_share=1), table, 1, 30)
    status = campaign.status()
    exact = binomtest(status["finds"], 30).proportion_ci()
    found = [status["prevalence"][name] for name in ("estimate", "low", "high")]
    assert found == pytest.approx([status["finds"] / 30, exact.low, exact.high])


def test_targeted_picks_do_not_bias_the_estimate():
    table = field(60).assign(dist_mill_km=lambda own: np.exp(-own["driver"]))
    truth = (table["result"].str.lstrip("<").astype(float) > 10).mean()
    estimates, shares = [], []
    for seed in range(30):
        campaign = campaign_on(table, strategy="nearest-source", random_share="50%", seed=seed)
        play(campaign, table, 2, 10)
        estimates.append(campaign.status()["prevalence"]["estimate"])
        shares.append(campaign.status()["finds"] / 20)
    assert np.mean(estimates) == pytest.approx(truth, abs=0.06)
    assert np.mean(shares) > truth + 0.1


def test_rounds_of_one_pick_get_their_share():
    campaign = campaign_on(field(), strategy="spread", random_share=0.25)
    assert sum(campaign.suggest(1)["random"].item() for _ in range(12)) == 3


def test_an_area_has_a_random_share_too(tmp_path):
    gpd.GeoSeries([shapely.box(5, 52, 5.05, 52.03)], crs=4326).to_file(tmp_path / "area.geojson")
    area = {"area": tmp_path / "area.geojson", "cell": 100}
    assert Campaign.create(None, target="deer", budget=10, random_share=0.4, **area).suggest(5)["random"].sum() == 2


def test_one_short_trip_does_not_replace_the_estimate():
    pytest.importorskip("pyvrp")
    play(campaign := campaign_on(table := field(), random_share=0.5), table, 2, 10)
    before = campaign.status()["prevalence"]
    campaign.suggest(2, start=(5.25, 52.15), travel_limit="12km")
    assert campaign.status()["prevalence"] == before
