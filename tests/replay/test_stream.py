import numpy as np
import pandas as pd

from wherenext import Scores, Strategy, race
from wherenext.replay.stream import arrival_rounds


class Eastmost(Strategy):
    def score(self, sites):
        return Scores(sites.lon)


def test_each_round_picks_the_best_of_its_own_arrivals_and_never_goes_back():
    table = pd.DataFrame({"site_id": range(60), "lon": np.linspace(5, 6, 60), "lat": 50, "result": np.arange(60) % 2})
    raced = race(
        table, target="result > 0.5", budget=10, batch=2, known=0, seeds=[100], strategies=Eastmost, stream=True
    )
    (trial,) = raced.trials["Eastmost"]
    rounds = arrival_rounds(raced.case.pool, np.empty(0, int), 10, 2, 100)
    assert np.bincount(rounds).tolist() == [12] * 5
    assert trial.index.tolist() == [site for number in range(5) for site in np.flatnonzero(rounds == number)[:-3:-1]]


def test_arrivals_too_costly_to_sample_do_not_end_the_stream():
    table = pd.DataFrame({"site_id": range(40), "lon": np.linspace(5, 6, 40), "lat": 50, "result": np.arange(40) % 2})
    table["cost"] = np.where(np.arange(40) < 8, 1, 5)
    raced = race(table, target="result > 0.5", budget=54, batch=1, known=0, seeds=4, strategies=Eastmost, stream=True)
    for seed, trial in enumerate(raced.trials["Eastmost"]):
        rounds = arrival_rounds(raced.case.pool, np.empty(0, int), 54, 1, seed)
        later = rounds > rounds[trial.index[-1]]
        assert (table["cost"][later] > 54 - trial.cost.sum()).all()
