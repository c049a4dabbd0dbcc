"""The rules that a round's travel must keep, worked out from the settings."""

import re
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd

from wherenext.core.arrays import Floats, Ints
from wherenext.core.errors import WherenextError, listed
from wherenext.core.ground import in_words, to_xyz
from wherenext.core.layers import metres
from wherenext.core.settings import Travel
from wherenext.core.sites import ELSEWHERE, Pool, Sites
from wherenext.loop.travel.ways import Cells, CellSteps, StraightLines, TravelTimes, Ways

_NUMBER = r"\d+(?:\.\d*)?|\.\d+"
_POSITION = re.compile(rf"\(?\s*([-+]?(?:{_NUMBER}))\s*[,; ]\s*([-+]?(?:{_NUMBER}))\s*\)?")
_IN_ONE = {"cells": {"": 1, "cell": 1, "cells": 1}, "min": {"": 1, "min": 1, "minutes": 1, "h": 60, "hours": 60}}


@dataclass(frozen=True)
class Journey:
    """Lengths are in the unit of `ways`. A place is a point of `ways` in a row of its own, or None for anywhere."""

    pool: Pool
    ways: Ways
    base: Floats | None
    base_position: tuple[float, float] | None
    """Its longitude and latitude, if it has any."""
    limit: float
    rate: float
    """What one unit of travel takes from the budget."""
    trips: int
    stop: float
    """What each stop adds to a trip."""
    returns: bool
    onward: bool
    """Whether the rounds are legs of one trip."""
    path: Ints = field(default_factory=lambda: np.empty(0, int))
    """The sites that this one trip has been to."""

    def after(self, path: Ints) -> "Journey":
        """The journey once these sites have been visited. It differs only if it goes onward."""
        return replace(self, path=np.asarray(path, int)) if self.onward else self

    @property
    def origin(self) -> Floats | None:
        return self.ways.points(self.pool.take(self.path[-1:])) if len(self.path) else self.base

    @property
    def home(self) -> Floats | None:
        return self.base if self.returns else None

    @property
    def travelled(self) -> float:
        return float(
            replace(self, path=self.path[:0]).legs(self.pool.take(self.path)).sum() + self.stop * len(self.path)
        )

    @property
    def way_home(self) -> float:
        """From the origin straight home. It is already paid for."""
        origin, home = self.origin, self.home
        return 0.0 if origin is None or home is None or not len(self.path) else self.ways.between(origin, home).item()

    def outward(self, points: Floats) -> Floats:
        origin = self.origin
        return np.zeros(len(points)) if origin is None else self.ways.between(origin, points)[0]

    def homeward(self, points: Floats) -> Floats:
        return np.zeros(len(points)) if self.home is None else self.ways.between(points, self.home)[:, 0]

    def alone(self, sites: Sites) -> Floats:
        """The length of a trip to each site and nowhere else."""
        points = self.ways.points(sites)
        return self.outward(points) + self.stop + self.homeward(points)

    def legs(self, stops: Sites) -> Floats:
        """The way to each stop from the one before."""
        points = self.ways.points(stops)
        later = [self.ways.between(points[at - 1 : at], points[at : at + 1]).item() for at in range(1, len(points))]
        return np.append(self.outward(points[:1]), later)

    def facts(self) -> dict[str, Any]:
        """The rules as `status` gives them."""
        limit = self.limit if np.isfinite(self.limit) else None
        rules = {"unit": self.ways.unit, "limit": limit, "cost": self.rate, "trips": self.trips}
        return rules | {"returns": self.home is not None, "travelled": self.travelled if self.onward else None}

    def in_words(self, length: float) -> str:
        return in_words(1000 * length) if self.ways.unit == "km" else f"{round(length, 1):,.10g} {self.ways.unit}"


def journey_for(travel: Travel, pool: Pool, travel_times: pd.DataFrame | None = None) -> Journey | None:
    """None if the settings ask nothing of travel."""
    if not travel.in_use and travel_times is None:
        return None
    ways: Ways = StraightLines()
    if travel_times is not None:
        ways = TravelTimes(travel_times, pool)
    elif isinstance(pool, Cells) and not pool.has_geography:
        ways = CellSteps(pool)
    onward = isinstance(pool, Cells) if travel.onward is None else travel.onward
    if travel.start is None and not onward:
        raise WherenextError("Travel needs a base. Give --start LON,LAT, or a site's id (start= in Python).")
    if onward and travel.trips > 1:
        raise WherenextError("A search that goes onward is one trip. For several, add --no-onward (onward=False).")
    if travel.stop_time and travel_times is None:
        raise WherenextError(
            "A stop time is in minutes, so it needs travel times. Give --travel-times, or leave it out."
        )
    base, position = (None, None) if travel.start is None else _base(travel.start, pool, ways)
    limit = np.inf if travel.travel_limit is None else _length(travel.travel_limit, ways.unit)
    rate, stop = travel.travel_cost, travel.stop_time
    return Journey(pool, ways, base, position, limit, rate, travel.trips, stop, not travel.one_way, onward)


def _length(given: float | str, unit: str) -> float:
    if unit == "km":
        try:
            return float(str(metres(given))) / 1000
        except ValueError:
            advice = "Write a length, such as 300km, 180mi or 5000m. A time needs --travel-times."
    else:
        match = re.fullmatch(rf"({_NUMBER}) ?([a-z]*)", str(given).strip().lower())
        if match and match[2] in _IN_ONE[unit]:
            return float(match[1]) * _IN_ONE[unit][match[2]]
        advice = "Write a time, such as 8h or 480min." if unit == "min" else "This grid has no geography: count cells."
    raise WherenextError(f"The travel limit cannot be '{given}'. {advice}")


def _base(start: tuple[float, float] | str, pool: Pool, ways: Ways) -> tuple[Floats, tuple[float, float] | None]:
    index = pool.index_of([start] if isinstance(start, str) else [])
    site = pool.take(index[index != ELSEWHERE])
    placed = len(site) and not isinstance(ways, CellSteps)
    position = (float(site.lon[0]), float(site.lat[0])) if placed else None
    if isinstance(ways, TravelTimes):
        if start not in ways.places:
            raise WherenextError(f"The start {start} is not in the travel times. Name one of {listed(ways.places, 4)}.")
        return np.array([[ways.places.get_loc(start)]], float), position
    if len(site):
        return ways.points(site), position
    match = _POSITION.fullmatch(start) if isinstance(start, str) else None
    if isinstance(ways, CellSteps) or (isinstance(start, str) and match is None):
        forms = "a cell's id" if isinstance(ways, CellSteps) else "LON,LAT in degrees, or a site's id"
        raise WherenextError(f"The start cannot be {start}. Give {forms}, such as {pool.ids(pool.sample(1).index)[0]}.")
    lon, lat = map(float, match.groups() if match else start)
    sample = pool.sample(2000).xyz
    ends = to_xyz(np.array([lon, lat]), np.array([lat, lon]))
    as_given, swapped = ways.between(ends, sample).min(axis=1)
    if abs(lon) <= 90 and abs(lat) <= 180 and (abs(lat) > 90 or as_given > 300 + 10 * swapped):
        raise WherenextError(f"The start {lon:g},{lat:g} looks swapped. Longitude comes first: {lat:g},{lon:g}.")
    if abs(lon) > 180 or abs(lat) > 90:
        raise WherenextError(f"The start {lon:g},{lat:g} is not on the Earth. Give longitude and latitude in degrees.")
    return ends[:1], (lon, lat)
