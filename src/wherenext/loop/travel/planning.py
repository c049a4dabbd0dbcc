"""A round under travel: its sites and their order, chosen together. Campaigns and replays both run this."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from wherenext.core.arrays import Bools, Floats, Ints
from wherenext.core.errors import WherenextError, require_extra
from wherenext.core.sites import Sites
from wherenext.loop.search import Picks, Search, Standing
from wherenext.loop.shortlist import SCORED_IN_FULL, Openings, shortlist
from wherenext.loop.travel.journey import Journey
from wherenext.loop.travel.prizes import Prizes, priced
from wherenext.loop.travel.solver import improved
from wherenext.loop.travel.tours import Ground, Tours
from wherenext.strategies.protocol import Round, Scores, affordable

MOST_STOPS = 300
_DRAFTS = 12
_RINGS, _IN_A_RING = 12, 100
_LOOKAHEAD = 40
"""How many stops of a trip that goes onward are planned before the first is taken."""
_OWN_PICK_SHARE = 0.98
"""Going onward, the strategy's own pick stands if a route through it is worth this much of the best."""


@dataclass(frozen=True)
class Trip:
    stops: int
    travel: float
    """From its origin to home, or to the last stop if it does not return."""
    cost: float
    """What its travel takes from the budget."""


@dataclass(frozen=True)
class Plan:
    picks: Picks
    """Trip by trip, in the order of visiting."""
    trips: Sequence[Trip] = ()

    @property
    def travel_cost(self) -> float:
        return sum(trip.cost for trip in self.trips)


@dataclass(frozen=True, kw_only=True)
class _WithinReach(Openings):
    journey: Journey
    reach: float

    def among(self, sites: Sites) -> Bools:
        alone = self.journey.alone(sites)
        near = np.isfinite(alone) & (alone <= self.reach)
        travel = np.where(near, alone - self.journey.stop - self.journey.way_home, 0)
        return super().among(sites) & near & affordable(sites.cost + self.journey.rate * travel, self.budget_left)


@dataclass(kw_only=True)
class _RoutedRound(Round):
    """A round in which a strategy may take only what still fits in the routes."""

    tours: Tours
    rows: Ints
    """The shortlist's rows among the ground's sites."""
    pinched: bool = False
    """Whether travel has kept the strategy from a site that it wanted."""
    _but_for_travel: Bools = field(init=False)

    def __post_init__(self) -> None:
        super().__post_init__()
        self._mask()

    def take_best(self, worth: Floats) -> int:
        worth = np.nan_to_num(worth, nan=-np.inf)
        self.pinched |= bool(worth[self._but_for_travel].max() > worth[self.allowed].max())
        row = super().take_best(worth)
        self.tours.add(int(self.rows[row]))
        self._mask()
        return row

    def _mask(self) -> None:
        self._but_for_travel = self.tours.free[self.rows]
        self.allowed = np.isfinite(self.tours.detours()[self.rows])


def plan_round(
    search: Search,
    journey: Journey | None,
    size: int,
    standing: Standing,
    revisit: bool = False,
    required: Ints | None = None,
) -> Plan:
    """Up to `size` picks. The `required` sites come first, and are taken in order for as long as they fit."""
    wanted = search.pool.take(np.empty(0, int) if required is None else required[:size])
    if journey is None:
        return Plan(_without_travel(search, size, standing, revisit, wanted))
    if size > MOST_STOPS:
        raise WherenextError(f"A round with travel has at most {MOST_STOPS} picks. Ask for several rounds.")
    if size > 1 and not journey.onward:
        require_extra("field", "Routing", "pyvrp")
    sites, scores = _candidates(search, journey, standing, revisit, wanted)
    ground = Ground(journey, sites, size, standing.budget_left, search.task.spacing_m)
    tours = Tours(ground, in_order=journey.onward)
    for row in range(len(wanted)):
        tours.free[row] = True  # Spacing would make the chances of a random sample unequal.
        if not np.isfinite(tours.detours()[row]):
            break
        tours.add(row)
    tours.free[: len(wanted)] = False
    if np.isfinite(tours.detours()).any():
        rng = np.random.default_rng([search.task.seed, standing.round_number])
        planner = _Planner(search, scores, search.pool.take(standing.pending), rng)
        tours = planner.onward(tours) if journey.onward else planner.out_and_back(tours)
    trips = [
        Trip(len(route), travel, journey.rate * (travel - ground.way_home))
        for route, travel in zip(tours.routes, tours.travels, strict=True)
        if route
    ]
    rows = np.array(tours.rows, int)
    return Plan(Picks(sites[rows], _chances(scores)[rows]), trips)


