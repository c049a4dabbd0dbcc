"""A campaign as its log leaves it."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from wherenext.core.arrays import Ints
from wherenext.core.log import Entry, Ledger
from wherenext.core.measurements import current, no_measurements
from wherenext.core.results import Results
from wherenext.core.settings import Settings
from wherenext.core.sites import ELSEWHERE, Concept, Pool, Sites
from wherenext.core.table_pool import TablePool
from wherenext.core.target import FIND, INCONCLUSIVE, Target, parse_target
from wherenext.loop.random_share import prevalence
from wherenext.loop.search import Standing
from wherenext.loop.survey import stored as survey
from wherenext.loop.travel.journey import Journey
from wherenext.loop.travel.records import journey_in, times_in

_PLACE = ["site_id", "lon", "lat", "cost"]


@dataclass(frozen=True)
class State:
    entries: tuple[Entry, ...]
    settings: Settings
    pool: Pool
    own_concepts: int
    """How many of the concepts are the site table's. The rest come from layers."""
    others: TablePool
    """Places that have results but cannot be picked: history from elsewhere, and sites since withdrawn."""
    ledger: Ledger
    measurements: pd.DataFrame
    pictures: Mapping[str, bytes] = field(default_factory=dict)
    """In a survey, each cell's picture."""

    @staticmethod
    def of(entries: Sequence[Entry]) -> "State":
        nowhere = TablePool.empty(())
        return State((), Settings(target="", budget=0), nowhere, 0, nowhere, Ledger(), no_measurements()).after(entries)

    def after(self, entries: Sequence[Entry]) -> "State":
        """The state once these entries are added."""
        if not entries:
            return self
        state = replace(self, entries=(*self.entries, *entries), ledger=self.ledger.after(entries))
        if entry := _last(entry for entry in entries if "settings" in entry.body):
            state = replace(state, settings=Settings.of(**entry.body["settings"]))
        if entry := _last(entry for entry in entries if "concepts" in entry.body):
            concepts = tuple(Concept(**each | {"classes": tuple(each["classes"])}) for each in entry.body["concepts"])
            pool = _stored_pool(entry, concepts, state.settings)
            state = replace(state, pool=pool, own_concepts=entry.body["own_concepts"], others=TablePool.empty(concepts))
        if entry := _last(entry for entry in entries if "others" in entry.frames):
            state = replace(state, others=from_frame(entry.frames["others"], state.pool.concepts))
        if added := [entry.frames["measurements"] for entry in entries if "measurements" in entry.frames]:
            earlier = [self.measurements] if len(self.measurements) else []
            state = replace(state, measurements=pd.concat([*earlier, *added], ignore_index=True))
        if pictures := survey.pictures_in(entries):
            state = replace(state, pictures={**self.pictures, **pictures})
        return state

    def with_entries(self, entries: Sequence[Entry]) -> "State":
        """The same state, keeping what it has worked out, with stored entries in place of those in memory."""
        self.__dict__["entries"] = tuple(entries)
        return self

    @cached_property
    def target(self) -> Target:
        return parse_target(self.settings.target)

    @cached_property
    def judged(self) -> pd.DataFrame:
        """The verdict on each site or other place that has a result, with its number in `pool` and in `others`."""
        judged = self.target.judge(current(self.measurements))
        if self.settings.grid is not None:
            judged = survey.with_unusable(judged, current(self.measurements))
        ids = judged["site_id"].tolist()
        judged = judged.assign(index=self.pool.index_of(ids), other=self.others.index_of(ids))
        return judged[(judged["index"] != ELSEWHERE) | (judged["other"] != ELSEWHERE)].reset_index(drop=True)

    @cached_property
    def paid_outcomes(self) -> pd.DataFrame:
        """The verdict on each site that was paid for, leaving its history out."""
        rows = current(self.measurements)
        outcomes = self.target.judge(rows[rows["paid"]] if len(rows) else rows)
        return outcomes[outcomes["site_id"].isin(self.ledger.paid.keys())]

    @cached_property
    def results(self) -> Results:
        index, other = self.judged["index"].to_numpy(), self.judged["other"].to_numpy()
        here = index != ELSEWHERE
        elsewhere = replace(self.others.take(other[~here]), index=index[~here])
        sites = Sites.join([self.pool.take(index[here]), elsewhere])
        order = np.argsort(np.concatenate([np.flatnonzero(here), np.flatnonzero(~here)]))
        results = results_of(sites[order], self.judged, self.judged["site_id"].isin(self.ledger.paid.keys()).to_numpy())
        if self.settings.grid is None:
            return results
        return survey.sightings_of(results, self.judged, self.target, current(self.measurements), self.pictures)

    @cached_property
    def travel_times(self) -> pd.DataFrame | None:
        return times_in(self.entries)

    @cached_property
    def journey(self) -> Journey | None:
        return journey_in(self.entries, self.settings.travel, self.pool, self.travel_times)

    def standing(self) -> Standing:
        ledger = self.ledger
        left = self.settings.budget - ledger.spent - ledger.committed
        return Standing(ledger.rounds, left, *map(self.numbers, (ledger.done, ledger.pending, ledger.skipped)))

    def numbers(self, ids: Iterable[str]) -> Ints:
        """The numbers of those of these sites that are in the pool, in order."""
        index = self.pool.index_of(list(ids))
        return np.sort(index[index != ELSEWHERE])

    def status(self) -> dict[str, Any]:
        ledger, settings, standing = self.ledger, self.settings, self.standing()
        counts = self.paid_outcomes["outcome"].value_counts()
        finds, misses = int(counts.get(FIND, 0)), int(counts.get("miss", 0))
        history = ~self.judged["site_id"].isin(ledger.paid.keys() - ledger.history)
        return {
            "target": settings.target,
            "strategy": settings.strategy,
            "budget": _plain(settings.budget),
            "spent": _plain(ledger.spent),
            "committed": _plain(ledger.committed),
            "left": _plain(max(standing.budget_left, 0)),
            "rounds": ledger.rounds,
            "sites": len(self.pool),
            "open": len(self.pool) - len(np.unique(np.hstack([standing.done, standing.pending, standing.skipped]))),
            "pending": len(ledger.pending),
            "done": len(ledger.paid),
            "skipped": len(ledger.skipped),
            "finds": finds,
            "misses": misses,
            "inconclusive": len(ledger.paid) - finds - misses,
            "history": int(history.sum()),
            **({"travel": self.journey.facts() | {"spent": _plain(ledger.travel_paid)}} if self.journey else {}),
            **({"prevalence": found} if (found := prevalence(self.entries, ledger, self.judged)) else {}),
        }


