import numpy as np
import pytest
from sklearn.metrics import accuracy_score, precision_recall_fscore_support

from wherenext.replay.metrics import metrics_table, scores, success_rate
from wherenext.replay.trial import Trial


@pytest.mark.parametrize("seed", range(20))
def test_scores_match_scikit_learn(seed):
    rng = np.random.default_rng(seed)
    find, predicted = rng.random((2, 12)) < rng.choice([0, 0.3, 0.7, 1], (2, 1))
    precision, recall, f_score, _ = precision_recall_fscore_support(
        find, predicted, labels=[False, True], average="macro", zero_division=0
    )
    expected = [(find & predicted).mean(), accuracy_score(find, predicted), f_score, precision, recall]
    assert list(scores(find, predicted).values()) == pytest.approx(expected)


def test_always_saying_find_gives_the_rows_that_recur_in_the_papers_table():
    made = scores(np.arange(50) < 42, np.ones(50, bool))
    assert [round(100 * made[name]) for name in ("accuracy", "f_score", "precision", "recall")] == [84, 46, 42, 50]


def test_the_success_rate_scores_an_empty_region_zero_and_a_dense_one_above_one():
    assert success_rate(np.array([0, 10]), np.array([0, 30])) == (0 + 10 / 2) / 2


def test_a_strategy_without_probabilities_still_has_the_constant_predictors():
    def trial(probability):
        return Trial(np.arange(4), np.ones(4), np.array([1, 1, 1, 0], bool), probability, np.ones(4), 0.1, 0)

    table = metrics_table({"a": [trial(np.array([0.9, 0.5, 0.2, 0.1]))], "b": [trial(np.full(4, np.nan))]})
    assert table[["strategy", "predictor", "success_rate", "finds", "base_rate"]].to_numpy().tolist() == [
        ["a", "its own", 0.5, 3, 0.1],
        ["a", "always find", 0.75, 3, 0.1],
        ["a", "always miss", 0, 3, 0.1],
        ["b", "always find", 0.75, 3, 0.1],
        ["b", "always miss", 0, 3, 0.1],
    ]
