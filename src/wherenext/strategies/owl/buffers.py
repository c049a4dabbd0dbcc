"""The core and reservoir buffers, and the meta-batches drawn from them (eq. 3 and 4)."""

from dataclasses import dataclass, field

import numpy as np

from wherenext.core.arrays import Floats, Ints
from wherenext.strategies.owl.settings import Settings


@dataclass
class Sample:
    row: int
    """Its row among the results."""
    duration: int = 0
    count: int = 0

    @property
    def urgency(self) -> float:
        return self.duration / (self.count + 1)


@dataclass
class Buffers:
    """Each is oldest first."""

    settings: Settings
    core: list[Sample] = field(default_factory=list)
    reservoir: list[Sample] = field(default_factory=list)

    @property
    def held(self) -> list[Sample]:
        return self.core + self.reservoir

    def admit(self, row: int) -> list[Sample]:
        """Lines 18 to 20 of Algorithm 2. Returns the samples that have now left for good.

        A sample leaves the core when it is past its lifespan or the core is over capacity, and its age starts again in
        the reservoir. As in section 4, the reservoir applies its lifespan only once it is full.
        """
        for sample in self.held:
            sample.duration += 1
        self.core.append(Sample(row))
        while len(self.core) > self.settings.core or self.core[0].duration > self.settings.lifespan:
            self.reservoir.append(self.core.pop(0))
            self.reservoir[-1].duration = 0
        excess = len(self.reservoir) - self.settings.reservoir
        if excess <= 0:
            return []
        leaving = max(excess, sum(sample.duration > self.settings.lifespan for sample in self.reservoir))
        gone, self.reservoir = self.reservoir[:leaving], self.reservoir[leaving:]
        return gone

    def draw(self, clusters: Ints | None, rng: np.random.Generator) -> list[Sample]:
        """A batch, shuffled and counted as used. `clusters` numbers the core's samples."""
        settings, batch = self.settings, self.held
        if clusters is not None:
            batch = self._from_core(clusters, rng) + self._from_reservoir(rng)
        size = len(batch) if settings.batch == "whole" else settings.clusters + settings.from_reservoir
        batch = [batch[at] for at in rng.permutation(len(batch))[:size]]
        for sample in batch:
            sample.count += 1
        return batch

    def _from_core(self, clusters: Ints, rng: np.random.Generator) -> list[Sample]:
        """Eq. 3: the most urgent of each cluster. If that leaves the batch short, the next most urgent fill it."""
        order = np.lexsort((rng.random(len(self.core)), -_urgencies(self.core)))
        leaders = np.unique(clusters[order], return_index=True)[1]
        order = order[np.argsort(~np.isin(np.arange(len(order)), leaders), kind="stable")]
        room = self.settings.clusters + max(0, self.settings.from_reservoir - len(self.reservoir))
        return [self.core[at] for at in order[:room]]

    def _from_reservoir(self, rng: np.random.Generator) -> list[Sample]:
        """Eq. 4. The largest of urgency plus Gumbel noise are a softmax draw without replacement, with no overflow."""
        keys = _urgencies(self.reservoir) + rng.gumbel(size=len(self.reservoir))
        return [self.reservoir[at] for at in np.argsort(-keys)[: self.settings.from_reservoir]]


def _urgencies(samples: list[Sample]) -> Floats:
    return np.array([sample.urgency for sample in samples], float)
