"""From a pool of any size to the few open sites that a strategy selects among."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
from scipy.spatial import KDTree

from wherenext.core.arrays import Bools, Floats, Ints
from wherenext.core.ground import over_ground_m
from wherenext.core.sites import Pool, Sites
from wherenext.core.workers import map_chunks
from wherenext.strategies.protocol import Scores, Strategy, Task, affordable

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
        sites, priority = pool.take(np.empty(0, int)), np.empty(0)
        for passed, screened in map_chunks(_screen, (pool, strategy, openings, most), chunks, "Scoring sites"):
            sites, priority = Sites.join([sites, passed]), np.concatenate([priority, screened])
            if len(sites) > 4 * most:
                sites, priority = _leaders(sites, priority, strategy.task, most)
        sites, _ = _leaders(sites, priority, strategy.task, most)
    if not len(sites):
        return sites, Scores(np.empty(0))
    scores = strategy.score(sites)
    rows = _best(sites, scores.priority, strategy.task, size, thin=len(sites) > size)
    parts = (None if part is None else np.asarray(part)[rows] for part in (scores.probability, scores.uncertainty))
    return sites[rows], Scores(np.asarray(scores.priority)[rows], *parts)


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
    if len(rows) > most and not thin:
        rows = rows[worth >= np.partition(worth, -most)[-most]]
    rows = rows[np.lexsort((task.lottery(sites.index[rows]), -worth[rows]))]
    if thin:
        cubes = np.floor(sites.xyz[rows] / (task.spacing_m / 2)).astype(np.int64)
        rows = rows[~pd.DataFrame(cubes).duplicated().to_numpy()]
    return rows[:most]
