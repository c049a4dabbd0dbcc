"""A survey as it stands, for figures and the map."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from wherenext.core.arrays import Pixels
from wherenext.core.grid import Grid
from wherenext.core.grid_pool import GridPool
from wherenext.loop.state import State
from wherenext.loop.survey.stored import UNUSABLE
from wherenext.readers.pictures import to_png
from wherenext.strategies.protocol import Strategy
from wherenext.strategies.survey.strategy import SurveyStrategy


@dataclass(frozen=True)
class SurveyView:
    grid: Grid
    categories: tuple[str, ...]
    cells: pd.DataFrame
    """site_id, row, column, lon, lat, state, order (of its result, from 1; else 0), probability and priority."""
    pictures: dict[str, bytes]
    """PNG, by `site_id`."""
    overview: bytes | None
    imagined: Pixels | None
    """The whole scene as the strategy reconstructs it, if it does."""
    ran_with: str
    """The strategy, and the pretrained parts of its model."""


def view_of(state: State, strategy: Strategy) -> SurveyView:
    pool, judged = state.pool, state.judged.set_index("site_id")
    assert isinstance(pool, GridPool)
    ids, scores = pd.Series(pool.site_ids), strategy.score(pool.sites)
    states = judged["outcome"].mask(judged["result"] == UNUSABLE, UNUSABLE).to_dict()
    states |= dict.fromkeys(state.ledger.skipped, "skipped") | dict.fromkeys(state.ledger.pending, "pending")
    visited = pd.Index(state.measurements["site_id"].unique()).intersection(judged.index, sort=False)
    rows, columns = pool.rows_and_columns(pool.sites.index)
    cells = pd.DataFrame(
        {
            "site_id": ids, "row": rows, "column": columns, "lon": pool.sites.lon, "lat": pool.sites.lat,
            "state": [states.get(site_id, "open") for site_id in ids], "order": visited.get_indexer(ids) + 1,
            "probability": np.nan if scores.probability is None else scores.probability, "priority": scores.priority,
        }
    )  # fmt: skip
    own = strategy if isinstance(strategy, SurveyStrategy) else None
    return SurveyView(
        pool.grid, state.target.names, cells, dict(state.pictures),
        None if pool.overview is None else to_png(pool.overview), own.imagined() if own else None,
        own.ran_with if own else state.settings.strategy,
    )  # fmt: skip
