"""Explaining a campaign."""

from pathlib import Path

import pandas as pd

from wherenext.core.errors import WherenextError
from wherenext.core.target import FIND
from wherenext.loop.rounds import SiteIds, known_ids, picks_made
from wherenext.loop.state import State
from wherenext.report.explanation import ranking, story
from wherenext.report.files import check_output
from wherenext.strategies.protocol import Strategy


def explain(state: State, strategy: Strategy, site_ids: SiteIds | None, top: int, plot: Path | None) -> pd.DataFrame:
    """The ranking for a campaign, and a picture of it at `plot`."""
    if plot:
        from wherenext.report.curves import PICTURE_SUFFIXES
        from wherenext.report.explanation_figure import draw_explanation

        check_output(plot, PICTURE_SUFFIXES)
    if state.results.inconclusive.all() and not state.settings.model:
        raise WherenextError("There are no results yet, so nothing has been learned. Record some, or give history.")
    ids = [] if site_ids is None else known_ids(state, site_ids)
    sites = state.pool.take(state.pool.index_of(ids)) if ids else None
    table = ranking(strategy, sites, ids, top)
    if plot:
        picks = picks_made(state).drop_duplicates("site_id", keep="last").merge(state.judged, on="site_id")
        told = story(strategy, state.results, None if sites is None else sites[:1])
        draw_explanation(plot, table, told, picks.assign(find=picks["outcome"] == FIND))
    return table
