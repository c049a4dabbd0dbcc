from itertools import permutations

import numpy as np
import pandas as pd
import pytest
from pyproj import Geod

from tests.simulated import answers, campaign_on, field, play
from tests.surveys import answers as cells
from tests.surveys import fly, survey
from wherenext import Scores, Strategy, WherenextError

pytest.importorskip("pyvrp")
BASE = (5.25, 52.15)


def km_through(stops, returns=True):
    lon, lat = np.array([BASE, *stops, *[BASE] * returns]).T
    return Geod(ellps="WGS84").line_length(lon, lat) / 1000


class Told(Strategy):
    def score(self, sites):
        return Scores(sites.values[:, 0], sites.values[:, 0])


@pytest.mark.parametrize("seed", range(4))
def test_a_trip_has_the_most_expected_finds_that_brute_force_can_reach(seed):
    table = field(8, seed)[["site_id", "lon", "lat"]].assign(chance=np.random.default_rng(seed).uniform(0.1, 0.9, 8))
    places = table[["lon", "lat"]].to_numpy()
    routes = (list(route) for size in range(1, 5) for route in permutations(range(8), size))
    best = max(table["chance"].to_numpy()[route].sum() for route in routes if km_through(places[route]) <= 55)
    picks = campaign_on(table, strategy=Told, start=BASE, travel_limit="55km").suggest(4)
    assert picks["probability"].sum() == pytest.approx(best)


@pytest.mark.parametrize("seed", range(8))
def test_no_trip_passes_its_limit_or_the_budget(seed):
    rng, table = np.random.default_rng(seed), field(seed=seed)
    limit, trips, one_way = int(rng.integers(12, 60)), int(rng.integers(1, 4)), seed % 3 == 0
    campaign = campaign_on(
        table, start=BASE, travel_limit=f"{limit}km", trips=trips, one_way=one_way, travel_cost=0.1, budget=25,
        strategy=["auto", "spread"][seed % 2], random_share=0.2 * (seed > 3),
    )  # fmt: skip
    lengths = []
    while len(picks := campaign.suggest(8)):
        assert picks["trip"].max() <= trips
        lengths += [km_through(own[["lon", "lat"]].to_numpy(), not one_way) for _, own in picks.groupby("trip")]
        campaign.record(answers(table, picks["site_id"]))
    status = campaign.status()
    assert 0 < max(lengths) <= limit
    assert status["spent"] == pytest.approx(status["done"] + 0.1 * sum(lengths), rel=1e-3)
    assert status["spent"] <= 25


def test_the_users_own_times_outrank_distance():
    table = field(3)[["site_id", "lon", "lat"]].assign(chance=[0.9, 0.3, 0.2])
    times = pd.DataFrame(
        [("depot", "S000", 300), ("depot", "S001", 20), ("depot", "S002", 30), ("S001", "S002", 15)],
        columns=["from", "to", "minutes"],
    )
    campaign = campaign_on(table, strategy=Told, start="depot", travel_times=times, travel_limit="2h", stop_time=20)
    assert sorted(campaign.suggest(3)["site_id"]) == ["S001", "S002"]
    assert campaign.routes()[0].length == 105


def test_a_cancelled_round_gives_its_travel_back():
    campaign = campaign_on(field(), start=BASE, travel_cost=0.1)
    campaign.suggest(5)
    assert campaign.status()["committed"] > 5
    campaign.cancel()
    assert campaign.status()["left"] == 30


def test_a_backup_can_stand_in_within_the_limit():
    campaign = campaign_on(table := field(400), start=BASE, travel_limit="40km", backups=2)
    play(campaign, table, 1, 5)
    picks, backups = campaign.suggest(5).set_index("site_id"), campaign.backups()
    assert len(backups) >= 5
    assert backups["site_id"].is_unique
    assert not backups["site_id"].isin([*picks.index, *campaign.results()["site_id"]]).any()
    for backup in backups.itertuples():
        route = picks[["lon", "lat"]].copy()
        route.loc[backup.backup_for] = backup.lon, backup.lat
        assert km_through(route.to_numpy()) <= 40


def test_a_survey_is_one_trip_that_can_always_return():
    picks = fly(campaign := survey(start="r0c0", travel_limit=6, budget=9), cells(), 3)
    while len(more := campaign.suggest(1)):
        picks += more["site_id"].tolist()
        campaign.record(cells().merge(more[["site_id"]]))
    path = np.array([(int(name[1]), int(name[3])) for name in ["r0c0", *picks, "r0c0"]])
    assert np.abs(np.diff(path, axis=0)).sum() <= 6


def test_a_base_from_which_nothing_can_be_reached_is_refused():
    with pytest.raises(WherenextError):
        campaign_on(field(), start=BASE[::-1], travel_limit="50km")
