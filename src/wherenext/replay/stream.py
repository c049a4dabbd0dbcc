"""Streaming: sites arrive in turn, and one that is passed over cannot be picked later."""

import numpy as np

from wherenext.core.arrays import Ints
from wherenext.core.errors import WherenextError
from wherenext.core.sites import Pool
from wherenext.core.table_pool import TablePool


def arrival_rounds(pool: Pool, closed: Ints, budget: float, batch: int, seed: int) -> Ints:
    """For each site the one round in which it is on offer, counted from 0, or -1 if it is `closed`.

    The open sites are shuffled by the seed, and dealt evenly into as many rounds as the budget pays for.
    """
    if not isinstance(pool, TablePool):
        raise WherenextError("Streaming needs a table of sites, not an area.")
    arriving = np.random.default_rng([seed, 1]).permutation(np.setdiff1d(np.arange(len(pool)), closed))
    samples = min(budget / pool.sites.cost.mean(), len(arriving))
    rounds = np.full(len(pool), -1)
    rounds[arriving] = np.arange(len(arriving)) * max(1, int(np.ceil(samples / batch - 1e-9))) // max(1, len(arriving))
    return rounds
