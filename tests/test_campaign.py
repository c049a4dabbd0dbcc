import logging
import shutil

import numpy as np
import pandas as pd
import pytest

from tests.simulated import answers, campaign_on, field, play, results
from wherenext import Campaign, Scores, Strategy, WherenextError

TABLE = field()


def quick(table=TABLE, path=None, **settings):
    return campaign_on(table, path, **{"strategy": "random"} | settings)


def counts(campaign, *names):
    return tuple(campaign.status()[name] for name in names)


def test_picks_are_pending_until_their_results_come_late_in_part_or_twice():
    campaign = quick()
    first, second = campaign.suggest(4)["site_id"], campaign.suggest(3)["site_id"]
    assert counts(campaign, "pending", "done", "spent", "left") == (7, 0, 0, 23)
    campaign.record(answers(TABLE, second))
    campaign.record(answers(TABLE, first[:1]))
    assert campaign.record(answers(TABLE, second))["sites"] == 0
    assert counts(campaign, "pending", "done", "spent", "left") == (3, 4, 4, 23)
    assert campaign.pending()["site_id"].tolist() == first[1:].tolist()


def test_a_result_never_asked_for_is_spent_even_past_the_budget():
    campaign = quick(budget=2)
    campaign.record(results(S001=50, S002=1, S003="<20"))
    assert counts(campaign, "spent", "left", "finds", "misses", "inconclusive") == (3, 0, 1, 1, 1)
    assert campaign.suggest(1).empty


def test_a_skipped_site_gives_its_budget_back_and_is_no_miss():
    campaign = quick(budget=3)
    picks = campaign.suggest(3)["site_id"]
    campaign.skip(picks[0], reason="no access")
    assert counts(campaign, "pending", "skipped", "misses", "left") == (2, 1, 0, 1)
    assert campaign.results().empty
    assert campaign.skipped().to_numpy().tolist() == [[picks[0], "no access"]]
    assert campaign.suggest(5)["site_id"].isin(picks).tolist() == [False]


def test_cancelled_picks_are_open_again():
    campaign = quick()
    picks = campaign.suggest(3)["site_id"].tolist()
    campaign.skip(picks[0])
    campaign.cancel()
    campaign.cancel(picks[0])
    assert campaign.suggest(3)["site_id"].tolist() == picks


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        (lambda c: c.skip(["S005", "nowhere"]), "no site nowhere"),
        (lambda c: c.skip("S001"), "having a result"),
        (lambda c: c.cancel("S005"), "nothing to cancel"),
        (lambda c: c.suggest(2.5), "whole number"),
        (lambda c: c.record(results(S002=5, S001=99)), "--correct"),
        (lambda c: c.record(results(elsewhere=5)), "elsewhere"),
        (lambda c: c.update(budget=-1), "budget cannot be -1"),
        (lambda c: c.update(target="result >"), "cannot be read"),
        (lambda c: c.update(strategy="best"), "no strategy 'best'"),
        (lambda c: c.update(), "nothing to update"),
    ],
)
def test_a_mistake_changes_nothing(mistake, message, tmp_path):
    campaign = quick(path=tmp_path / "c.wn")
    campaign.record(results(S001=3))
    before = (tmp_path / "c.wn").read_bytes()
    with pytest.raises(WherenextError, match=message):
        mistake(campaign)
    assert (tmp_path / "c.wn").read_bytes() == before


def test_dry_runs_and_predictions_store_nothing_and_change_no_pick(tmp_path):
    campaign = campaign_on(TABLE, tmp_path / "c.wn", history=answers(TABLE, TABLE["site_id"][:10]))
    before = (tmp_path / "c.wn").read_bytes()
    trial = campaign.suggest(5, dry_run=True)
    campaign.record(results(S099=500), dry_run=True)
    predicted = campaign.predict().set_index("site_id")["probability"]
    assert (tmp_path / "c.wn").read_bytes() == before
    pd.testing.assert_frame_equal(campaign.suggest(5), trial)
    assert predicted.index.tolist() == TABLE["site_id"].tolist()
    np.testing.assert_allclose(predicted[trial["site_id"]], trial["probability"], atol=1e-5)


def test_a_correction_gives_the_campaign_that_never_erred_and_the_log_keeps_both():
    right, corrected = campaign_on(TABLE), campaign_on(TABLE)
    right.record(results(S001=3, S002=4, S003=80))
    corrected.record(results(S001=3, S002=4, S003=0.8))
    corrected.suggest(3, dry_run=True)
    corrected.record(results(S003=80), correct=True)
    assert corrected.status() == right.status()
    pd.testing.assert_frame_equal(corrected.suggest(5), right.suggest(5))
    assert corrected.log()["kind"].tolist() == ["create", "record", "record", "suggest"]


