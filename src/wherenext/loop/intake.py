"""Taking results in: which site each belongs to, which are news, and what they cost."""

import logging
from collections import defaultdict
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from wherenext.core.arrays import Bools, Ints
from wherenext.core.errors import WherenextError, counted, listed
from wherenext.core.ground import distance_m, in_words, to_xyz
from wherenext.core.log import Entry
from wherenext.core.measurements import unrecorded
from wherenext.core.settings import Answers
from wherenext.core.sites import ELSEWHERE
from wherenext.core.table_pool import SNAP_M, TablePool
from wherenext.loop import handouts, unmatched
from wherenext.loop.setup import describe_places
from wherenext.loop.state import State, to_frame
from wherenext.readers.lab.account import ALREADY_RECORDED, ANOTHER_ANALYTE, REJECTED, UNKNOWN_SITE, USED, Account
from wherenext.readers.lab.ids import read_crosswalk
from wherenext.readers.lab.options import ANY_FILE
from wherenext.readers.places import parse_crs
from wherenext.readers.results import ReadOptions, ResultFile, read_results
from wherenext.readers.tables import Source

SAME_SPOT_M = 10.0
"""History given by position alone closes a listed site only if it is this near: the well next door is another well."""
MISPLACED_M = 500.0
"""A file that puts a site further than this from its position disagrees with the campaign."""

_OUTCOME_COUNTS = {"finds": "find", "misses": "miss", "inconclusive": "inconclusive"}


@dataclass(frozen=True)
class Intake:
    entry: Entry | None
    """None if the file holds no news."""
    account: Account
    new_sites: list[str]
    """The sites, and other places, for which it holds a new result."""
    unknown: list[str]
    """Its ids that are neither sites nor have a position."""
    misplaced: dict[str, float]
    """The sites that it puts somewhere else, and how many metres away."""

    def announce(self) -> None:
        logger = logging.getLogger("wherenext")
        logger.info(str(self.account))
        if self.unknown:
            logger.warning(
                f"{counted(len(self.unknown), 'id')} not among the sites: {listed(self.unknown)}. To give such rows "
                "their sites, now or later, use a table of ids: `record --ids` or `match`."
            )
        if self.misplaced:
            far = listed(f"{site_id} ({in_words(metres)})" for site_id, metres in self.misplaced.items())
            logger.warning(
                f"The file puts {counted(len(self.misplaced), 'site')} far from where the campaign has "
                f"{'it' if len(self.misplaced) == 1 else 'them'}: {far}. The ids were followed."
            )

    def summary(self, state: State) -> dict[str, Any]:
        """What was taken in, given the state afterwards."""
        outcomes = state.judged["outcome"][state.judged["site_id"].isin(self.new_sites)].tolist()
        counts = {name: outcomes.count(outcome) for name, outcome in _OUTCOME_COUNTS.items()}
        doubts = {"unknown": self.unknown, "misplaced": list(self.misplaced)}
        return {
            "changed": self.entry is not None,
            "sites": len(outcomes),
            **counts,
            **doubts,
            "account": self.account.as_dict(),
        }


def read_for(
    state: State, source: Source, crs: str | None = None, ids: Source | None = None, **answers: Any
) -> ResultFile:
    """Read a file of results as this campaign understands it. `answers` are the fields of `Answers`."""
    known = partial(_is_known, state)
    options = ReadOptions.of(
        **{name: answer for name, answer in answers.items() if answer is not None},
        crs=parse_crs(crs).to_string() if crs else state.settings.crs,
        concepts=tuple(concept.name for concept in state.pool.concepts[: state.own_concepts]),
        ids={} if ids is None else read_crosswalk(ids, known),
        issued=handouts.issued(state.entries),
        remembered=_remembered(state),
    )
    return read_results(source, state.target, known, options)


def _remembered(state: State) -> dict[str, Answers]:
    """Every answer so far. A later one, from a file or from the settings, replaces an earlier one."""
    answers: dict[str, dict[str, Any]] = defaultdict(dict)
    stated: dict[str, Any] = {}
    for entry in state.entries:
        if settings := entry.body.get("settings"):
            now = settings.get("reading", {}) | {"sheet": settings.get("columns", {}).get("sheet")}
            changed = {name: answer for name, answer in now.items() if answer != stated.get(name)}
            for layout in [ANY_FILE, *answers]:
                answers[layout] |= changed
            stated = now
        for layout, given in entry.body.get("answers", {}).items():
            answers[layout] |= given | {"columns": answers[layout].get("columns", {}) | given.get("columns", {})}
    return {layout: Answers.of(**given) for layout, given in answers.items()}


