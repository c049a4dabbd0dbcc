"""What every strategy for tables of sites must do."""

import numpy as np
import pandas as pd
import pytest

from tests.simulated import answers, campaign_on, field, play
from wherenext import Campaign, WherenextError
from wherenext.core.errors import MissingExtraError
from wherenext.strategies.registry import BUILT_IN, strategy_class

TABLE = field(40)
NEEDS_MORE = {"prithvi", "diffvas", "e2evas", "mps-vas"}
"""These need a model, and are held to the same rules beside their own code."""


@pytest.fixture(params=[name for name in BUILT_IN if name not in NEEDS_MORE])
def strategy(request):
    try:
        strategy_class(request.param)
    except MissingExtraError as error:
        pytest.skip(str(error))
    return request.param


def check(picks, count):
    assert list(picks.columns) == ["site_id", "lon", "lat", "probability", "reason"]
    assert picks["site_id"].nunique() == len(picks) == count
    assert picks["probability"].isna().all() or picks["probability"].between(0, 1).all()
    assert (picks["reason"].str.len() > 5).all()


def test_closing_and_reopening_changes_no_pick(strategy, tmp_path):
    kept_open = play(campaign_on(TABLE, strategy=strategy, seed=3), TABLE, 3, 3)
    campaign_on(TABLE, tmp_path / "c.wn", strategy=strategy, seed=3)
    assert [pick for _ in range(3) for pick in play(Campaign.open(tmp_path / "c.wn"), TABLE, 1, 3)] == kept_open


def test_it_offers_only_open_sites_and_keeps_to_the_budget(strategy):
    campaign = campaign_on(TABLE, strategy=strategy, budget=12, history=answers(TABLE, TABLE["site_id"][:10]))
    campaign.skip(TABLE["site_id"][10:25])
    offered = play(campaign, TABLE, 1, 4) + campaign.suggest(4)["site_id"].tolist()
    offered += campaign.suggest(10)["site_id"].tolist()
    assert len(set(offered)) == len(offered) == 12
    assert set(offered) <= set(TABLE["site_id"][25:])
    assert campaign.suggest(1).empty


def test_it_keeps_to_costs_and_spacing(strategy):
    table = TABLE.assign(cost=np.resize([100, 250, 400], len(TABLE)))
    picks = campaign_on(table, strategy=strategy, budget=1200, spacing=5000).suggest(20)
    assert 800 < table.set_index("site_id")["cost"][picks["site_id"]].sum() <= 1200
    east, north = picks["lon"].to_numpy() * 68_500, picks["lat"].to_numpy() * 111_270
    apart = np.hypot(east - east[:, None], north - north[:, None])
    assert apart[np.triu_indices(len(picks), 1)].min() > 4970


@pytest.mark.parametrize("result", [None, "ND", "50"], ids=["no results", "only misses", "only finds"])
def test_it_works_when_results_are_all_alike_at_repeated_coordinates(strategy, result):
    table = TABLE.assign(lon=TABLE["lon"].round(0), lat=52.0)
    history = None if result is None else pd.DataFrame({"site_id": table["site_id"][:6], "result": result})
    check(campaign_on(table, strategy=strategy, history=history).suggest(5), 5)


def test_it_works_on_one_site_with_no_concepts(strategy):
    table = TABLE[["site_id", "lon", "lat"]][:1]
    if strategy == "nearest-source":
        with pytest.raises(WherenextError, match="needs distances to sources"):
            campaign_on(table, strategy=strategy)
    else:
        check(campaign_on(table, strategy=strategy).suggest(3), 1)
