"""Sites to sample in place of a pick, when its owner says no or it cannot be reached."""

from dataclasses import dataclass

import numpy as np
from scipy.spatial import KDTree

from wherenext.core.arrays import Floats, Ints
from wherenext.core.sites import Pool, Sites
from wherenext.core.workers import map_chunks
from wherenext.loop.search import Search, Standing
from wherenext.loop.shortlist import Openings
from wherenext.loop.travel.journey import Journey
from wherenext.loop.travel.planning import Plan
from wherenext.loop.travel.tours import BASE, Ground, Tours
from wherenext.loop.travel.ways import StraightLines
from wherenext.strategies.protocol import affordable

_NEARBY = 12
"""A pick's backups are ranked among this many of the nearest sites that could take its place."""
_LOOKED_AT = 60


@dataclass(frozen=True)
class Backups:
    sites: Sites
    probability: Floats
    pick: Ints
    """The row of the pick that each stands in for."""
    rank: Ints
    distance: Floats
    """From that pick, in the journey's unit, or in kilometres."""


def backups_for(search: Search, journey: Journey | None, plan: Plan, standing: Standing, count: int) -> Backups:
    """Up to `count` for each pick. Any one can take its pick's place within the travel limit, budget and spacing."""
    picks, spacing_m = plan.picks.sites, search.task.spacing_m
    taken = np.concatenate([standing.done, standing.pending, picks.index])
    sampled = search.pool.take(taken if spacing_m else taken[:0])
    openings = Openings(np.append(taken, standing.skipped), sampled.xyz, standing.budget_left, spacing_m)
    shared = (search.pool, openings, picks, journey, _LOOKED_AT + count * len(picks) // 4)
    near = Sites.join(list(map_chunks(_nearest, shared, range(search.pool.chunk_count), "Finding backups")))
    near = near[_nearest_rows(near, picks, journey, shared[-1])]
    scores = search.strategy.score(near) if len(near) else None
    chance = np.full(len(near), np.nan) if scores is None or scores.probability is None else scores.probability
    ways = journey.ways if journey else StraightLines()
    distance = ways.between(ways.points(picks), ways.points(near))
    spare = standing.budget_left - picks.cost.sum() - plan.travel_cost
    detour = _detours(journey, plan, near) if journey else np.zeros(distance.shape)
    extra = near.cost - picks.cost[:, None] + (journey.rate if journey else 0) * np.nan_to_num(detour, posinf=0)
    fits = np.isfinite(detour) & affordable(extra, spare)
    chosen: list[tuple[int, int, int]] = []
    for rank in range(1, count + 1):
        for pick in range(len(picks)):
            rows = np.flatnonzero(fits[pick])
            rows = rows[np.argsort(distance[pick, rows], kind="stable")[:_NEARBY]]
            if len(rows):
                away = distance[pick, rows]
                worth = np.nan_to_num(chance[rows], nan=1) / (1 + away / max(float(np.median(away)), 1e-9))
                chosen.append((pick, rank, int(rows[np.argmax(worth)])))
                fits[:, chosen[-1][2]] = False
    of, ranks, rows = np.array(sorted(chosen), int).reshape(-1, 3).T
    return Backups(near[rows], chance[rows], of, ranks, distance[of, rows])


def _nearest(shared: tuple[Pool, Openings, Sites, Journey | None, int], number: int) -> Sites:
    pool, openings, picks, journey, count = shared
    sites = pool.chunk(number)
    sites = sites[openings.among(sites)]
    return sites[_nearest_rows(sites, picks, journey, count)]


def _nearest_rows(sites: Sites, picks: Sites, journey: Journey | None, count: int) -> Ints:
    if len(sites) <= count:
        return np.arange(len(sites))
    if journey is None or isinstance(journey.ways, StraightLines):
        return np.unique(KDTree(sites.xyz, balanced_tree=False).query(picks.xyz, count)[1])
    ways = journey.ways.between(journey.ways.points(picks), journey.ways.points(sites))
    return np.unique(np.argpartition(ways, count, axis=1)[:, :count])


def _detours(journey: Journey, plan: Plan, near: Sites) -> Floats:
    """What each site (columns) would add to a route in place of each pick (rows). Infinite past the limit."""
    picks = plan.picks.sites
    ground = Ground(journey, Sites.join([picks, near]), len(picks), np.inf, 0)
    routes = np.split(np.arange(len(picks)), np.cumsum([trip.stops for trip in plan.trips])[:-1])
    tours, detours = Tours(ground, [route.tolist() for route in routes]), []
    for trip, route in enumerate(tours.routes):
        for before, stop, after in zip([BASE, *route], route, [*route[1:], BASE], strict=False):
            detour = (
                ground.away_from(before) + ground.toward(after) - ground.arc(before, stop) - ground.arc(stop, after)
            )
            detours.append(np.where(detour <= tours.slack(trip), detour, np.inf)[len(picks) :])
    return np.array(detours)
