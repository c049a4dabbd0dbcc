"""Handing picks out, and taking them back."""

import logging
from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd

from wherenext.core.errors import WherenextError, counted, listed
from wherenext.core.log import Entry
from wherenext.core.sites import ELSEWHERE
from wherenext.loop.search import Search
from wherenext.loop.state import State

PICK_COLUMNS = {"site_id": "str", "lon": float, "lat": float, "probability": float, "reason": "str"}
SiteIds = str | int | Iterable[str | int]


def next_round(state: State, search: Search, size: int, revisit: bool) -> tuple[Entry | None, pd.DataFrame]:
    standing = state.standing()
    picks = search.suggest(size, standing, revisit)
    sites = picks.sites
    reasons = search.strategy.reasons(sites) if len(sites) else []
    columns = (state.pool.ids(sites.index), sites.lon, sites.lat, picks.probability, reasons)
    table = pd.DataFrame(dict(zip(PICK_COLUMNS, columns, strict=True))).astype(PICK_COLUMNS)
    if len(sites) < size:
        _explain_shortfall(state, len(sites), size, standing.budget_left - sites.cost.sum())
    rows = table.assign(cost=sites.cost).replace({np.nan: None}).to_dict("records")
    return (Entry("suggest", {"picks": rows}) if rows else None), table


def _explain_shortfall(state: State, count: int, size: int, left: float) -> None:
    if left < state.pool.sample(20_000).cost.max():
        cause = f"{max(left, 0):,.10g} of the budget is left. Raise it with update, or skip or cancel pending picks."
    elif state.settings.spacing:
        cause = f"no other open site is {state.settings.spacing:,.10g} m from every sample and pending pick."
    else:
        cause = "no other site is open."
    logging.getLogger("wherenext").warning(f"{counted(count, 'pick')} of the {size:,} asked for: {cause}")


def picks_made(state: State) -> pd.DataFrame:
    """Every pick that was handed out, with its round, counted from 1."""
    rounds = [entry for entry in state.entries if entry.kind == "suggest"]
    rows = [pick | {"round": number} for number, entry in enumerate(rounds, 1) for pick in entry.body["picks"]]
    return pd.DataFrame(rows, columns=[*PICK_COLUMNS, "round"]).astype(PICK_COLUMNS | {"round": int})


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