def take_in(state: State, file: ResultFile, history: bool, correct: bool) -> Intake:
    places, measurements = file.places, file.measurements
    if state.settings.area is not None:
        places, measurements = in_cells(state, file, history)
    elif not file.named:
        index = _sites_at(state, places, history)
        site_ids = dict(
            zip(places["site_id"][index != ELSEWHERE], state.pool.ids(index[index != ELSEWHERE]), strict=True)
        )
        places = places.assign(site_id=_renamed(places["site_id"], site_ids))
        measurements = measurements.assign(site_id=_renamed(measurements["site_id"], site_ids))
    known = _is_known(state, places["site_id"].tolist())
    elsewhere = ~known & places["lon"].notna().to_numpy() & history
    unknown = places["site_id"][~known & ~elsewhere].tolist()
    stray = measurements["site_id"].isin(unknown).to_numpy()
    account = file.account.marked(measurements.index[stray], UNKNOWN_SITE)
    if not np.isin(account.fates[measurements.index[~stray]], (USED, REJECTED)).any():
        raise _matches_nothing(state, file, [] if (known | elsewhere).any() else unknown, account)

    placed = measurements[~stray] if unknown else measurements
    fresh = unrecorded(state.measurements, placed, correct, file.name)
    if len(fresh) < len(measurements):
        account = account.marked(measurements.index.difference(fresh.index), ALREADY_RECORDED)
    new_sites = state.target.judge(fresh)["site_id"].tolist()
    misplaced = _misplaced(state, file.spots) if file.named else {}
    waiting = unmatched.to_keep(state, measurements[stray])
    rows = pd.concat([fresh, waiting]).assign(paid=not history)
    moved = unmatched.moved_away(state, placed, file.bottles, correct)
    rows = pd.concat([rows, moved, unmatched.settled_by(unmatched.rows(state), placed)], ignore_index=True)
    if rows.empty:
        return Intake(None, account, [], unknown, misplaced)
    frames = {"measurements": rows}
    if elsewhere.any():
        frames["others"] = to_frame(_with_others(state, places[elsewhere], file.name))
    body = {"source": file.name, "correct": correct, "account": account.counts()}
    body["answers"] = {layout: each.model_dump(exclude_defaults=True) for layout, each in file.answers.items()}
    entry = Entry("history" if history else "record", body | charges(state, fresh, new_sites, history), frames)
    return Intake(entry, account, new_sites, unknown, misplaced)


def match(state: State, ids: Source, correct: bool) -> Intake:
    """Give their sites to the rows that were kept without one."""
    waiting = unmatched.rows(state)
    moved = unmatched.with_sites(waiting, read_crosswalk(ids, partial(_is_known, state)))
    moved = moved[_is_known(state, moved["site_id"].tolist())]
    if moved.empty:
        raise WherenextError(
            f"The table gives a site to none of the ids that are waiting: {listed(waiting['site_id'].unique())}."
            if len(waiting)
            else "No results are waiting for a site. To record a file through a table of ids, use record --ids."
        )
    name = "The rows that were waiting"
    fresh = unrecorded(state.measurements, moved, correct, name)
    fates = np.where(state.target.bears_on(waiting), USED, ANOTHER_ANALYTE)
    account = Account(name, np.arange(len(waiting)), fates, waiting["row"].to_numpy())
    account = account.marked(waiting.index.difference(moved.index), UNKNOWN_SITE)
    account = account.marked(moved.index.difference(fresh.index), ALREADY_RECORDED)
    body: dict[str, Any] = {"source": "match", "correct": correct, "account": account.counts()}
    new_sites = []
    for paid, part in fresh.groupby("paid"):
        sites = state.target.judge(part)["site_id"].tolist()
        body |= charges(state, part, sites, history=not paid)
        new_sites += sites
    rows = pd.concat([fresh, unmatched.withdrawn(waiting.loc[moved.index])], ignore_index=True)
    left = waiting["site_id"].drop(moved.index).unique().tolist()
    return Intake(Entry("record", body, {"measurements": rows}), account, new_sites, left, {})


