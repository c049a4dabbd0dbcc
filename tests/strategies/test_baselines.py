import numpy as np
from pyproj import Geod
from scipy.spatial import KDTree

from tests.simulated import campaign_on, field, results

TABLE = field(400)


def test_random_gives_every_site_the_same_chance():
    table = TABLE[:8]
    picks = [campaign_on(table, strategy="random", seed=seed).suggest(4)["site_id"] for seed in range(40)]
    counts = np.unique(np.concatenate(picks), return_counts=True)[1]
    assert len(counts) == 8
    assert counts.min() >= 11  # 20 are expected, give or take 3.2


def test_spread_leaves_smaller_gaps_than_any_of_ten_random_samples():
    def mean_gap(strategy, seed):
        picks = campaign_on(TABLE, strategy=strategy, seed=seed).suggest(20)
        return KDTree(picks[["lon", "lat"]] * [0.61, 1]).query(TABLE[["lon", "lat"]] * [0.61, 1])[0].mean()

    assert mean_gap("spread", 0) < min(mean_gap("random", seed) for seed in range(10))


def test_neighbours_are_the_nearest_on_the_ground_even_across_the_antimeridian():
    table = TABLE.assign(lon=(TABLE["lon"] - 5.25 + 360) % 360 - 180)
    find = table.loc[table["lon"].idxmax()]
    picks = campaign_on(table, strategy="neighbours", history=results(**{find["site_id"]: 99})).suggest(10)
    metres = Geod(ellps="WGS84").inv(table["lon"], table["lat"], *np.tile([[find["lon"]], [find["lat"]]], len(table)))[
        2
    ]
    assert picks["site_id"].tolist() == table["site_id"][np.argsort(metres)[1:11]].tolist()
    assert picks["lon"].min() < 0 < picks["lon"].max()


def test_nearest_source_compares_distances_in_one_unit():
    table = TABLE.assign(dist_dump_m=np.where(TABLE.index == 7, 50, 90_000))
    picks = campaign_on(table, strategy="nearest-source").suggest(3)
    assert picks["site_id"].tolist() == ["S007", *TABLE.nsmallest(2, "dist_mill_km")["site_id"]]
    assert picks["reason"][0] == "50 m from a source (dist_dump_m)"