def _without_travel(search: Search, size: int, standing: Standing, revisit: bool, wanted: Sites) -> Picks:
    wanted = wanted[affordable(wanted.cost.cumsum(), standing.budget_left)]
    if not len(wanted):
        return search.suggest(size, standing, revisit)
    pending, left = np.union1d(standing.pending, wanted.index), standing.budget_left - wanted.cost.sum()
    picks = search.suggest(size - len(wanted), replace(standing, pending=pending, budget_left=left), revisit)
    chances = np.append(picks.probability, _chances(search.strategy.score(wanted)))
    return Picks(Sites.join([picks.sites, wanted]), chances)


def _candidates(
    search: Search, journey: Journey, standing: Standing, revisit: bool, wanted: Sites
) -> tuple[Sites, Scores]:
    """The `wanted` sites, then open sites within reach by priority: the best of all, and the best at each distance."""
    pool, strategy, spacing_m = search.pool, search.strategy, search.task.spacing_m
    taken = standing.pending if revisit else np.concatenate([standing.done, standing.pending])
    closed = np.concatenate([taken, standing.skipped, wanted.index])
    openings = _WithinReach(
        closed, pool.take(taken if spacing_m else taken[:0]).xyz, standing.budget_left, spacing_m,
        journey=journey, reach=journey.limit - journey.travelled,
    )  # fmt: skip
    in_full = strategy.scored_in_full or SCORED_IN_FULL
    sites, scores = shortlist(pool, strategy, openings, in_full)
    parts = [(sites, scores)]
    if len(sites) and len(pool) > in_full:  # The best of a large pool may all be far off.
        nearer = replace(
            openings, closed=np.append(closed, sites.index), reach=float(np.median(journey.alone(sites))) / 2
        )
        parts.append(shortlist(pool, strategy, nearer, in_full))
    sites, scores = _joined(parts)
    order = np.argsort(-np.nan_to_num(scores.priority, nan=-np.inf), kind="stable")
    alone = journey.alone(sites)[order]
    ring = np.floor(_RINGS * np.sqrt(alone / max(alone.max(initial=0), 1e-9)))
    kept = np.arange(len(order)) < max(strategy.shortlist_size, 2 * MOST_STOPS)
    for number in np.unique(ring):
        kept[np.flatnonzero(ring == number)[:_IN_A_RING]] = True
    first = (wanted, strategy.score(wanted) if len(wanted) else Scores(np.empty(0)))
    return _joined([first, (sites[order[kept]], scores[order[kept]])])


