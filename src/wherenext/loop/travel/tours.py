"""Routes being built stop by stop, which never pass the travel limit, the budget or the spacing."""

from collections.abc import Iterable, Sequence
from itertools import pairwise

import numpy as np

from wherenext.core.arrays import Bools, Floats
from wherenext.core.ground import distance_m
from wherenext.core.sites import Sites
from wherenext.loop.travel.journey import Journey
from wherenext.strategies.protocol import affordable

BASE = -1
"""In an arc: the origin at its tail, and home at its head."""
Routes = Sequence[Sequence[int]]
"""For each trip, rows of the ground's sites."""


class Ground:
    """The sites that a round may visit, and the ways between them, each worked out when it is first needed."""

    def __init__(self, journey: Journey, sites: Sites, size: int, money: float, spacing_m: float) -> None:
        self.journey, self.sites, self.size, self.money, self.spacing_m = journey, sites, size, money, spacing_m
        self.points = journey.ways.points(sites)
        self.limit = journey.limit - journey.travelled
        self.way_home = journey.way_home
        self._from = {BASE: journey.outward(self.points)}
        self._to = {BASE: journey.homeward(self.points)}

    def away_from(self, row: int) -> Floats:
        if row not in self._from:
            self._from[row] = self.journey.ways.between(self.points[row : row + 1], self.points)[0]
        return self._from[row]

    def toward(self, row: int) -> Floats:
        if row not in self._to:
            self._to[row] = self.journey.ways.between(self.points, self.points[row : row + 1])[:, 0]
        return self._to[row]

    def arc(self, tail: int, head: int) -> float:
        if head == BASE:
            return self.way_home if tail == BASE else float(self._to[BASE][tail])
        return float(self.away_from(tail)[head])

    def travel(self, route: Sequence[int]) -> float:
        """From the origin, by way of these stops, to home."""
        return sum(self.arc(*arc) for arc in pairwise([BASE, *route, BASE]))

    def clear_of(self, row: int) -> Bools:
        """The other sites that may be sampled along with this one."""
        clear = np.arange(len(self.sites)) != row
        return np.asarray(
            clear & (distance_m(self.sites.xyz, self.sites.xyz[row]) >= self.spacing_m) if self.spacing_m else clear
        )


class Tours:
    def __init__(self, ground: Ground, routes: Routes = (), in_order: bool = False) -> None:
        """With `in_order`, each new stop goes at the end of a route."""
        self.ground, self.in_order = ground, in_order
        self.routes = [list(route) for route in routes] + [[] for _ in range(ground.journey.trips - len(routes))]
        self.travels = [ground.travel(route) for route in self.routes]
        self.free = np.ones(len(ground.sites), bool)
        for row in self.rows:
            self.free &= ground.clear_of(row)
        self._detours: dict[tuple[int, int], Floats] = {}

    @property
    def rows(self) -> list[int]:
        return [row for route in self.routes for row in route]

    @property
    def travel(self) -> float:
        """What the round adds, in all."""
        return sum(self.travels) - len(self.routes) * self.ground.way_home

    @property
    def spent(self) -> float:
        return float(self.ground.sites.cost[self.rows].sum() + self.ground.journey.rate * self.travel)

    def slack(self, trip: int) -> float:
        ground = self.ground
        return ground.limit - self.travels[trip] - ground.journey.stop * len(self.routes[trip])

    def keeps_the_rules(self) -> bool:
        fits = all(self.slack(trip) >= 0 for trip in range(len(self.routes))) and np.isfinite(self.travel)
        return bool(fits and len(self.rows) <= self.ground.size and affordable(np.array(self.spent), self.ground.money))

    def detours(self) -> Floats:
        """The least travel that each site would add. Infinite for one that cannot be added."""
        ground, least = self.ground, np.full(len(self.free), np.inf)
        if len(self.rows) >= ground.size:
            return least
        for trip in self._trips_to_try():
            shortest = np.minimum.reduce([self._detour(*arc) for arc in self._arcs(trip)])
            np.minimum(least, shortest, out=least, where=shortest + ground.journey.stop <= self.slack(trip))
        price = ground.sites.cost + ground.journey.rate * np.where(np.isfinite(least), least, 0)
        return np.where(self.free & affordable(price, ground.money - self.spent), least, np.inf)

    def add(self, row: int) -> None:
        """Put in a site that can be added, where it adds least."""
        _, trip, after = min(
            (detour, trip, arc[0])
            for trip in self._trips_to_try()
            for arc in self._arcs(trip)
            if (detour := self._detour(*arc)[row]) + self.ground.journey.stop <= self.slack(trip)
        )
        route = self.routes[trip]
        route.insert(0 if after == BASE else route.index(after) + 1, row)
        self.travels[trip] = self.ground.travel(route)
        self.free &= self.ground.clear_of(row)

    def fill(self, prize: Floats, price: float, thrift: float) -> "Tours":
        """Add the best sites until none fits.

        A unit of travel costs `price` in prizes. In ranking sites, it also counts as `thrift` of a sample.
        """
        while True:
            detours = self.detours()
            rows = np.flatnonzero(np.isfinite(detours))
            gain = prize[rows] - price * detours[rows]
            if not len(rows) or (gain.max() < 0 and self.rows):
                return self
            self.add(int(rows[np.argmax(gain / (1 + thrift * np.maximum(detours[rows], 0)))]))

    def _trips_to_try(self) -> list[int]:
        empty = [trip for trip, route in enumerate(self.routes) if not route]
        return [trip for trip, route in enumerate(self.routes) if route] + empty[:1]

    def _arcs(self, trip: int) -> Iterable[tuple[int, int]]:
        arcs = list(pairwise([BASE, *self.routes[trip], BASE]))
        return arcs[-1:] if self.in_order else arcs

    def _detour(self, tail: int, head: int) -> Floats:
        if (tail, head) not in self._detours:
            ground = self.ground
            self._detours[tail, head] = ground.away_from(tail) + ground.toward(head) - ground.arc(tail, head)
        return self._detours[tail, head]
