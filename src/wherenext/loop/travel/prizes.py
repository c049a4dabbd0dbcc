"""The routes with the most expected finds: the orienteering problem, with several trips and a budget."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from wherenext.core.arrays import Floats, Ints
from wherenext.loop.travel.solver import improved
from wherenext.loop.travel.tours import BASE, Ground, Routes, Tours

_THRIFTS = (0.15, 1.0)
"""How much a site's share of the travel counts, beside its share of the samples, in the two quick ways of filling."""
_MOST_OPTIONAL = 150


@dataclass(frozen=True)
class Prizes:
    """What a round is worth, in finds."""

    ground: Ground
    prize: Floats
    price: float = 0.0
    """The finds that one unit of travel would have bought, had its cost gone to later rounds."""

    def of(self, tours: Tours) -> float:
        return float(self.prize[tours.rows].sum() - self.price * tours.travel) - 1e-9 * tours.travel

    def filled(self, routes: Routes) -> Tours:
        ground, journey = self.ground, self.ground.journey
        room = min(ground.limit * journey.trips, ground.money / journey.rate if journey.rate else np.inf)
        thrifts = {thrift * ground.size / max(room, 1e-9) for thrift in _THRIFTS}
        return max((Tours(ground, routes).fill(self.prize, self.price, each) for each in sorted(thrifts)), key=self.of)

    def drafts(self, fixed: Routes, count: int) -> list[Tours]:
        """Quick routes through the `fixed` ones, each heading for another district. The best is first."""
        drafts = [self.filled(fixed)]
        detours = Tours(self.ground, fixed).detours()
        untried = np.isfinite(detours)
        hope = np.where(untried, self.prize - self.price * np.where(untried, detours, 0) / self.ground.size, -np.inf)
        district = detours[untried].max(initial=0) / 16
        for _ in range(count):
            if not untried.any():
                break
            row = int(np.argmax(np.where(untried, hope, -np.inf)))
            untried &= self.ground.away_from(row) > district
            tours = Tours(self.ground, fixed)
            tours.add(row)
            drafts.append(self.filled(tours.routes))
        return sorted(drafts, key=self.of, reverse=True)

    def polished(self, drafts: Sequence[Tours], required: Sequence[int], seed: int) -> Tours:
        """The best of the drafts, or what PyVRP makes of it."""
        routes = improved(drafts[0], self._optional(drafts, required), self.prize, self.price, required, seed)
        solved = Tours(self.ground, routes)
        sound = solved.keeps_the_rules() and set(required) <= set(solved.rows)
        return max([drafts[0], self.filled(routes)], key=self.of) if sound else drafts[0]

    def _optional(self, drafts: Sequence[Tours], required: Sequence[int]) -> Ints:
        """The drafts' sites, and the best near them. PyVRP knows nothing of spacing, so they all keep it."""
        ground, best = self.ground, drafts[0]
        gap = np.minimum.reduce([ground.away_from(row) for row in [BASE, *best.rows]])
        leg = max(best.travel / (len(best.rows) + 1), 1e-9)
        near = np.argsort(-self.prize / (1 + gap / leg), kind="stable")[: 4 * (_MOST_OPTIONAL + ground.size)]
        free = np.ones(len(self.prize), bool)
        for row in best.rows:
            free &= ground.clear_of(row)
        rows = [row for row in best.rows if row not in required]
        for row in [*(row for draft in drafts[1:4] for row in draft.rows), *near.tolist()]:
            if free[row] and len(rows) < _MOST_OPTIONAL + ground.size:
                rows.append(row)
                free &= ground.clear_of(row)
        return np.array(rows, int)


def priced(ground: Ground, chance: Floats, fixed: Routes, drafts: int) -> Prizes:
    """Prizes that allow for what else the money could buy, by Dinkelbach's iteration on finds for each unit of it."""
    prizes, cost = Prizes(ground, chance), ground.sites.cost
    if not ground.journey.rate and not np.ptp(cost):
        return prizes
    for _ in range(3):
        tours = prizes.drafts(fixed, drafts // 2)[0]
        if not tours.spent:
            break
        # Money that no later round can use is worth nothing.
        later = float(np.clip(ground.money / tours.spent - 1, 0, 1))
        worth = later * float(chance[tours.rows].sum()) / tours.spent
        prizes = Prizes(
            ground, np.maximum(chance - worth * (cost - cost.min()), 1e-3 * chance), worth * ground.journey.rate
        )
    return prizes