@dataclass(frozen=True)
class _Planner:
    search: Search
    scores: Scores
    pending: Sites
    rng: np.random.Generator

    def out_and_back(self, fixed: Tours) -> Tours:
        ground, seed = fixed.ground, int(self.rng.integers(2**31))
        own, pinched = self._own_picks(fixed, ground.size)
        if self._by_chance and (pinched or ground.journey.rate or len(own.rows) < ground.size):
            count = max(2, min(_DRAFTS, 600 // ground.size))
            prizes = priced(ground, self._prize(fixed), fixed.routes, count)
            drafts = sorted([*prizes.drafts(fixed.routes, count), own], key=prizes.of, reverse=True)
            return prizes.polished(drafts, fixed.rows, seed) if ground.size > 1 else drafts[0]
        if len(own.rows) < 3:
            return own
        tidy = Tours(ground, improved(own, np.empty(0, int), np.ones(len(own.free)), 0, own.rows, seed))
        return tidy if tidy.keeps_the_rules() and len(tidy.rows) == len(own.rows) and tidy.travel < own.travel else own

    def onward(self, tours: Tours) -> Tours:
        """One stop at a time, each with the rest of the trip in mind."""
        if not self._by_chance:
            return self._own_picks(tours, tours.ground.size)[0]
        while np.isfinite(tours.detours()).any():
            own = self._own_picks(tours, len(tours.rows) + 1)[0].rows[len(tours.rows) :]
            tours.add(self._next_stop(tours, own))
        return tours

    def _next_stop(self, tours: Tours, own: list[int]) -> int:
        ground, journey = tours.ground, tours.ground.journey
        rows = np.flatnonzero(np.isfinite(tours.detours()))
        sites, money, prize = ground.sites[rows], ground.money - tours.spent, self._prize(tours)[rows]
        stops = int(np.clip(money / max(sites.cost.min(), 1e-9) + 1e-9, 1, _LOOKAHEAD))
        journey = journey.after(np.append(journey.path, ground.sites.index[tours.rows]))
        ahead = Ground(journey, sites, stops, money, ground.spacing_m)
        best = Prizes(ahead, prize).drafts((), 3)[0]
        if not best.rows:
            return int(rows[np.argmax(prize)])
        first = best.rows[0]
        if own:
            at = int(np.searchsorted(rows, own[0]))
            others = np.flatnonzero(ahead.clear_of(at))
            left = money - Tours(ahead, [[at]]).spent
            rest = Ground(
                journey.after(np.append(journey.path, sites.index[at])),
                sites[others],
                stops - 1,
                left,
                ground.spacing_m,
            )
            later = Prizes(rest, prize[others]).drafts((), 2)[0].rows
            if prize[at] + prize[others][later].sum() >= _OWN_PICK_SHARE * prize[best.rows].sum():
                first = at
        return int(rows[first])

    @property
    def _by_chance(self) -> bool:
        return self.scores.probability is not None and self.search.strategy.routed_by_probability

    def _prize(self, fixed: Tours) -> Floats:
        """Each site's chance of a find. A site that may not be added has a prize below nothing."""
        prize = np.nan_to_num(_chances(self.scores)) + 1e-9
        return np.where(fixed.free | np.isin(np.arange(len(prize)), fixed.rows), prize, -1.0)

    def _own_picks(self, fixed: Tours, size: int) -> tuple[Tours, bool]:
        """What the strategy takes by itself, among the sites that still fit, and whether travel held it back."""
        ground, strategy = fixed.ground, self.search.strategy
        tours, pinched = Tours(ground, fixed.routes, fixed.in_order), False
        tours.free &= fixed.free
        while len(tours.rows) < size and np.isfinite(detours := tours.detours()).any():
            rows = np.flatnonzero(np.isfinite(detours))[: strategy.shortlist_size]
            pinched |= bool(rows[0] != np.argmax(tours.free))
            ahead = Sites.join([self.pending, ground.sites[np.array(tours.rows, int)]])
            round_ = _RoutedRound(
                ground.sites[rows], self.scores[rows], ahead, size - len(tours.rows),
                ground.money - tours.spent, ground.spacing_m, self.rng, tours=tours, rows=rows,
            )  # fmt: skip
            strategy.select(round_)
            pinched |= round_.pinched
            if not round_.taken or round_.wants_more():
                break
        return tours, pinched


def _chances(scores: Scores) -> Floats:
    return np.full(len(scores.priority), np.nan) if scores.probability is None else np.asarray(scores.probability)


def _joined(parts: Sequence[tuple[Sites, Scores]]) -> tuple[Sites, Scores]:
    sites, scores = zip(*([part for part in parts if len(part[0])] or parts[:1]), strict=True)
    chances, doubts = (
        None if getattr(scores[0], name) is None else np.concatenate([getattr(each, name) for each in scores])
        for name in ("probability", "uncertainty")
    )
    return Sites.join(sites), Scores(np.concatenate([each.priority for each in scores]), chances, doubts)
