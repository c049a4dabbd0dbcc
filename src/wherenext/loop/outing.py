"""A campaign's next round, with its routes, random share and backups, as a table and as an entry of the log."""

import logging
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from wherenext.core import frames
from wherenext.core.errors import WherenextError, counted
from wherenext.core.log import Entry
from wherenext.core.settings import Settings
from wherenext.loop import random_share
from wherenext.loop.backups import backups_for
from wherenext.loop.rounds import PICK_COLUMNS, picks_table
from wherenext.loop.search import Search, Standing
from wherenext.loop.state import State
from wherenext.loop.travel import records
from wherenext.loop.travel.journey import Journey
from wherenext.loop.travel.planning import Plan, plan_round


def next_round(
    state: State, search: Search, size: int, revisit: bool, options: Mapping[str, Any]
) -> tuple[Entry | None, pd.DataFrame]:
    """`options` are `RoundOptions`."""
    settings, journey = _for_this_round(state, options)
    standing, share = state.standing(), settings.random_share
    owed = random_share.owed(state.entries, share, size)
    draw = random_share.draw(state.pool, settings.seed, owed, standing, journey) if share else None
    plan = plan_round(search, journey, size, standing, revisit, draw.fresh if draw else None)
    sites, ids = plan.picks.sites, state.pool.ids(plan.picks.sites.index)
    if len(sites) < size:
        _explain_shortfall(state, journey, plan, size, standing)
    if not len(sites):
        return None, picks_table([])
    columns = (ids, sites.lon, sites.lat, plan.picks.probability, search.strategy.reasons(sites))
    table = pd.DataFrame(dict(zip(PICK_COLUMNS, columns, strict=True))).assign(cost=sites.cost)
    body: dict[str, Any] = {}
    if journey:
        body |= _add_routes(table, journey, plan)
    if draw:
        sample = draw.sample(sites.index)
        table["random"] = np.isin(sites.index, np.intersect1d(draw.fresh, sample))
        table.loc[table["random"], "reason"] = random_share.REASON
        body["random"] = {"share": share, "frame": draw.frame, "sample": state.pool.ids(sample)}
    if settings.backups:
        body["backups"] = _add_backups(table, search, journey, plan, standing, settings.backups)
    rows = frames.records(table)
    return Entry("suggest", {"picks": rows} | body), picks_table(rows)


def _for_this_round(state: State, options: Mapping[str, Any]) -> tuple[Settings, Journey | None]:
    given = {name: value for name, value in records.known(options, records.RoundOptions).items() if value is not None}
    travel = records.travel_from(given, state.settings.travel)
    settings = state.settings.changed(**given, travel=travel)
    if travel == state.settings.travel:
        return settings, state.journey
    journey = records.journey_in(state.entries, travel, state.pool, state.travel_times)
    if journey and journey.onward:
        raise WherenextError("This search is one trip, so one round cannot have its own travel settings. Use update.")
    records.check_travel(journey)
    return settings, journey


def _add_routes(table: pd.DataFrame, journey: Journey, plan: Plan) -> dict[str, Any]:
    table["trip"] = np.repeat(np.arange(1, len(plan.trips) + 1), [trip.stops for trip in plan.trips])
    table["stop"] = table.groupby("trip").cumcount() + 1 + len(journey.path)
    stops = [rows.to_numpy() for rows in table.groupby("trip").groups.values()]
    table[f"leg_{journey.ways.unit}"] = np.concatenate([journey.legs(plan.picks.sites[rows]) for rows in stops])
    trips = []
    for number, (trip, rows) in enumerate(zip(plan.trips, stops, strict=True), 1):
        length = journey.travelled + trip.travel + journey.stop * trip.stops
        trips.append({"sites": table["site_id"][rows].tolist(), "length": length, "cost": trip.cost})
        limit = f" of {journey.in_words(journey.limit)}" if np.isfinite(journey.limit) else ""
        back = ", return included" if journey.home is not None else ""
        cost = f", costing {trip.cost:,.2f}" if trip.cost else ""
        count = counted(trip.stops + len(journey.path), "stop")
        logging.getLogger("wherenext").info(f"Trip {number}: {count}, {journey.in_words(length)}{limit}{back}{cost}.")
    facts = {"base": journey.base_position, "returns": journey.home is not None, "unit": journey.ways.unit}
    return {"trips": trips, "travel": facts | {"onward": journey.onward}}


def _add_backups(
    table: pd.DataFrame, search: Search, journey: Journey | None, plan: Plan, standing: Standing, count: int
) -> list[dict[str, Any]]:
    found = backups_for(search, journey, plan, standing, count)
    sites = found.sites
    reasons = search.strategy.reasons(sites) if len(sites) else []
    columns = (search.pool.ids(sites.index), sites.lon, sites.lat, found.probability, reasons)
    backups = pd.DataFrame(dict(zip(PICK_COLUMNS, columns, strict=True)))
    backups = backups.assign(backup_for=table["site_id"].to_numpy()[found.pick], rank=found.rank)
    backups[f"away_{journey.ways.unit if journey else 'km'}"] = found.distance
    for rank in range(1, count + 1):
        table[f"backup_{rank}"] = table["site_id"].map(backups[found.rank == rank].set_index("backup_for")["site_id"])
    if lacking := len(table) - len(np.unique(found.pick)):
        logging.getLogger("wherenext").warning(
            f"No backup for {counted(lacking, 'pick')}: no open site nearby fits in the budget and any travel limit."
        )
    return frames.records(backups)


def _explain_shortfall(state: State, journey: Journey | None, plan: Plan, size: int, standing: Standing) -> None:
    sites = plan.picks.sites
    left = standing.budget_left - sites.cost.sum() - plan.travel_cost
    closed = np.unique(np.concatenate([standing.done, standing.pending, standing.skipped, sites.index]))
    if left < state.pool.sample(20_000).cost.max():
        cause = f"{max(left, 0):,.6g} of the budget is then left. Raise it with update, or cancel pending picks."
    elif journey and len(closed) < len(state.pool):
        remedy = "For a new trip, update the start." if journey.onward else "Raise the limit, or add trips."
        cause = "no other site is worth, or can be given, the cost of travel to it."
        cause = (
            f"no other site fits in {journey.in_words(journey.limit)}. {remedy}"
            if np.isfinite(journey.limit)
            else cause
        )
    elif state.settings.spacing:
        cause = f"no other open site is {state.settings.spacing:,.10g} m from every sample and pending pick."
    else:
        cause = "no other site is open."
    logging.getLogger("wherenext").warning(f"{counted(len(sites), 'pick')} of the {size:,} asked for: {cause}")
