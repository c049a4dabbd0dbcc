"""Travel as a user gives it, and as the log keeps it."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, TypedDict

import numpy as np
import pandas as pd

from wherenext.core.errors import WherenextError, counted
from wherenext.core.log import Entry
from wherenext.core.settings import Travel
from wherenext.core.sites import ELSEWHERE, Pool
from wherenext.loop.shortlist import SCORED_IN_FULL
from wherenext.loop.travel.journey import Journey, journey_for
from wherenext.loop.travel.ways import TravelTimes
from wherenext.readers.tables import Source
from wherenext.readers.travel_times import read_travel_times


class RoundOptions(TypedDict, total=False):
    """Settings that one round may also change for itself. docs/field.md says what each means."""

    start: Sequence[float] | str | None
    travel_limit: float | str | None
    travel_cost: float | None
    trips: int | None
    one_way: bool | None
    random_share: float | str | None
    backups: int | None


class FieldOptions(RoundOptions, total=False):
    onward: bool | None
    stop_time: float | None
    travel_times: Source | None


def known(options: Mapping[str, Any], kind: type = FieldOptions) -> Mapping[str, Any]:
    """The same keyword arguments, if `kind` has them all."""
    if unknown := options.keys() - kind.__annotations__.keys():
        raise TypeError(f"got an unexpected keyword argument '{min(unknown)}'")
    return options


def _is_none(given: object) -> bool:
    return isinstance(given, str) and given.strip().lower() == "none"


def travel_from(given: dict[str, Any], old: Travel) -> Travel:
    """Take the travel settings out of `given`. "none" removes a limit, and for the start it removes all travel."""
    changes = {name: given.pop(name) for name in Travel.model_fields if name in given}
    given.pop("travel_times", None)
    start = changes.get("start")
    if _is_none(start):
        old, changes["start"] = Travel(), None
    elif isinstance(start, str | int):
        changes["start"] = str(start).strip()
    elif hasattr(start, "coords"):
        changes["start"] = start.coords[0][:2]  # type: ignore[union-attr]
    if _is_none(changes.get("travel_limit")):
        changes["travel_limit"] = None
    return old.changed(**changes)


def with_travel(entry: Entry, options: Mapping[str, Any]) -> Entry:
    """A creation or an update, with the travel times if any were given. Giving a start begins a new trip."""
    source, frames = options.get("travel_times"), dict(entry.frames)
    if source is not None or _is_none(options.get("start")):
        frames["travel_times"] = pd.DataFrame() if source is None or _is_none(source) else read_travel_times(source)
    begins = {"new_trip": True} if options.get("start") is not None else {}
    return replace(entry, body={**entry.body, **begins}, frames=frames)


def times_in(entries: Sequence[Entry]) -> pd.DataFrame | None:
    latest = next((entry for entry in reversed(entries) if "travel_times" in entry.frames), None)
    times = None if latest is None else latest.frames["travel_times"]
    return None if times is None or times.empty else times


def path_in(entries: Sequence[Entry]) -> list[str]:
    """The sites of the present trip, in order. A skipped pick stays, as it may have been seen before it was skipped."""
    path: list[str] = []
    pending: set[str] = set()
    for entry in entries:
        if entry.body.get("new_trip"):
            path = []
        picked = [pick["site_id"] for pick in entry.body.get("picks", ())]
        results = entry.body.get("paid", {}) if entry.kind == "record" else {}
        path += [*picked, *(site_id for site_id in results if site_id not in pending)]
        if entry.kind == "cancel":
            for site_id in pending.intersection(entry.body["released"], path):
                del path[len(path) - 1 - path[::-1].index(site_id)]
        pending = pending.union(picked).difference(
            results, *(entry.body.get(end, ()) for end in ("released", "skipped"))
        )
    return path


def journey_in(entries: Sequence[Entry], travel: Travel, pool: Pool, times: pd.DataFrame | None) -> Journey | None:
    journey = journey_for(travel, pool, times)
    if journey is None or not journey.onward:
        return journey
    index = pool.index_of(path_in(entries))
    return journey.after(index[index != ELSEWHERE])


def check_travel(journey: Journey | None) -> None:
    """Say what new settings mean, and refuse those under which no site could be visited."""
    if journey is None:
        return
    notice, pool = logging.getLogger("wherenext").info, journey.pool
    if isinstance(journey.ways, TravelTimes) and (lacking := len(pool) - (journey.ways.numbers >= 0).sum()):
        notice(f"The travel times lack {counted(int(lacking), 'site')}, which will never be picked.")
    sample = pool.sample(SCORED_IN_FULL)
    alone = journey.after(journey.path[:0]).alone(sample)
    within = np.isfinite(alone) & (alone <= journey.limit)
    if not within.any() and len(sample) == len(pool):
        raise out_of_reach(journey, float(alone.min()))
    if np.isfinite(journey.limit):
        reach = f"{within.sum():,} of the {counted(len(pool), 'site')}"
        reach = reach if len(sample) == len(pool) else f"about {within.mean():.1%} of the sites"
        back = ", return included," if journey.home is not None else ""
        notice(f"A trip of {journey.in_words(journey.limit)}{back} can reach {reach}.")


def out_of_reach(journey: Journey, shortest: float) -> WherenextError:
    if not np.isfinite(shortest):
        return WherenextError(
            "The travel times give no way from the start to any site. Check that their ids are the sites'."
        )
    bare = " A bare number is in metres: write 300km." if journey.ways.unit == "km" and journey.limit < 5 else ""
    return WherenextError(
        f"No site is within the travel limit of {journey.in_words(journey.limit)}: the shortest trip is "
        f"{journey.in_words(shortest)}. Check the start, or raise the limit.{bare}"
    )
