"""`auto`: Gaussian processes over place and concepts, and rounds chosen with the rest of the budget in mind."""

from functools import cached_property

import numpy as np
from scipy.spatial import KDTree
from scipy.special import ndtr, owens_t

from wherenext.core.arrays import Floats, Ints
from wherenext.core.errors import WherenextError, listed
from wherenext.core.results import Results
from wherenext.core.sites import Sites
from wherenext.strategies.bayes.features import Features, Inputs, caution
from wherenext.strategies.bayes.kernel import prior_of
from wherenext.strategies.bayes.levels import level_bounds
from wherenext.strategies.bayes.lookahead import Worlds, fill
from wherenext.strategies.bayes.process import Evidence, Process, condition, fit
from wherenext.strategies.bayes.reasons import effects, reasons
from wherenext.strategies.protocol import Round, Scores, Strategy, Task

KERNELS = 4
STEPS = 12
TEMPER = 0.7
"""Chances above a half are drawn back toward it: real hot spots end more abruptly than a Gaussian process's."""
MOST_FITTED = 400
"""Of more results, this many set the kernels."""
MOST_KEPT = 2500
"""Of more results, those at the least promising sites are left out."""
MOST_IMAGINED = 100
"""Of more pending sites, the latest are allowed for."""


class Auto(Strategy):
    shortlist_size = 400
    takes_options = False

    def __init__(self, task: Task) -> None:
        super().__init__(task)
        if task.options or task.model:
            given = listed(task.options) or "a model"
            raise WherenextError(f"auto takes no options and no model for these sites, but was given {given}.")

    @cached_property
    def _features(self) -> Features:
        return Features(self.task)

    def _inputs(self, sites: Sites) -> Inputs:
        return self._features.of(sites).wary_of_outliers(self._caution)

    def learn(self, results: Results) -> None:
        self.results = results
        self.__dict__.pop("_typical", None)
        low, high = level_bounds(results)
        self._caution = caution(low, high, results.find)
        centre, spread = prior_of(self._features)
        rng = np.random.default_rng([self.task.seed, len(results)])
        draws = rng.standard_normal((KERNELS // 2, len(centre)))
        centres = centre + 0.7 * spread * np.vstack([draws, -draws])
        evidence = Evidence.at_first(self._inputs(results.sites), low, high, KERNELS)
        if len(results) <= MOST_FITTED:
            self._process = fit(evidence, centres, spread, STEPS)
            return
        # Rows are chosen by their inputs and by other rows' results, never by their own, so that no bias comes in.
        fitted = _in_clusters(evidence.inputs.place, MOST_FITTED, rng)
        pilot = fit(evidence[fitted], centres, spread, STEPS)
        promise = pilot.predict(evidence.inputs, with_variance=False)[0].mean(axis=0)
        promise[results.paid] += 100
        promise[fitted] = np.inf
        kept = np.sort(np.argsort(-promise, kind="stable")[:MOST_KEPT])
        self._process = condition(
            pilot.kernels.typical() if len(kept) > 2 * MOST_FITTED else pilot.kernels, evidence[kept]
        )

    def score(self, sites: Sites) -> Scores:
        means, variances = self._process.predict(self._inputs(sites))
        mean, variance = means.mean(axis=0), variances.mean(axis=0) + means.var(axis=0)
        margin, noise = mean / np.sqrt(variance), self._process.kernels.noise.mean()
        tempered = np.minimum(margin, TEMPER * margin)
        return Scores(ndtr(margin) / sites.cost, ndtr(tempered), _doubt(tempered, variance, noise))

    def select(self, round_: Round) -> None:
        shortlist, cost = round_.shortlist, float(np.median(round_.shortlist.cost))
        later_picks = int(min(round_.budget_left / cost - round_.size, len(shortlist) // 2)) if cost else 0
        if later_picks < 1:
            return super().select(round_)
        pending = round_.pending[-MOST_IMAGINED:]
        mean, covariance = self._process.belief(self._inputs(Sites.join([shortlist, pending])))
        worlds = Worlds(mean, covariance, float(self._process.kernels.noise.mean()), round_.rng)
        for site in range(len(shortlist), len(mean)):
            worlds.imagine(site)
        return fill(round_, worlds, round_.scores.priority * shortlist.cost, later_picks)

    def screen(self, sites: Sites) -> Floats:
        means, variances = self._typical.predict(self._inputs(sites), with_variance=False)
        return np.asarray(ndtr(means[0] / np.sqrt(variances[0])) / sites.cost)

    @cached_property
    def _typical(self) -> Process:
        process = self._process
        return (
            process if len(process.kernels) == 1 else Process(process.kernels.typical(), process.evidence.of_first(1))
        )

    def reasons(self, sites: Sites) -> list[str]:
        return reasons(self._process, self._features, self.task.concepts, self.results, sites, self._inputs(sites))

    def relevance(self, sites: Sites) -> tuple[list[str], Floats, Floats]:
        """How far each concept moves a site's level, in standard deviations, from that of a site typical in it."""
        names = [concept.name for concept in self.task.concepts]
        lifts = np.abs(effects(self._process, self._features, self._inputs(sites), list(range(len(names)))))
        return names, lifts.mean(axis=0), lifts.std(axis=0)


def _in_clusters(places: Floats, count: int, rng: np.random.Generator) -> Ints:
    """Random rows, each with its nearest neighbour, since only near pairs tell noise from short ranges."""
    pairs = KDTree(places).query(places[rng.permutation(len(places))[: count // 2]], 2)[1]
    return np.unique(np.append(pairs, rng.permutation(len(places))[: count - len(np.unique(pairs))]))


def _doubt(margin: Floats, variance: Floats, noise: float) -> Floats:
    """The standard deviation of the chance of a find, over what the level without its noise might be."""
    probability = ndtr(margin)
    both = probability - 2 * owens_t(margin, np.sqrt(noise / (2 * variance - noise)))
    return np.asarray(np.sqrt(np.maximum(both - probability**2, 0)))
