"""The picks that were handed out, and taking them back."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import pandas as pd

from wherenext.core.errors import WherenextError, listed
from wherenext.core.log import Entry
from wherenext.core.sites import ELSEWHERE
from wherenext.loop.state import State

PICK_COLUMNS = {"site_id": "str", "lon": float, "lat": float, "probability": float, "reason": "str"}
SiteIds = str | int | Iterable[str | int]


def picks_table(rows: Sequence[Mapping[str, Any]], **more: object) -> pd.DataFrame:
    """Picks from the log: the usual columns, those of the features in use, and `more` columns with their types."""
    table = pd.DataFrame(rows)
    extra = [name for name in table if name not in (*PICK_COLUMNS, *more, "cost")]
    table = table.reindex(columns=[*PICK_COLUMNS, *extra, *more]).astype(PICK_COLUMNS | more)
    if "random" in table:
        table["random"] = table["random"].eq(True)
    counts = {name: "Int64" for name in ("trip", "stop", "rank") if name in table and table[name].hasnans}
    return table.astype(counts | {name: "str" for name in extra if name.startswith("backup_")})


def picks_made(state: State) -> pd.DataFrame:
    """Every pick that was handed out, with its round, counted from 1."""
    rounds = [entry for entry in state.entries if entry.kind == "suggest"]
    rows = [pick | {"round": number} for number, entry in enumerate(rounds, 1) for pick in entry.body["picks"]]
    return picks_table(rows, round=int)


def skipping(state: State, site_ids: SiteIds, reason: str) -> Entry | None:
    ids, ledger = known_ids(state, site_ids), state.ledger
    if done := sorted((set(ids) & ledger.done) - ledger.pending.keys()):
        raise WherenextError(f"{listed(done)} cannot be skipped, having a result. To change one, record --correct.")
    body: dict[str, Any] = {
        "skipped": [site_id for site_id in ids if site_id not in ledger.done],
        "released": [site_id for site_id in ids if site_id in ledger.done],
        "reason": str(reason),
    }
    return Entry("skip", body) if ids else None


def cancelling(state: State, site_ids: SiteIds | None) -> Entry | None:
    ledger = state.ledger
    ids = list(ledger.pending) if site_ids is None else known_ids(state, site_ids)
    if idle := [site_id for site_id in ids if site_id not in ledger.pending and site_id not in ledger.skipped]:
        raise WherenextError(f"{listed(idle)}: neither pending nor skipped, so there is nothing to cancel.")
    return Entry("cancel", {"released": ids}) if ids else None


def known_ids(state: State, site_ids: SiteIds) -> list[str]:
    several = [site_ids] if isinstance(site_ids, str) or not isinstance(site_ids, Iterable) else site_ids
    ids = [str(site_id).strip() for site_id in several]
    index = state.pool.index_of(ids)
    if unknown := [site_id for site_id, at in zip(ids, index, strict=True) if at == ELSEWHERE]:
        examples = listed(state.pool.ids(state.pool.sample(3).index))
        raise WherenextError(f"This campaign has no site {listed(unknown)}. Its ids look like {examples}.")
    return list(dict.fromkeys(state.pool.ids(index)))
