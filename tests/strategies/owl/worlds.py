"""Small invented pools with a known cause."""

from dataclasses import dataclass, field, replace

import numpy as np

from wherenext.core.results import Results
from wherenext.core.sites import Concept, Sites
from wherenext.strategies.protocol import Round, Scores, Task

SMALL_PATCHES = {"patch_size": 8, "grid": 4, "disc_m": 30, "pretrain_steps": 5}


def planted(count=120, columns=6, driver=3, seed=100):
    """Concepts, and every site's result. One column alone decides it, and about a fifth are finds."""
    rng = np.random.default_rng(seed)
    values = rng.normal(size=(count, columns))
    sites = Sites(np.arange(count), rng.uniform(5, 6, count), rng.uniform(50, 51, count), values, np.ones(count))
    margin = np.expm1(2 * (values[:, driver] - 0.8))
    concepts = tuple(Concept(f"c{number}") for number in range(columns))
    return concepts, Results(sites, margin > 0, np.zeros(count, bool), margin, margin, np.ones(count, bool))


def as_history(results):
    return replace(results, paid=np.zeros(len(results), bool))


def task_of(concepts, truth, patches=None, model=None, seed=100, budget=40, **options):
    return Task(concepts, truth.sites, len(truth), budget, seed, patches=patches, model=model, options=options)


def pick(strategy, sites, size, pending=None):
    scores = Scores(strategy.score(sites).priority)
    round_ = Round(sites, scores, sites[:0] if pending is None else pending, size, 1e9, 0, np.random.default_rng(0))
    strategy.select(round_)
    return sites.index[round_.taken]


@dataclass(eq=False)
class Pictures:
    """Patches of noise, with water along the top row. Around a find, the middle of `signal` is bright."""

    truth: Results
    channels: tuple = (Concept("signal"), Concept("noise"), Concept("cover", ("forest", "open water")))
    reads: list = field(default_factory=list)

    def patch(self, lon, lat, size=256, resolution_m=30.0):
        row = int(np.argmin(np.abs(self.truth.sites.lon - lon)))
        self.reads.append(row)
        patch = np.random.default_rng(row).normal(size=(len(self.channels), size, size)).astype(np.float32)
        patch[0, size // 4 : -size // 4, size // 4 : -size // 4] += 4 * self.truth.find[row]
        for position, channel in enumerate(self.channels):
            if channel.classes:
                patch[position] = np.arange(size)[:, None] == 0
        return patch
