"""`auto`: Gaussian processes over place and concepts, and rounds chosen with the rest of the budget in mind."""

from dataclasses import replace
from functools import cached_property

import numpy as np
from scipy.special import ndtr, owens_t

from wherenext.core.arrays import Floats
from wherenext.core.errors import WherenextError, listed
from wherenext.core.results import Results
from wherenext.core.sites import Sites
from wherenext.strategies.bayes.features import Features
from wherenext.strategies.bayes.kernel import Kernels, prior_of
from wherenext.strategies.bayes.levels import level_bounds
from wherenext.strategies.bayes.process import Evidence, Process, fit
from wherenext.strategies.bayes.reasons import effects, reasons
from wherenext.strategies.protocol import Scores, Strategy, Task

KERNELS = 6
STEPS = 16


class Auto(Strategy):
    shortlist_size = 600

    def __init__(self, task: Task) -> None:
        super().__init__(task)
        if task.options or task.model:
            given = listed(task.options) or "a model"
            raise WherenextError(f"auto takes no options and no model for these sites, but was given {given}.")

    @cached_property
    def _features(self) -> Features:
        return Features(self.task)

    def learn(self, results: Results) -> None:
        self.results = results
        self.__dict__.pop("_typical", None)
        centre, spread = prior_of(self._features)
        draws = np.random.default_rng([self.task.seed, len(results)]).standard_normal((KERNELS // 2, len(centre)))
        centres = centre + 0.7 * spread * np.vstack([draws, -draws])
        evidence = Evidence.at_first(self._features.of(results.sites), *level_bounds(results), KERNELS)
        self._process = fit(evidence, centres, spread, STEPS)

    def score(self, sites: Sites) -> Scores:
        means, variances = self._process.predict(self._features.of(sites))
        mean, variance = means.mean(axis=0), variances.mean(axis=0) + means.var(axis=0)
        probability = ndtr(mean / np.sqrt(variance))
        noise = self._process.kernels.noise.mean()
        return Scores(probability / sites.cost, probability, _doubt(mean, variance, noise, probability))

    def screen(self, sites: Sites) -> Floats:
        means, variances = self._typical.predict(self._features.of(sites), with_variance=False)
        return np.asarray(ndtr(means[0] / np.sqrt(variances[0])) / sites.cost)

    @cached_property
    def _typical(self) -> Process:
        evidence = self._process.evidence
        evidence = replace(evidence, reading=evidence.reading[:1], doubt=evidence.doubt[:1])
        return Process(Kernels(self._process.kernels.logs.mean(axis=0, keepdims=True)), evidence)

    def reasons(self, sites: Sites) -> list[str]:
        return reasons(self._process, self._features, self.task.concepts, self.results, sites)

    def relevance(self, sites: Sites) -> tuple[list[str], Floats, Floats]:
        """How far each concept moves a site's level, in standard deviations, from that of a site typical in it."""
        names = [concept.name for concept in self.task.concepts]
        lifts = np.abs(effects(self._process, self._features, self._features.of(sites), list(range(len(names)))))
        return names, lifts.mean(axis=0), lifts.std(axis=0)


def _doubt(mean: Floats, variance: Floats, noise: float, probability: Floats) -> Floats:
    """The standard deviation of the chance of a find, over what the level without its noise might be."""
    both = probability - 2 * owens_t(mean / np.sqrt(variance), np.sqrt(noise / (2 * variance - noise)))
    return np.asarray(np.sqrt(np.maximum(both - probability**2, 0)))
