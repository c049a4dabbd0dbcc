import numpy as np
import pytest
from scipy.spatial.distance import pdist

from tests.simulated import answers, campaign_on, field, play, results
from wherenext import Campaign, Scores, Strategy
from wherenext.core import table_pool
from wherenext.core.ground import to_xyz
from wherenext.loop import shortlist

TABLE = field(600)


class ByDriver(Strategy):
    shortlist_size = 4

    def score(self, sites):
        return Scores(sites.values[:, 0])


@pytest.fixture
def small_chunks(monkeypatch):
    monkeypatch.setattr(table_pool, "CHUNK_SITES", 64)
    monkeypatch.setattr(shortlist, "SCORED_IN_FULL", 20)


def test_a_pool_scored_in_chunks_gives_the_best_sites(small_chunks):
    assert play(campaign_on(TABLE, strategy=ByDriver), TABLE, 3, 9) == TABLE.nlargest(27, "driver")["site_id"].tolist()


def test_a_round_is_filled_when_spacing_uses_up_a_shortlist(small_chunks):
    table = TABLE.assign(driver=-np.hypot(TABLE["lon"] - 5.2, TABLE["lat"] - 52.1))
    campaign = campaign_on(table, strategy=ByDriver, spacing="4km", history=answers(TABLE, ["S000"]))
    campaign.suggest(8)
    picked = table[table["site_id"].isin([*campaign.suggest(8)["site_id"], *campaign.pending()["site_id"], "S000"])]
    assert len(picked) == 17
    assert pdist(to_xyz(picked["lon"], picked["lat"])).min() >= 3999.9


class Slow(ByDriver):
    """Learns one result at a time, and counts how many it has had to learn."""

    lessons = 0
    total = seen = 0

    def learn(self, results):
        for margin in results.high[self.seen :]:
            self.total, self.seen, Slow.lessons = self.total + margin, self.seen + 1, Slow.lessons + 1

    def reasons(self, sites):
        return [f"{self.total:g}"] * len(sites)

    def checkpoint(self):
        return f"{self.total} {self.seen}".encode()

    def restore(self, checkpoint):
        self.total, self.seen = float(checkpoint.split()[0]), int(checkpoint.split()[1])


def test_checkpoints_spare_learning_and_a_correction_replays_from_before_it(tmp_path):
    def reopened():
        Slow.lessons = 0
        return Campaign.open(tmp_path / "c.wn", Slow)

    campaign_on(TABLE, tmp_path / "c.wn", strategy=Slow)
    reopened().record(results(S001=20, S002=30))
    reopened().record(results(S003=40))
    assert (reopened().suggest(1)["reason"][0], Slow.lessons) == ("6", 0)
    reopened().record(results(S003=50), correct=True)
    assert (Slow.lessons, reopened().suggest(1)["reason"][0]) == (1, "7")
    reopened().record(results(S001=10), correct=True)
    assert (Slow.lessons, reopened().suggest(1)["reason"][0]) == (3, "6")
