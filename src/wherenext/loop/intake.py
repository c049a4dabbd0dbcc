"""Taking results in: which site each belongs to, which are news, and what they cost."""

import logging
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from wherenext.core.arrays import Bools, Ints
from wherenext.core.errors import WherenextError, counted, listed
from wherenext.core.ground import distance_m, to_xyz
from wherenext.core.log import Entry
from wherenext.core.measurements import unrecorded
from wherenext.core.sites import ELSEWHERE
from wherenext.core.table_pool import SNAP_M, TablePool
from wherenext.loop.setup import describe_places
from wherenext.loop.state import State, to_frame
from wherenext.readers.results import ReadOptions, ResultFile, read_results
from wherenext.readers.tables import Source

SAME_SPOT_M = 10.0
"""History given by position alone closes a listed site only if it is this near: the well next door is another well."""


@dataclass(frozen=True)
class Intake:
    entry: Entry | None
    """None if the file holds no news."""
    file: ResultFile
    new_sites: list[str]
    """The sites, and other places, for which it holds a new result."""
    unknown: list[str]
    """Its ids that are neither sites nor have a position."""


def read_for(state: State, source: Source, sheet: str | None = None, crs: str | None = None) -> ResultFile:
    """Read a file of results as this campaign understands it."""
    concepts = tuple(concept.name for concept in state.pool.concepts[: state.own_concepts])
    options = ReadOptions(sheet=sheet, crs=crs or state.settings.crs, concepts=concepts)
    return read_results(source, state.target, lambda ids: _is_known(state, ids), options)


def take_in(state: State, file: ResultFile, history: bool, correct: bool) -> Intake:
    places, measurements = file.places.reset_index(drop=True), file.measurements
    if not file.named:
        index = _sites_at(state, places, history)
        site_ids = dict(
            zip(places["site_id"][index != ELSEWHERE], state.pool.ids(index[index != ELSEWHERE]), strict=True)
        )
        places = places.assign(site_id=_renamed(places["site_id"], site_ids))
        measurements = measurements.assign(site_id=_renamed(measurements["site_id"], site_ids))
    known = _is_known(state, places["site_id"].tolist())
    elsewhere = ~known & places["lon"].notna().to_numpy() & history
    unknown = places["site_id"][~known & ~elsewhere].tolist()
    if not (known | elsewhere).any():
        raise _matches_nothing(state, file, unknown)

    fresh = unrecorded(state.measurements, measurements, correct, file.name)
    if fresh.empty:
        return Intake(None, file, [], unknown)
    frames = {"measurements": fresh.assign(paid=not history)}
    if elsewhere.any():
        frames["others"] = to_frame(_with_others(state, places[elsewhere], file.name))
    new_sites = state.target.judge(fresh)["site_id"]
    new_sites = new_sites[~new_sites.isin(unknown)].tolist()
    body = {"source": file.name, "correct": correct} | _charges(state, fresh, new_sites, history)
    return Intake(Entry("history" if history else "record", body, frames), file, new_sites, unknown)


def _renamed(ids: pd.Series, names: dict[str, str]) -> pd.Series:
    return ids.map(names).fillna(ids).astype(ids.dtype)


def _is_known(state: State, ids: list[str]) -> Bools:
    return np.asarray((state.pool.index_of(ids) != ELSEWHERE) | (state.others.index_of(ids) != ELSEWHERE))


def _sites_at(state: State, places: pd.DataFrame, history: bool) -> Ints:
    """The site that each position means. Among sites at one spot, the one that was picked is meant."""
    lon, lat = places["lon"].to_numpy(float), places["lat"].to_numpy(float)
    xyz, index = to_xyz(lon, lat), state.pool.index_at(lon, lat)
    if not isinstance(state.pool, TablePool):
        return index
    metres = np.where(index == ELSEWHERE, np.inf, distance_m(xyz, state.pool.take(index).xyz))
    if history:
        return np.where(metres <= SAME_SPOT_M, index, ELSEWHERE)
    picks = [pick["site_id"] for entry in state.entries if entry.kind == "suggest" for pick in entry.body["picks"]]
    picked = state.pool.take(state.numbers(set(picks) & (state.ledger.pending.keys() | state.ledger.paid.keys())))
    if len(picked):
        from scipy.spatial import KDTree

        to_pick, nearest = KDTree(picked.xyz).query(np.nan_to_num(xyz))
        index = np.where(to_pick <= np.minimum(metres + SAME_SPOT_M, SNAP_M), picked.index[nearest], index)
    return index


def _with_others(state: State, places: pd.DataFrame, source: str) -> TablePool:
    sites = describe_places(places, state.pool, state.own_concepts, state.settings)
    centre = state.pool.sample(2000).xyz.mean(axis=0)
    as_given, swapped = (np.median(distance_m(xyz, centre)) for xyz in (sites.xyz, to_xyz(sites.lat, sites.lon)))
    if as_given > 1e6 and swapped < as_given / 5:
        raise WherenextError(
            f"{source}: its places are {as_given / 1000:,.0f} km from the sites. Longitude and latitude look swapped: "
            "exchange them."
        )
    own = state.pool.concepts[: state.own_concepts]
    if lacking := [
        concept.name for concept, values in zip(own, sites.values.T, strict=False) if np.isnan(values).all()
    ]:
        logging.getLogger("wherenext").info(
            f"{source} has {counted(len(sites), 'place')} outside the site table, with no value for "
            f"{listed(lacking)}. They teach nothing about those concepts."
        )
    return state.others.with_sites(places["site_id"].tolist(), sites)


def _charges(state: State, fresh: pd.DataFrame, new_sites: list[str], history: bool) -> dict[str, Any]:
    """A site is paid for once, and again for each revisit. A correction is free."""
    ledger, index = state.ledger, state.pool.index_of(new_sites)
    ids = [site_id for site_id, at in zip(new_sites, index, strict=True) if at != ELSEWHERE]
    if history:
        return {"closed": [site_id for site_id in ids if site_id not in ledger.paid]}
    sampled, done = set(fresh["site_id"][fresh["version"] == 0]), ledger.done
    costs = state.pool.take(index[index != ELSEWHERE]).cost.tolist()
    paid = {
        site_id: ledger.pending.get(site_id, cost)
        for site_id, cost in zip(ids, costs, strict=True)
        if site_id not in done or (site_id in sampled and (site_id in ledger.pending or site_id not in ledger.paid))
    }
    return {"paid": paid}


def _matches_nothing(state: State, file: ResultFile, unknown: list[str]) -> WherenextError:
    if not file.named:
        return WherenextError(
            f"{file.name}: none of its positions is at a site. Check them and their coordinate system, give site ids, "
            "or take results from other places as history."
        )
    examples = listed(state.pool.ids(state.pool.sample(3).index))
    return WherenextError(
        f"{file.name}: none of its ids ({listed(unknown, 3)}) is a site of this campaign, whose ids look like "
        f"{examples}. Check the file and its site_id column. History from other places needs lon and lat."
    )
