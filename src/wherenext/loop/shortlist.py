"""From a pool of any size to the few open sites that a strategy selects among."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.spatial import KDTree

from wherenext.core.arrays import Bools, Floats, Ints
from wherenext.core.ground import over_ground_m
from wherenext.core.measurements import groups
from wherenext.core.sites import Pool, Sites
from wherenext.core.workers import map_chunks
from wherenext.strategies.protocol import Scores, Strategy, Task, affordable, scored

SCORED_IN_FULL = 20_000
"""In a larger pool, this many sites pass the strategy's screen and are scored."""


@dataclass(frozen=True)
class Openings:
    """Which sites may be picked."""

    closed: Ints
    sampled_xyz: Floats
    """The places from which picks keep their spacing."""
    budget_left: float
    spacing_m: float

    def among(self, sites: Sites) -> Bools:
        allowed = ~np.isin(sites.index, self.closed) & affordable(sites.cost, self.budget_left)
        if self.spacing_m and len(self.sampled_xyz):
            chord_m = self._sampled.query(sites.xyz, distance_upper_bound=self.spacing_m)[0]
            allowed &= over_ground_m(chord_m) >= self.spacing_m
        return allowed

    @cached_property
    def _sampled(self) -> KDTree:
        return KDTree(self.sampled_xyz)


def shortlist(pool: Pool, strategy: Strategy, openings: Openings, size: int) -> tuple[Sites, Scores]:
    """Up to `size` open sites, highest priority first."""
    chunks = range(pool.chunk_count)
    in_full = strategy.scored_in_full or SCORED_IN_FULL
    if len(pool) <= in_full:
        sites = Sites.join([chunk[openings.among(chunk)] for chunk in map(pool.chunk, chunks)])
    else:
        most = max(in_full, size)
        priority: Floats
        sites, priority = pool.take(np.empty(0, int)), np.empty(0)
        for passed, screened in map_chunks(_screen, (pool, strategy, openings, most), chunks, "Scoring sites"):
            sites, priority = Sites.join([sites, passed]), np.concatenate([priority, screened])
            if len(sites) > 4 * most:
                sites, priority = _leaders(sites, priority, strategy.task, most)
        sites, _ = _leaders(sites, priority, strategy.task, most)
    if not len(sites):
        return sites, Scores(np.empty(0))
    scores = scored(strategy, sites)
    rows = _best(sites, scores.priority, strategy.task, size, thin=len(sites) > size)
    return sites[rows], scores[rows]


def _screen(shared: tuple[Pool, Strategy, Openings, int], number: int) -> tuple[Sites, Floats]:
    pool, strategy, openings, most = shared
    sites = pool.chunk(number)
    sites = sites[openings.among(sites)]
    return _leaders(
        sites, np.asarray(strategy.screen(sites), float) if len(sites) else np.empty(0), strategy.task, most
    )


def _leaders(sites: Sites, priority: Floats, task: Task, most: int) -> tuple[Sites, Floats]:
    rows = _best(sites, priority, task, most, thin=True)
    return sites[rows], priority[rows]


def _best(sites: Sites, priority: Floats, task: Task, most: int, thin: bool) -> Ints:
    """The rows of highest priority. Thinning keeps one of each cluster in which spacing allows only one pick."""
    thin = thin and task.spacing_m > 0
    worth = np.nan_to_num(np.asarray(priority, float), nan=-np.inf)
    rows = np.arange(len(sites))
    if thin and len(rows):
        corners = np.floor(sites.xyz.T / (task.spacing_m / 2)).astype(np.int64, order="C")
        cubes = groups(corners - corners.min(axis=1, keepdims=True))[0]
        rows = rows[_highest(cubes, worth)]
        rows = rows[_highest(cubes[rows], -task.lottery(sites.index[rows]))]
    if len(rows) > most:
        rows = rows[worth[rows] >= np.partition(worth[rows], -most)[-most]]
    return rows[np.lexsort((task.lottery(sites.index[rows]), -worth[rows]))][:most]


def _highest(group: Ints, worth: Floats) -> Bools:
    """Which have the highest worth in their group."""
    best = np.full(group.max() + 1, -np.inf)
    np.maximum.at(best, group, worth)
    return np.asarray(worth == best[group])
