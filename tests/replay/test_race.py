import numpy as np
import pandas as pd
import pytest
from scipy import stats

from tests.simulated import TARGET, answers, campaign_on, field, play
from wherenext import Scores, Strategy, WherenextError, race

TABLE = field(200)
VALUE = pd.to_numeric(TABLE["result"], errors="coerce").fillna(0.5)


def raced(table=TABLE, **settings):
    return race(table, **{"target": TARGET, "budget": 15, "batch": 5, "seeds": [4], "strategies": "auto"} | settings)


def picks_of(replayed, strategy="auto"):
    return replayed.picks().query("strategy == @strategy")["site_id"].tolist()


def test_a_replay_picks_what_a_campaign_would():
    known = TABLE["site_id"][np.random.default_rng(4).choice(len(TABLE), 10, replace=False)]
    campaign = campaign_on(TABLE, budget=15, seed=4, history=answers(TABLE, known))
    assert picks_of(raced()) == play(campaign, TABLE, 3, 5)


def test_changing_answers_that_were_not_asked_for_changes_no_pick():
    picks = picks_of(raced())
    asked = TABLE["site_id"].isin(picks) | TABLE.index.isin(np.random.default_rng(4).choice(200, 10, replace=False))
    shuffled = TABLE["result"].where(asked, np.random.default_rng(0).permutation(TABLE["result"]))
    assert picks_of(raced(TABLE.assign(result=shuffled))) == picks


def test_a_slow_laboratory_keeps_results_back():
    seen = []

    class Watcher(Strategy):
        def score(self, sites):
            return Scores(sites.lat)

        def select(self, round_):
            seen.append((len(self.results), int(self.results.paid.sum()), len(round_.pending)))
            super().select(round_)

    raced(strategies=Watcher, delay=2, budget=25)
    assert seen == [(10, 0, 0), (10, 0, 5), (10, 0, 10), (15, 5, 10), (20, 10, 10)]


def test_the_summary_and_curves_follow_from_the_picks():
    replayed = raced(strategies=["neighbours", "spread"], seeds=12, known=0)
    summary, picks = replayed.summary().set_index("strategy"), replayed.picks()
    assert (picks["find"] == (VALUE > 10).set_axis(TABLE["site_id"])[picks["site_id"]].to_numpy()).all()
    finds = picks.groupby(["strategy", "seed"])["find"].sum()
    spread = summary.loc["spread"]
    assert spread["lift"] == pytest.approx(finds["spread"].mean() / (15 * (VALUE > 10).mean()))
    paired = stats.ttest_rel(finds["spread"], finds["neighbours"]).confidence_interval()
    assert (spread["gap_low"], spread["gap_high"]) == pytest.approx(tuple(paired))
    ends = replayed.curves().query("spent == 15").set_index("strategy")
    pd.testing.assert_frame_equal(ends[["finds", "finds_high"]], summary[["finds", "finds_high"]])


GIVEAWAYS = {
    "a copy": VALUE,
    "a falling, noisy copy": -np.log(VALUE) + np.random.default_rng(0).normal(0, 0.15, len(VALUE)),
    "a status": np.where(VALUE > 10, "follow up", "closed"),
    "a flag": (VALUE > 10).astype(int),
    "filled in only for finds": TABLE["decoy"].where(VALUE > 10),
}


@pytest.mark.parametrize("kind", GIVEAWAYS)
def test_a_column_that_gives_the_answer_away_is_left_out(kind, caplog):
    replayed = raced(TABLE.assign(screening=GIVEAWAYS[kind]), strategies="random")
    assert [concept.name for concept in replayed.case.pool.concepts] == ["driver", "decoy", "dist_mill_km", "soil"]
    assert "gives the answer away: screening" in caplog.text


def test_sites_without_a_result_take_no_part():
    replayed = raced(TABLE.assign(result=TABLE["result"].where(TABLE.index % 2 == 0)), strategies="random", budget=500)
    assert len(picks_of(replayed, "random")) == 90
    assert set(picks_of(replayed, "random")) < set(TABLE["site_id"][::2])


def test_a_target_that_nothing_meets_is_refused():
    with pytest.raises(WherenextError, match="None of the 200 results"):
        raced(target="result > 100000")


def giving(score, module="mine"):
    return type("Mine", (Strategy,), {"score": lambda self, sites: score(sites), "__module__": module})


def test_options_go_only_to_those_that_take_them_and_namesakes_stay_apart():
    twins = [giving(lambda sites: Scores(sites.lon), module) for module in ("one", "two")]
    assert list(raced(strategies=["auto", *twins], options={"depth": 2}).trials) == [
        "auto",
        "one:Mine",
        "two:Mine",
        "random",
    ]


@pytest.mark.parametrize(
    ("kind", "words"),
    [
        (type("Mine", (Strategy,), {}), "no method score"),
        (giving(lambda sites: sites.lon), "Return Scores"),
        (giving(lambda sites: Scores(sites.values)), "one number for each"),
        (giving(lambda sites: Scores(sites.lon, sites.lon)), "outside 0 to 1"),
    ],
)
def test_a_fault_in_a_users_strategy_is_named(kind, words):
    with pytest.raises(WherenextError, match=words):
        raced(strategies=kind)
