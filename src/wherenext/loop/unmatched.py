"""Results that were kept though their id is no site's, and how they come to have one."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from wherenext.core.arrays import Bools
from wherenext.core.errors import WherenextError, listed
from wherenext.core.measurements import REJECTED, TEXT, current, unrecorded
from wherenext.core.sites import ELSEWHERE
from wherenext.loop.state import State


def has_site(state: State, ids: pd.Series) -> Bools:
    codes, distinct = pd.factorize(ids)
    places = (pool.index_of(distinct.tolist()) != ELSEWHERE for pool in (state.pool, state.others))
    return np.asarray(np.logical_or(*places)[codes])


def rows(state: State) -> pd.DataFrame:
    """The measurements that are waiting for a site."""
    waiting = current(state.measurements[~has_site(state, state.measurements["site_id"])])
    return waiting[waiting["state"] != REJECTED].reset_index(drop=True)


def to_keep(state: State, strays: pd.DataFrame) -> pd.DataFrame:
    """Those rows of no known site that are new. They decide nothing, so a later one replaces an earlier one unasked."""
    try:
        return unrecorded(state.measurements, strays, False, "")
    except WherenextError:
        return unrecorded(state.measurements, strays, True, "")


def with_sites(waiting: pd.DataFrame, crosswalk: Mapping[str, str]) -> pd.DataFrame:
    """The rows whose id, or whose sample's, is in the crosswalk, as they would have been read with it."""
    sites = {bottle.lower(): site for bottle, site in crosswalk.items()}
    by_id, by_sample = (waiting[column].str.lower().map(sites).astype(TEXT) for column in ("site_id", "sample_id"))
    moved = waiting.assign(site_id=by_id.fillna(by_sample), sample_id=_samples(waiting), version=0)
    return moved.dropna(subset="site_id")


def settled_by(waiting: pd.DataFrame, recorded: pd.DataFrame) -> pd.DataFrame:
    """The withdrawal of those waiting rows that are now recorded under a site."""
    if waiting.empty:
        return waiting
    same = ["sample_id", "date", "analyte", "state", "value"]
    found = waiting.assign(sample_id=_samples(waiting)).reset_index().merge(recorded[same], on=same)
    return withdrawn(waiting.loc[found["index"].unique()])


def moved_away(state: State, incoming: pd.DataFrame, bottles: Sequence[str], correct: bool) -> pd.DataFrame:
    """The withdrawal of results whose bottles a crosswalk now gives to other sites."""
    if not bottles:
        return withdrawn(state.measurements[:0])
    stored = current(state.measurements)
    sites = incoming.groupby(incoming["sample_id"].str.lower())["site_id"].first()
    now = stored["sample_id"].str.lower().map(sites[sites.index.isin([bottle.lower() for bottle in bottles])])
    moved = stored[now.notna() & (now != stored["site_id"]) & (stored["state"] != REJECTED)]
    moved = moved[has_site(state, moved["site_id"]) & moved["date"].isin(incoming["date"])]
    if len(moved) and not correct:
        raise WherenextError(
            f"{listed(moved['sample_id'].unique())}: already recorded at another site. To move them, use --correct."
        )
    return withdrawn(moved)


def withdrawn(waiting: pd.DataFrame) -> pd.DataFrame:
    """Corrections that stop rows from waiting. The log keeps them as they came."""
    return waiting.assign(state=REJECTED, version=waiting["version"] + 1).astype({"state": TEXT})


def _samples(waiting: pd.DataFrame) -> pd.Series:
    return waiting["sample_id"].where(waiting["sample_id"] != "", waiting["site_id"])
