import numpy as np
import pytest

from tests.simulated import campaign_on, field, play
from wherenext.strategies.bayes import auto


def is_find(table):
    return table["result"].str.lstrip("<").astype(float) > 10


def test_it_finds_far_more_than_chance_and_names_the_driver():
    campaign = campaign_on(table := field(600), budget=50)
    play(campaign, table, 5, 10)
    assert campaign.status()["finds"] > 3 * 50 * is_find(table).mean()
    assert campaign.explain()["concept"].iloc[0] == "driver"


def test_an_expectation_guides_the_first_round():
    table = field(600)
    picks = campaign_on(table, expect=["lower decoy is worse"]).suggest(10).merge(table, on="site_id")
    assert picks["decoy"].median() < table["decoy"].quantile(0.15)
    assert picks["reason"].str.contains("decoy").mean() > 0.7


def test_a_high_limit_says_less_than_a_low_one():
    table = field()
    known = table[["site_id", "result"]][:20]
    chances = [
        campaign_on(table, history=known.assign(result=[limit, *known["result"][1:]])).predict()["probability"][0]
        for limit in ("<0.1", "<9", "9")
    ]
    assert chances == sorted(chances)


def test_misses_alone_do_not_send_it_to_the_outliers():
    table = field(2000).assign(result=0)
    picked = table[table["site_id"].isin(play(campaign_on(table, target="deer", budget=60), table, 4, 10)[10:])]
    assert np.hypot(picked["driver"], picked["decoy"]).median() < 2.2


@pytest.mark.parametrize("most_kept", [300, 2500])
def test_long_histories_give_honest_chances(monkeypatch, most_kept):
    monkeypatch.setattr(auto, "MOST_FITTED", 100)
    monkeypatch.setattr(auto, "MOST_KEPT", most_kept)
    table = field(2000)
    chances = campaign_on(table, history=table[["site_id", "result"]][:700]).predict()["probability"][700:]
    finds = is_find(table)[700:]
    assert chances.mean() == pytest.approx(finds.mean(), abs=0.03)
    assert ((chances - finds) ** 2).mean() < 0.6 * finds.var()
