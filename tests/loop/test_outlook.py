import numpy as np
import pytest
from scipy.stats import poisson_binom

from tests.simulated import campaign_on, field, play
from wherenext.loop import outlook


def test_with_no_shared_error_the_forecast_is_the_poisson_binomial(monkeypatch):
    monkeypatch.setattr(outlook, "LASTING_SD", 1e-3)
    monkeypatch.setattr(outlook, "PASSING_SD", 1e-3)
    chances = np.random.default_rng(0).uniform(0.05, 0.9, 20)
    assert outlook.forecast(chances) == pytest.approx((chances.sum(), *poisson_binom(chances).ppf([0.05, 0.95])))


def test_rounds_that_disappointed_lower_the_forecast():
    chances = np.full(10, 0.6)
    assert outlook.forecast(chances, [(chances, np.zeros(10, bool))] * 4)[0] < 0.6 * outlook.forecast(chances)[0]


def test_a_forecast_changes_nothing_and_is_held_against_what_came_back():
    campaign = campaign_on(table := field())
    promised = campaign.suggest(10, dry_run=True)["probability"].sum()
    play(campaign, table, 1, 10)
    ahead = campaign.forecast()
    assert ahead["samples"].tolist() == [10, 20, 50]
    assert ahead["expected"].is_monotonic_increasing
    assert ahead["expected"].between(ahead["low"], ahead["high"]).all()
    assert len(campaign.log()) == 3
    [row] = campaign.track_record().itertuples()
    assert (row.expected, row.finds) == (pytest.approx(promised), campaign.status()["finds"])