def test_history_is_free_and_closes_only_the_sites_that_it_names():
    elsewhere = TABLE[:20].assign(site_id=lambda table: "2015-" + table["site_id"])
    campaign = campaign_on(TABLE[:22], history=pd.concat([elsewhere, TABLE[20:21]]))
    assert counts(campaign, "history", "spent", "done", "finds", "open") == (21, 0, 0, 0, 21)
    assert campaign.results()["history"].all()
    assert set(campaign.suggest(30)["site_id"]) == set(TABLE["site_id"][:22]) - {"S020"}


def test_history_from_another_region_teaches_through_its_concepts():
    abroad = field(80, seed=1).assign(lon=lambda table: table["lon"] + 3, site_id=lambda table: "X" + table["site_id"])
    predicted = campaign_on(TABLE, history=abroad).predict()["probability"]
    assert predicted.corr(TABLE["driver"], method="spearman") > 0.8


def test_results_may_come_by_position():
    campaign = quick()
    picks = campaign.suggest(2)
    campaign.record(pd.DataFrame({"lon": picks["lon"] + 0.0003, "lat": picks["lat"], "result": [20, 2]}))
    assert campaign.results()["site_id"].tolist() == picks["site_id"].tolist()
    assert counts(campaign, "pending", "finds") == (0, 1)


def test_a_done_site_is_revisited_only_on_request_and_is_paid_for_again():
    campaign = quick(TABLE[:2])
    campaign.record(results(S000=1, S001=2).assign(date="2024-05-01"))
    assert campaign.suggest(1).empty
    (again,) = campaign.suggest(1, revisit=True)["site_id"]
    campaign.record(results(**{again: 40}).assign(date="2025-05-01"))
    assert counts(campaign, "pending", "done", "spent", "finds") == (0, 2, 3, 1)


def test_a_new_target_judges_old_results_anew():
    campaign = quick(target="PFOS > 12 ng/L")
    campaign.record(pd.DataFrame({"site_id": ["S001", "S002"], "PFOS (ng/L)": [5, "<6"], "PFOA (ng/L)": [1, 9]}))
    campaign.update(target="PFOS > 0.004 ug/L")
    assert campaign.results()["outcome"].tolist() == ["find", "inconclusive"]
    campaign.update(target="PFOA > 4 ng/L", budget=50)
    assert campaign.results()["outcome"].tolist() == ["miss", "find"]
    assert counts(campaign, "budget", "spent", "finds") == (50, 2, 1)


def test_a_concept_that_a_new_target_names_is_dropped():
    campaign = quick()
    campaign.update(target="decoy > 1")
    assert list(campaign.concepts().columns) == ["site_id", "driver", "dist_mill_km", "soil"]


def test_new_sites_keep_every_result_and_release_withdrawn_picks(tmp_path):
    campaign = quick(TABLE[:10], tmp_path / "c.wn", history=TABLE[100:101])
    campaign.record(results(S001=50, S007=1))
    campaign.suggest(8)
    campaign.update(sites=TABLE[5:][::-1].drop(columns="decoy"))
    reopened = Campaign.open(tmp_path / "c.wn")
    assert reopened.results()["site_id"].tolist() == ["S100", "S001", "S007"]
    assert set(reopened.pending()["site_id"]) == {"S005", "S006", "S008", "S009"}
    assert counts(reopened, "spent", "finds", "open") == (2, 1, 145 - 4 - 2)


def test_answers_in_the_site_table_are_neither_concepts_nor_history(caplog):
    with caplog.at_level(logging.WARNING, "wherenext"):
        told = Campaign.create(None, sites=TABLE, target="result > 10", budget=30)
    assert "result" in caplog.text
    assert told.results().empty
    assert play(told, TABLE, 2, 5) == play(campaign_on(TABLE), TABLE, 2, 5)


def test_an_existing_file_is_never_overwritten_and_a_failed_start_leaves_none(tmp_path):
    (tmp_path / "c.wn").write_text("mine")
    with pytest.raises(WherenextError, match="already exists"):
        quick(path=tmp_path / "c.wn")
    with pytest.raises(WherenextError):
        quick(path=tmp_path / "d.wn", history=results(nowhere=1))
    assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [("c.wn", "mine")]


def test_a_copy_of_the_file_is_the_campaign_and_restoring_it_is_noticed(tmp_path):
    campaign = quick(path=tmp_path / "c.wn")
    shutil.copy(tmp_path / "c.wn", tmp_path / "backup.wn")
    picks = play(campaign, TABLE, 2, 3)
    shutil.copy(tmp_path / "backup.wn", tmp_path / "c.wn")
    assert campaign.results().empty
    assert play(campaign, TABLE, 2, 3) == picks


class Northmost(Strategy):
    def score(self, sites):
        return Scores(sites.lat)


def test_a_users_class_is_used_but_never_imported_on_the_files_word(tmp_path):
    campaign_on(TABLE, tmp_path / "c.wn", strategy=Northmost)
    with pytest.raises(WherenextError, match="If you trust it"):
        Campaign.open(tmp_path / "c.wn").suggest(1)
    picks = Campaign.open(tmp_path / "c.wn", strategy=Northmost).suggest(3)
    assert picks["site_id"].tolist() == TABLE.nlargest(3, "lat")["site_id"].tolist()
