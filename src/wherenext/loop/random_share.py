"""A share of each round drawn at random, and the prevalence that it estimates.

The seed puts every site in one random order, and the sample is the start of that order. So it is a simple random
sample of all the sites, whatever the strategy does. A site in it that was already sampled counts, and costs nothing.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from wherenext.core.arrays import Ints
from wherenext.core.log import Entry, Ledger
from wherenext.core.sites import Pool
from wherenext.core.table_pool import TablePool
from wherenext.core.target import FIND, INCONCLUSIVE
from wherenext.loop.search import Standing
from wherenext.loop.travel.journey import Journey

REASON = "drawn at random, to estimate prevalence"
_STREAM = 7  # keeps this order apart from every other use of the seed


@dataclass(frozen=True)
class Draw:
    order: Ints
    """The first sites in the random order."""
    fresh: Ints
    """Those of them that are open, and that this round should sample."""
    closed: Ints
    frame: int
    """How many sites they were drawn from."""

    def sample(self, picked: Ints) -> Ints:
        """The order up to the first site that has still not been picked."""
        reached = np.isin(self.order, np.append(self.closed, picked))
        return self.order[: int(np.argmin(np.append(reached, False)))]


def owed(entries: Sequence[Entry], share: float, size: int) -> int:
    """How many of this round's picks are random. Fractions carry over, so that rounds of one pick get their share."""
    rounds = [entry.body for entry in entries if "random" in entry.body]
    due = share * size + sum(body["random"]["share"] * len(body["picks"]) for body in rounds)
    drawn = sum(pick["random"] for body in rounds for pick in body["picks"])
    return int(np.clip(np.floor(due - drawn + 0.5), np.floor(share * size + 1e-9), np.ceil(share * size - 1e-9)))


def draw(pool: Pool, seed: int, count: int, standing: Standing, journey: Journey | None) -> Draw:
    """The next `count` open sites in the random order. Under travel, only sites that a trip can reach take part."""
    from wherenext.concepts.area import AreaPool  # brings in the GIS libraries

    closed = np.concatenate([standing.done, standing.pending, standing.skipped])
    offset = np.random.SeedSequence([seed, _STREAM]).generate_state(1, np.uint64)
    most, frame = len(closed) + count + 1, 0
    order, tickets = np.empty(0, int), np.empty(0, np.uint64)
    for number in range(pool.chunk_count):
        if journey is not None:
            sites = pool.chunk(number)
            alone = journey.after(order[:0]).alone(sites)
            index = sites.index[np.isfinite(alone) & (alone <= journey.limit)]
        else:
            index = pool.cells(number) if isinstance(pool, AreaPool) else pool.chunk(number).index
        # A table's sites keep their places in the order when rows are added or moved.
        names = pd.util.hash_array(np.array(pool.ids(index), object)) if isinstance(pool, TablePool) else index
        order = np.append(order, index)
        tickets = np.append(tickets, pd.util.hash_array(names.astype(np.uint64) + offset))
        first = np.argpartition(tickets, most)[:most] if len(tickets) > most else slice(None)
        order, tickets, frame = order[first], tickets[first], frame + len(index)
    order = order[np.argsort(tickets)]
    return Draw(order, order[~np.isin(order, closed)][:count], closed, frame)


def prevalence(entries: Sequence[Entry], ledger: Ledger, judged: pd.DataFrame) -> dict[str, Any] | None:
    """The share of the sites that are finds, with a 95% interval. None if no random share was ever asked for.

    Sites that the search had reached anyway hold more finds than the rest, and their results come sooner. So they are
    one class and the rest another, and a site with no result is taken to be like those of its class that have one.
    The interval is Clopper and Pearson's, at Kish's effective sample size. Where rounds could reach different sites,
    the largest sample counts.
    """
    from scipy.special import betaincinv

    rounds = [entry.body for entry in entries if "random" in entry.body]
    if not rounds:
        return None
    design: Mapping[str, Any] = max((body["random"] for body in rounds[::-1]), key=lambda each: len(each["sample"]))
    flagged = {pick["site_id"] for body in rounds for pick in body["picks"] if pick["random"]}
    ids = pd.Series(design["sample"], dtype="str")
    outcome = ids.map(judged.set_index("site_id")["outcome"]).astype("str").fillna(INCONCLUSIVE)
    answered, find = (outcome != INCONCLUSIVE).to_numpy(), (outcome == FIND).to_numpy()
    fresh = ids.isin(flagged | ledger.skipped.keys()).to_numpy()
    facts = {"frame": design["frame"], "drawn": len(ids), "answered": int(answered.sum()), "finds": int(find.sum())}
    facts["pending"] = int(ids[~answered].isin(ledger.pending.keys()).sum())
    if not (answered & fresh).any() and (fresh.any() or not answered.any()):
        return facts | {"estimate": None, "low": None, "high": None}
    weight = np.zeros(len(ids))
    for members in (fresh, ~fresh):
        weight[members & answered] = members.sum() / max((members & answered).sum(), 1)
    estimate, size = float(np.average(find, weights=weight)), weight.sum() ** 2 / (weight**2).sum()
    hits = estimate * size
    low = float(betaincinv(hits, size - hits + 1, 0.025)) if find.any() else 0.0
    high = float(betaincinv(hits + 1, size - hits, 0.975)) if (answered & ~find).any() else 1.0
    if answered.sum() == design["frame"]:
        low = high = estimate
    return facts | {"estimate": estimate, "low": low, "high": high}
