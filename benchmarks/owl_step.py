"""The time of one OWL-GPS step at the paper's size, with the regions cached and with them encoded anew.

python -m benchmarks.owl_step
"""

import argparse
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np
import torch

from wherenext.core.arrays import Floats
from wherenext.core.results import Results
from wherenext.core.sites import Concept, Sites
from wherenext.strategies.owl.variants import Owl
from wherenext.strategies.protocol import Task


class Fields:
    """Patches cut from one smooth invented picture, so that reading them costs next to nothing."""

    def __init__(self, count: int) -> None:
        self.channels = tuple(Concept(f"layer_{number}") for number in range(count))
        steps = np.random.default_rng(0).standard_normal((count, 768, 768), np.float32)
        self._picture = steps.cumsum(1).cumsum(2)

    def patch(self, lon: float, lat: float, size: int = 256, resolution_m: float = 30.0) -> Floats:
        row, column = int(lat * 512), int(lon * 512)
        return self._picture[:, row : row + size, column : column + size]


@contextmanager
def timed(label: str, times: dict[str, float], repeats: int = 1) -> Iterator[None]:
    wall, cpu = time.perf_counter(), time.process_time()
    yield
    times[label] = (time.process_time() - cpu) / repeats
    print(f"{label}: {(time.perf_counter() - wall) / repeats:.2f} s ({times[label]:.2f} s of CPU)", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--regions", type=int, default=704)
    parser.add_argument("--channels", type=int, default=45)
    parser.add_argument("--threads", type=int, default=2)
    parser.add_argument("--device", default="cpu")
    given = parser.parse_args()
    torch.set_num_threads(given.threads)
    count, fields = given.regions, Fields(given.channels)
    lon, lat = np.random.default_rng(1).random((2, count))
    values = np.array([fields.patch(*place)[:, 128, 128] for place in zip(lon, lat, strict=True)], float)
    margin = np.expm1((values[:, 0] - np.quantile(values[:, 0], 0.8)) / values[:, 0].std())
    sites = Sites(np.arange(count), lon, lat, values, np.ones(count))
    results = Results(sites, margin > 0, np.zeros(count, bool), margin, margin, np.ones(count, bool))
    owl = Owl(Task(fields.channels, sites, count, 150, 0, patches=fields, options={"device": given.device}))

    def step(known: int) -> None:
        owl.learn(results[:known])
        owl.score(sites)

    times: dict[str, float] = {}
    with timed("Pretraining, once", times):
        owl.learn(results[:0])
    with timed("Encoding the pool, once", times):
        owl.regions.prefetch(sites)
    step(100)  # fills the buffers
    with timed("A step", times, repeats=5):
        for known in range(101, 106):
            step(known)
    owl.regions.maps.held.clear()
    owl.regions.values.held.clear()
    with timed("A step with the pool encoded anew", times):
        step(106)
    print(f"Ratio of CPU times: {times['A step with the pool encoded anew'] / times['A step']:.0f}")
    if sys.platform == "linux":
        import resource

        print(f"Peak memory: {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20:.2f} GB")


if __name__ == "__main__":
    main()