def _misplaced(state: State, spots: pd.DataFrame) -> dict[str, float]:
    spots = spots.dropna(subset="lon")
    index = state.pool.index_of(spots["site_id"].tolist())
    spots, sites = spots[index != ELSEWHERE], state.pool.take(index[index != ELSEWHERE])
    metres = pd.Series(distance_m(to_xyz(spots["lon"], spots["lat"]), sites.xyz), spots["site_id"])
    return dict(metres[metres > MISPLACED_M].groupby(level=0).max().sort_values(ascending=False))


def _renamed(ids: pd.Series, names: dict[str, str]) -> pd.Series:
    return ids.map(names).astype(ids.dtype).fillna(ids)


def _is_known(state: State, ids: list[str]) -> Bools:
    return np.asarray((state.pool.index_of(ids) != ELSEWHERE) | (state.others.index_of(ids) != ELSEWHERE))


def in_cells(state: State, file: ResultFile, history: bool) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Places and measurements under the ids of an area's cells. A place's own name lives on as its samples' id."""
    places, rows = file.places, file.measurements
    loose = places[~_is_known(state, places["site_id"].tolist())]
    index = _sites_at(state, loose, history)
    cells = pd.Series(state.pool.ids(index[index != ELSEWHERE]), loose["site_id"][index != ELSEWHERE], dtype=object)
    told_apart = rows["site_id"].isin(cells.index if file.named else cells.index[cells.duplicated(keep=False)])
    rows = rows.assign(sample_id=rows["sample_id"].mask(told_apart & (rows["sample_id"] == ""), rows["site_id"]))
    places, rows = (each.assign(site_id=_renamed(each["site_id"], cells.to_dict())) for each in (places, rows))
    return places.drop_duplicates("site_id"), rows


def _sites_at(state: State, places: pd.DataFrame, history: bool) -> Ints:
    """The site that each position means. Among sites at one spot, the one that was picked is meant."""
    lon, lat = places["lon"].to_numpy(float), places["lat"].to_numpy(float)
    xyz, index = to_xyz(lon, lat), state.pool.index_at(lon, lat)
    if state.settings.area is not None and not history:
        from wherenext.loop.areas import cells_meant

        return cells_meant(state.pool, lon, lat, _picked(state), state.settings.spacing or 0)
    if state.settings.grid is not None or not isinstance(state.pool, TablePool):
        return index
    metres = np.where(index == ELSEWHERE, np.inf, distance_m(xyz, state.pool.take(index).xyz))
    if history:
        return np.where(metres <= SAME_SPOT_M, index, ELSEWHERE)
    picked = state.pool.take(_picked(state))
    if len(picked):
        from scipy.spatial import KDTree

        to_pick, nearest = KDTree(picked.xyz).query(np.nan_to_num(xyz))
        index = np.where(to_pick <= np.minimum(metres + SAME_SPOT_M, SNAP_M), picked.index[nearest], index)
    return index


def _picked(state: State) -> Ints:
    """The sites that were handed out, and are pending or done."""
    picks = [pick["site_id"] for entry in state.entries if entry.kind == "suggest" for pick in entry.body["picks"]]
    return state.numbers(set(picks) & (state.ledger.pending.keys() | state.ledger.paid.keys()))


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


def charges(state: State, fresh: pd.DataFrame, new_sites: list[str], history: bool) -> dict[str, Any]:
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


def _matches_nothing(state: State, file: ResultFile, unknown: list[str], account: Account) -> WherenextError:
    if not unknown:
        return WherenextError(f"{account}\nNo row holds a result for the target at a site, so nothing is recorded.")
    if not file.named or (state.settings.area is not None and file.places["lon"].notna().any()):
        return WherenextError(
            f"{file.name}: none of its positions is at a site. Check them and their coordinate system, give site ids, "
            "or take results from other places as history."
        )
    examples = listed(state.pool.ids(state.pool.sample(3).index))
    return WherenextError(
        f"{file.name}: none of its ids ({listed(unknown, 3)}) is a site of this campaign, whose ids look like "
        f"{examples}. Ids are text, so 007 is not 7. If these are bottle ids, give a table of them and their sites "
        "with --ids. History from other places needs lon and lat."
    )
