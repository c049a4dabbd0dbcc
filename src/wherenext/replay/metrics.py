"""The OWL-GPS paper's metrics, of the predictions made at each pick before its result was known.

They can flatter: a search that picks mostly finds scores well by always saying "find". So they never stand alone.
"""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from wherenext.core.arrays import Bools, Ints
from wherenext.replay.trial import Trial

NAMES = ("success_rate", "accuracy", "f_score", "precision", "recall")
OWN = "its own"


def success_rate(hits: Ints | Bools, targets: Ints | Bools) -> float:
    """Eq. 10, divided by the number of queries C, from each query's true positives and its count of targets U.

    A query with no target scores 0. With one labelled point a query, this is the share of picks that were finds and
    were predicted to be. With dense labels a term can pass 1, as it is divided by min(C, U).

    >>> success_rate(np.array([1, 0, 0, 1]), np.array([1, 1, 0, 1]))
    0.5
    """
    return float(np.mean(hits / np.clip(targets, 1, len(targets))))


def scores(find: Bools, predicted: Bools) -> dict[str, float]:
    """Precision, recall and F-score are means over the two classes, as in the paper. 0/0 counts as 0."""
    right = np.array([np.sum(find & predicted), np.sum(~find & ~predicted)])
    said, were = (np.array([np.sum(kind), np.sum(~kind)]) for kind in (predicted, find))
    by_class = (2 * right / np.maximum(said + were, 1), right / np.maximum(said, 1), right / np.maximum(were, 1))
    values = (success_rate(find & predicted, find), right.sum() / len(find), *(each.mean() for each in by_class))
    return dict(zip(NAMES, map(float, values), strict=True))


def trial_scores(trial: Trial) -> dict[str, dict[str, float]]:
    """For the strategy's own predictions, if it makes any, and for the two constant predictors on the same picks."""
    if not len(trial.find):
        return {}
    own = {} if np.isnan(trial.probability).any() else {OWN: trial.probability >= 0.5}
    always = np.ones(len(trial.find), bool)
    predictors = own | {"always find": always, "always miss": ~always}
    return {name: scores(trial.find, predicted) for name, predicted in predictors.items()}


def metrics_table(trials: Mapping[str, Sequence[Trial]]) -> pd.DataFrame:
    """Means over the seeds, for each strategy and predictor, beside the finds and the base rate."""
    rows = [
        {
            "strategy": name,
            "predictor": predictor,
            **values,
            "finds": trial.find.sum(),
            "base_rate": trial.rate_at_start,
        }
        for name, each in trials.items()
        for trial in each
        for predictor, values in trial_scores(trial).items()
    ]
    table = pd.DataFrame(rows, columns=["strategy", "predictor", *NAMES, "finds", "base_rate"])
    return table.groupby(["strategy", "predictor"], sort=False, as_index=False).mean()