def results_of(sites: Sites, judged: pd.DataFrame, paid: np.ndarray) -> Results:
    """Judged rows, as a strategy sees them."""
    find, inconclusive = ((judged["outcome"] == outcome).to_numpy(bool) for outcome in (FIND, INCONCLUSIVE))
    return Results(sites, find, inconclusive, judged["low"].to_numpy(float), judged["high"].to_numpy(float), paid)


def concepts_body(concepts: Sequence[Concept], own_concepts: int) -> dict[str, Any]:
    return {"concepts": [asdict(concept) for concept in concepts], "own_concepts": own_concepts}


def to_frame(pool: TablePool) -> pd.DataFrame:
    """A pool as it is stored. Its concepts' columns are named by their positions."""
    sites = pool.sites
    columns = dict(zip(_PLACE, (pool.site_ids, sites.lon, sites.lat, sites.cost), strict=True))
    return pd.DataFrame(columns | {str(at): values for at, values in enumerate(sites.values.T)}, copy=False)


def from_frame(frame: pd.DataFrame, concepts: tuple[Concept, ...]) -> TablePool:
    lon, lat, cost = (frame[name].to_numpy(float, copy=True) for name in _PLACE[1:])
    values = np.ascontiguousarray(frame.iloc[:, len(_PLACE) :].to_numpy(float))
    return TablePool(pd.Index(frame["site_id"]), Sites(np.arange(len(frame)), lon, lat, values, cost), concepts)


def _stored_pool(entry: Entry, concepts: tuple[Concept, ...], settings: Settings) -> Pool:
    if settings.grid is not None:
        return survey.restored_grid(entry, from_frame(entry.frames["sites"], concepts), settings.grid)
    if settings.area is None:
        return from_frame(entry.frames["sites"], concepts)
    from wherenext.loop.areas import restored_area  # A site table needs no GIS library.

    return restored_area(entry, concepts, settings)


def _last(entries: Iterable[Entry]) -> Entry | None:
    return next(reversed(list(entries)), None)


def _plain(amount: float) -> float:
    return int(amount) if amount == int(amount) else round(amount, 9)
