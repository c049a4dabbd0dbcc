"""A survey's grid and pictures, as the log holds them."""

from collections.abc import Mapping, Sequence
from dataclasses import astuple, fields
from functools import lru_cache
from typing import Any

import numpy as np
import pandas as pd

from wherenext.core.arrays import Pixels
from wherenext.core.grid import PICTURE_PX, Grid
from wherenext.core.grid_pool import Footprint, GridPool, is_any_of
from wherenext.core.log import Entry
from wherenext.core.measurements import REJECTED, TEXT
from wherenext.core.results import Results
from wherenext.core.survey import Sightings
from wherenext.core.table_pool import TablePool
from wherenext.core.target import INCONCLUSIVE, Target
from wherenext.core.target.samples import Samples
from wherenext.readers.pictures import read_picture, resized, to_png

KEPT_PX = 448
"""A cell's picture is kept at up to this many pixels along its longer side."""
UNUSABLE = "unusable"


def stored_grid(pool: GridPool) -> tuple[dict[str, Any], dict[str, pd.DataFrame]]:
    """What an entry holds of a grid besides its cells."""
    frames = {} if pool.overview is None else {"overview": pd.DataFrame({"png": [to_png(pool.overview)]})}
    return {"footprint": pool.footprint and astuple(pool.footprint)}, frames


def restored_grid(entry: Entry, cells: TablePool, grid: Grid) -> GridPool:
    footprint = Footprint(*entry.body["footprint"]) if entry.body["footprint"] else None
    overview = read_picture(entry.frames["overview"]["png"].iloc[0], 10**6) if "overview" in entry.frames else None
    return GridPool(cells.site_ids, cells.sites, cells.concepts, grid, footprint, overview)


def pictures_in(entries: Sequence[Entry]) -> dict[str, bytes]:
    """The latest picture of each cell, as PNG."""
    frames = [entry.frames["pictures"] for entry in entries if "pictures" in entry.frames]
    return {site_id: png for frame in frames for site_id, png in zip(frame["site_id"], frame["png"], strict=True)}


def with_unusable(judged: pd.DataFrame, measurements: pd.DataFrame) -> pd.DataFrame:
    """Verdicts, joined in their turn by the cells whose only frames were unusable."""
    spoilt = measurements["site_id"][measurements["state"] == REJECTED].drop_duplicates()
    spoilt = spoilt[~spoilt.isin(judged["site_id"])]
    if spoilt.empty:
        return judged
    facts = {"outcome": INCONCLUSIVE, "low": -np.inf, "high": np.inf, "result": UNUSABLE, "samples": 1, "date": ""}
    more = pd.DataFrame({"site_id": spoilt} | facts).astype(dict.fromkeys(("outcome", "result", "date"), TEXT))
    latest = {site_id: at for at, site_id in enumerate(measurements["site_id"])}
    return pd.concat([judged, more]).sort_values("site_id", key=lambda ids: ids.map(latest), ignore_index=True)


def sightings_of(
    results: Results, judged: pd.DataFrame, target: Target, measurements: pd.DataFrame, kept: Mapping[str, bytes]
) -> Sightings:
    """`results`, with the picture and each category's outcome for every row of `judged`."""
    overall = np.where(results.inconclusive, 0, 2 * results.find - 1)
    outcomes = overall[:, None].repeat(len(target.names), axis=1)
    if len(target.names) > 1 and is_any_of(target.rule) and len(results):
        samples = Samples(measurements, target.quantities)
        sites = samples.rows["site_id"].array[samples.first]
        for quantity in target.quantities:
            amounts = samples.amounts(quantity)
            there, measured = (judged["site_id"].isin(sites[which]) for which in (amounts.present, amounts.row >= 0))
            outcomes[:, target.names.index(quantity.name)] = np.where(there, 1, -1 * measured)
    pictured = judged["site_id"].isin(kept.keys()).to_numpy(bool) & (judged["result"] != UNUSABLE).to_numpy(bool)
    pictures = np.zeros((len(results), PICTURE_PX, PICTURE_PX, 3), np.uint8)
    for row in np.flatnonzero(pictured):
        pictures[row] = _for_strategy(kept[judged["site_id"].iloc[row]])
    plain = {field.name: getattr(results, field.name) for field in fields(Results)}
    return Sightings(**plain, outcomes=outcomes, pictured=pictured, pictures=pictures)


@lru_cache(maxsize=1024)
def _for_strategy(png: bytes) -> Pixels:
    return resized(read_picture(png, KEPT_PX), PICTURE_PX, PICTURE_PX)
