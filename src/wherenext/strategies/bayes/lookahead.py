"""Choosing a round for its own finds, and for the finds that its results make possible later.

This is efficient nonmyopic search in batches (Jiang et al. 2017, 2018), on a joint normal belief about the levels of a
shortlist. A candidate is worth its own chance of a find, plus a share of the finds expected if the rest of the budget
went to the best sites once its result is known. Results that are still to come are imagined, in several *worlds*.
"""

import numpy as np
from scipy.special import expit, ndtri

from wherenext.core.arrays import Floats, Ints
from wherenext.strategies.protocol import Round

WORLDS = 16
TRUST = 0.5
"""The weight of later finds. Below 1, because the model overrates what one result says about its neighbours."""
FIRST_CANDIDATES = 80
CANDIDATES = 20
"""After the first pick, only the sites that looked best are weighed again."""
_GONE = -1e3


class Worlds:
    """Beliefs about the sites' levels: a mean for each world, and one covariance."""

    def __init__(self, mean: Floats, covariance: Floats, noise: float, rng: np.random.Generator) -> None:
        self.mean = np.tile(mean.astype(np.float32), (WORLDS, 1))
        self.covariance = covariance.astype(np.float32)
        self.variance = np.maximum(np.diag(self.covariance), 0) + np.float32(noise)
        self._noise, self._rng = np.float32(noise), rng
        strata = ndtri((np.arange(WORLDS) + 0.5) / WORLDS)
        self._surprise = rng.permutation(strata / strata.std()).astype(np.float32)

    def later_finds(self, candidates: Ints, picks: int) -> Floats:
        """For each candidate: the finds expected of the best `picks` other sites, once its result is known."""
        pull = self.covariance[candidates] / np.sqrt(self.variance[candidates, None])
        level = self.mean + self._surprise[:, None] * pull[:, None, :]
        level /= np.sqrt(np.maximum(self.variance - pull**2, self._noise))[:, None, :]
        level[np.arange(len(candidates)), :, candidates] = _GONE
        return _finds_of_best(level, picks)

    def finds_now(self, picks: int) -> float:
        return float(_finds_of_best(self.mean / np.sqrt(self.variance), picks))

    def imagine(self, site: int) -> None:
        """Take in a result of this site, another in each world. The site is then no longer to be had."""
        pull = self.covariance[site] / np.sqrt(self.variance[site])
        self.mean += self._surprise[:, None] * pull
        self.covariance -= np.outer(pull, pull)
        self.variance = np.maximum(self.variance - pull**2, self._noise)
        self._surprise = self._rng.permutation(self._surprise)
        self.remove(np.array([site]))

    def remove(self, sites: Ints) -> None:
        self.mean[:, sites] = _GONE


def _finds_of_best(level: Floats, picks: int) -> Floats:
    best = np.partition(level, -picks, axis=-1)[..., -picks:]
    # Within 0.01 of the normal distribution function, and several times faster.
    return np.asarray(expit(1.702 * np.maximum(best, -20)).sum(axis=-1).mean(axis=-1))


def fill(round_: Round, worlds: Worlds, chance: Floats, later_picks: int) -> None:
    """Fill the round. The shortlist must be the first sites of the worlds."""
    cost, gain = round_.shortlist.cost, np.full(len(chance), np.nan)
    ranked = np.flatnonzero(round_.allowed)
    ranked = ranked[np.argsort(-(chance / cost)[ranked], kind="stable")]
    half = FIRST_CANDIDATES // 2
    candidates = np.concatenate([ranked[:half], round_.rng.permutation(ranked[half:])[:half]])
    while round_.wants_more():
        gain[candidates] = worlds.later_finds(candidates, later_picks) - worlds.finds_now(later_picks)
        worth = (chance + TRUST * np.where(np.isnan(gain), np.nanmedian(gain), gain)) / cost
        weighed = np.full(len(chance), -np.inf)
        weighed[candidates] = worth[candidates]
        were_allowed = round_.allowed.copy()
        worlds.imagine(round_.take_best(weighed))
        worlds.remove(np.flatnonzero(were_allowed & ~round_.allowed))
        allowed = np.flatnonzero(round_.allowed)
        candidates = allowed[np.argsort(-worth[allowed], kind="stable")[:CANDIDATES]]
