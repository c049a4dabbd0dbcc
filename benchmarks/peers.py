"""The tools that a user would pick instead, as strategies. They need: pip install pykrige botorch scikit-activeml

Each gets the coordinates, the concepts scaled by rank, and the logarithms of the results (half the limit for a
non-detect). Each takes the top of its ranking, and picks at random while all results are equal.
"""

import warnings
from functools import cached_property

import numpy as np
import pandas as pd
from scipy.special import ndtr
from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor

from wherenext import Scores, Strategy


class Peer(Strategy):
    classifies = False

    @cached_property
    def table(self):
        """Every site's inputs, between 0 and 1. The first two are east and north, on one scale."""
        sites = self.task.sample
        assert len(sites) == self.task.site_count
        place = np.column_stack([sites.lon * np.cos(np.radians(sites.lat.mean())), sites.lat])
        columns = [(place - place.min(axis=0)) / np.ptp(place, axis=0).max()]
        for concept, values in zip(self.task.concepts, sites.values.T, strict=True):
            column = pd.Series(values)
            columns.append(pd.get_dummies(column) if concept.classes else column.rank(pct=True).fillna(0.5))
        return np.column_stack(columns).astype(float)

    def learn(self, results):
        ratio = 1 + np.where(results.low == results.high, results.low, (results.high - 1) / 2)
        levels = np.log(np.where(ratio > 0, ratio, ratio[ratio > 0].min(initial=1) / 2))
        answers = results.find if self.classifies else levels
        self.fitted = len(np.unique(answers)) > 1
        if self.fitted:
            with warnings.catch_warnings():
                warnings.simplefilter("ignore")
                self.fit(self.table[results.sites.index], answers)

    def score(self, sites):
        if not self.fitted:
            return Scores(self.task.lottery(sites.index))
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            return self.rank(self.table[sites.index])


def exceeding(mean, variance):
    standardised = mean / np.sqrt(np.maximum(variance, 1e-12))
    return Scores(standardised, ndtr(standardised))


class PyKrige(Peer):
    """Ordinary kriging with an exponential variogram; the chance of exceeding the threshold."""

    def fit(self, x, levels):
        from pykrige import OrdinaryKriging

        spots = pd.DataFrame({"x": x[:, 0], "y": x[:, 1], "level": levels}).groupby(["x", "y"], as_index=False).mean()
        self.fitted = len(spots) > 2 and spots["level"].nunique() > 1
        if self.fitted:
            self.model = OrdinaryKriging(spots["x"], spots["y"], spots["level"], variogram_model="exponential")

    def rank(self, x):
        return exceeding(*map(np.asarray, self.model.execute("points", x[:, 0], x[:, 1])))


class ForestClass(Peer):
    """100 trees, on find or miss."""

    classifies = True

    def fit(self, x, find):
        self.model = RandomForestClassifier(100, random_state=self.task.seed).fit(x, find)

    def rank(self, x):
        chance = self.model.predict_proba(x)[:, 1]
        return Scores(chance, chance)


class ForestValue(Peer):
    """100 trees with a third of the features, on the results."""

    def fit(self, x, levels):
        self.model = RandomForestRegressor(100, max_features=1 / 3, random_state=self.task.seed).fit(x, levels)

    def rank(self, x):
        return Scores(self.model.predict(x))


class BoTorch(Peer):
    """A default SingleTaskGP; the chance of exceeding the threshold."""

    def fit(self, x, levels):
        import torch
        from botorch.exceptions import ModelFittingError
        from botorch.fit import fit_gpytorch_mll
        from botorch.models import SingleTaskGP
        from gpytorch.mlls import ExactMarginalLogLikelihood

        torch.manual_seed(self.task.seed)
        self.model = SingleTaskGP(torch.tensor(x), torch.tensor(levels)[:, None])
        try:
            fit_gpytorch_mll(ExactMarginalLogLikelihood(self.model.likelihood, self.model))
        except ModelFittingError:
            self.model.eval()

    def rank(self, x):
        import torch

        with torch.no_grad():  # In blocks, as one call would work out the covariance of every pair of sites.
            parts = [self.model.posterior(block, observation_noise=True) for block in torch.tensor(x).split(256)]
            return exceeding(*(torch.cat([getattr(part, name) for part in parts])[:, 0].numpy() for name in _MOMENTS))


_MOMENTS = ("mean", "variance")


class ScikitActiveML(Peer):
    """Uncertainty sampling around a forest of 100 trees, as in its quick start. It aims to learn, not to find."""

    classifies = True

    def fit(self, x, find):
        from skactiveml.classifier import SklearnClassifier

        forest = RandomForestClassifier(100, random_state=self.task.seed)
        self.known = x, find.astype(float)
        self.model = SklearnClassifier(forest, classes=[0, 1], random_state=self.task.seed).fit(*self.known)

    def rank(self, x):
        from skactiveml.pool import UncertaintySampling

        sampling = UncertaintySampling("entropy", random_state=self.task.seed)
        return Scores(sampling.query(*self.known, self.model, False, candidates=x, return_utilities=True)[1][0])


PEERS = {
    "pykrige": PyKrige,
    "forest-class": ForestClass,
    "forest-value": ForestValue,
    "botorch": BoTorch,
    "scikit-activeml": ScikitActiveML,
}
