"""A campaign at one moment, in the shapes that the map app, the report and `plot` draw."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from wherenext.core.arrays import Floats
from wherenext.core.errors import WherenextError
from wherenext.core.log import Ledger
from wherenext.core.measurements import current, in_words
from wherenext.core.progress import track
from wherenext.core.sites import ELSEWHERE, Sites
from wherenext.core.table_pool import concept_table
from wherenext.core.target import FIND
from wherenext.loop import handouts
from wherenext.loop.rounds import known_ids
from wherenext.loop.session import Session
from wherenext.loop.shortlist import SCORED_IN_FULL
from wherenext.loop.state import State

MOST_DRAWN = 250_000
"""Of a larger pool, a random sample is drawn."""
_MOST_SAMPLED_FROM = 5_000_000
"""Past this, a fresh sample would take minutes to read, and the one that the strategy holds is drawn."""
_SCORED_AT_ONCE = 10_000


@dataclass(frozen=True)
class Chances:
    sites: Sites
    values: Floats
    """NaN from a strategy that gives no probabilities."""
    ranks: bool
    """Whether the values are ranks from 0 to 1, as they are in a survey whose strategy gives no probabilities."""


@dataclass(frozen=True)
class Snapshot:
    session: Session
    state: State

    @property
    def version(self) -> str:
        """Changes with every change to the campaign."""
        return self.state.entries[-1].time

    @property
    def learned_version(self) -> str:
        """Changes when the probabilities may."""
        return [entry.time for entry in self.state.entries if entry.kind not in ("suggest", "skip", "cancel")][-1]

    def chances(self) -> Chances:
        with self.session.lock:
            pool, strategy = self.state.pool, self.session.search(self.state).strategy
            most = MOST_DRAWN if len(pool) <= _MOST_SAMPLED_FROM else SCORED_IN_FULL
            sites = pool.sample(strategy.scored_in_full or most)
            starts = range(0, len(sites), _SCORED_AT_ONCE)
            scores = [strategy.score(sites[at : at + _SCORED_AT_ONCE]) for at in track(starts, "Scoring", len(starts))]
        if given := [each.probability for each in scores if each.probability is not None]:
            return Chances(sites, np.concatenate(given), False)
        if self.state.settings.grid is None:
            return Chances(sites, np.full(len(sites), np.nan), False)
        ranks = pd.Series(np.concatenate([each.priority for each in scores])).rank(pct=True)
        return Chances(sites, ranks.to_numpy(), True)

    @cached_property
    def picks(self) -> pd.DataFrame:
        """The pending picks, each followed by its backups."""
        return handouts.outstanding(self.state)

    @cached_property
    def routes(self) -> list[handouts.Route]:
        return handouts.routes(self.state)

    @cached_property
    def marks(self) -> pd.DataFrame:
        """`site_id`, `lon`, `lat` and `state` of each place that is not simply open."""
        state, judged = self.state, self.state.judged
        backups = self.picks["site_id"][self.picks["backup_for"].notna()] if "backup_for" in self.picks else ()
        others = dict.fromkeys(backups, "backup") | dict.fromkeys(state.ledger.skipped, "skipped")
        others |= dict.fromkeys(state.ledger.pending, "pending")
        sites = state.pool.take(state.numbers(others))
        ids, placed = state.pool.ids(sites.index), Sites.join([state.results.sites, sites])
        states = [*judged["outcome"], *(others[site_id] for site_id in ids)]
        columns = {"site_id": [*judged["site_id"], *ids], "lon": placed.lon, "lat": placed.lat, "state": states}
        return pd.DataFrame(columns).astype({"site_id": "str", "state": "str"})

    @cached_property
    def curve(self) -> pd.DataFrame:
        """`spent` and `finds` after each result that was paid for, from nothing."""
        outcomes, ledger = self.state.paid_outcomes, Ledger()
        unseen, steps = set(outcomes["site_id"][outcomes["outcome"] == FIND]), [(0.0, False)]
        for entry in self.state.entries:
            before, ledger = ledger.travel_paid, ledger.after([entry])
            travel = ledger.travel_paid - before
            for site_id, cost in (paid := entry.body.get("paid", {})).items():
                steps.append((cost + travel / len(paid), site_id in unseen))
                unseen.discard(site_id)
        return pd.DataFrame(steps, columns=["spent", "finds"]).cumsum()

    def site(self, site_id: str) -> dict[str, Any]:
        """All that is known of one site, or of a place that only has history."""
        state, other = self.state, self.state.others.index_of([site_id])
        if other[0] == ELSEWHERE:
            [site_id] = known_ids(state, site_id)
            site = state.pool.take(state.pool.index_of([site_id]))
        else:
            site = state.others.take(other)
        states = self.marks["state"][self.marks["site_id"] == site_id].tolist() or ["open"]
        rows = current(state.measurements[state.measurements["site_id"] == site_id])
        rows = rows.assign(wanted=state.target.bears_on(rows)).sort_values("wanted", ascending=False, kind="stable")
        picked = self.picks[self.picks["site_id"] == site_id].head(1).dropna(axis=1).to_dict("records")
        facts = {"site_id": site_id, "lon": site.lon[0], "lat": site.lat[0], "state": states[-1]}
        return (
            facts
            | (self._opinion(site) if states[-1] not in ("find", "miss") and other[0] == ELSEWHERE else {})
            | {
                "listed": bool(other[0] == ELSEWHERE),
                "pick": picked[0] if picked else None,
                "skipped_because": state.ledger.skipped.get(site_id),
                "concepts": concept_table(state.pool.concepts, site.values).astype(object).iloc[0].to_dict(),
                "measurements": [
                    {"analyte": row.analyte, "sample_id": row.sample_id, "date": row.date}
                    | {"result": in_words(row.state, row.value, row.unit, row.label)}
                    for row in rows.itertuples()
                ],
            }
        )

    def _opinion(self, site: Sites) -> dict[str, Any]:
        with self.session.lock:
            strategy = self.session.search(self.state).strategy
            chance = strategy.score(site).probability
            return {"probability": None if chance is None else float(chance[0]), "reason": strategy.reasons(site)[0]}

    def site_id(self, number: int) -> str:
        """The id of one of the sites in `chances`, by its number in the pool."""
        pool = self.state.pool
        try:
            [site_id] = pool.ids(np.array([number]))
        except (IndexError, OverflowError):
            raise WherenextError("The sites have changed. Load the page again.") from None
        return site_id
