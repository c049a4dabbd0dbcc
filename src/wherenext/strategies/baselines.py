"""What a careful person would do without a model."""

import numpy as np
from scipy.spatial import KDTree
from scipy.spatial.distance import cdist

from wherenext.core.arrays import Floats, Ints
from wherenext.core.errors import WherenextError, counted
from wherenext.core.ground import in_words, over_ground_m
from wherenext.core.results import Results
from wherenext.core.sites import Sites
from wherenext.strategies.protocol import Round, Scores, Strategy, Task


class Random(Strategy):
    """A simple random sample."""

    takes_options = False

    def score(self, sites: Sites) -> Scores:
        return Scores(self.task.lottery(sites.index))

    def reasons(self, sites: Sites) -> list[str]:
        return ["drawn at random"] * len(sites)


class Spread(Random):
    """A spatially balanced sample: each pick does much to shorten the mean distance from a site to a sample."""

    def select(self, round_: Round) -> None:
        xyz = self.task.positions(round_.shortlist)
        between = cdist(xyz, xyz[: self.shortlist_size])
        sampled = self.task.positions(Sites.join([self.results.sites, round_.pending]))
        gap = KDTree(sampled).query(xyz[: self.shortlist_size])[0] if len(sampled) else between.max(axis=0)
        chance = round_.rng.uniform(0.7, 1, len(xyz))
        while round_.wants_more():
            shortening = np.maximum(gap - between, 0).sum(axis=1)
            gap = np.minimum(gap, between[round_.take_best(shortening * chance)])

    def reasons(self, sites: Sites) -> list[str]:
        return ["fills a gap between samples"] * len(sites)


class Neighbours(Strategy):
    """The sites nearest to a find, as in adaptive cluster sampling. At random until there is one."""

    takes_options = False

    def learn(self, results: Results) -> None:
        self._finds = KDTree(self.task.positions(results.sites[results.find])) if results.find.any() else None

    def score(self, sites: Sites) -> Scores:
        if self._finds is None:
            return Scores(self.task.lottery(sites.index))
        return Scores(-over_ground_m(self._finds.query(self.task.positions(sites))[0]))

    def reasons(self, sites: Sites) -> list[str]:
        if self._finds is None:
            return ["drawn at random, as there is no find yet"] * len(sites)
        if not self.task.has_geography:
            return [f"{counted(round(-gap, 1), 'cell')} from a find" for gap in self.score(sites).priority]
        return [f"{in_words(-priority)} from a find" for priority in self.score(sites).priority]


class NearestSource(Strategy):
    """The sites nearest to a source. If the user expects some kinds of source to matter, only those count."""

    takes_options = False

    def __init__(self, task: Task) -> None:
        super().__init__(task)
        sources = {at: concept for at, concept in enumerate(task.concepts) if concept.source_distance_unit_m}
        self._columns = [at for at, concept in sources.items() if concept.expectation < 0] or [
            at for at, concept in sources.items() if concept.expectation == 0
        ]
        if not self._columns:
            raise WherenextError(
                "nearest-source needs distances to sources. Add --layer sources:FILE, "
                "or a column named like dist_airport_km."
            )
        self._unit_m = np.array([sources[at].source_distance_unit_m for at in self._columns])

    def _nearest(self, sites: Sites) -> tuple[Floats, Ints]:
        metres = np.nan_to_num(sites.values[:, self._columns] * self._unit_m, nan=np.inf)
        return metres.min(axis=1), metres.argmin(axis=1)

    def score(self, sites: Sites) -> Scores:
        return Scores(-self._nearest(sites)[0])

    def reasons(self, sites: Sites) -> list[str]:
        return [
            f"{in_words(metres)} from a source ({self.task.concepts[self._columns[at]].name})"
            if np.isfinite(metres)
            else "no source distance is known here"
            for metres, at in zip(*self._nearest(sites), strict=True)
        ]
