"""An area in a campaign. Its layout is stored, so the files of the area and its masks are read only when given."""

import logging
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
import shapely
from affine import Affine
from scipy.spatial import KDTree

from wherenext.concepts.area import SAMPLE_SIZE, AreaPool
from wherenext.concepts.grid import Grid
from wherenext.concepts.layout import Layout, lay_out
from wherenext.concepts.points import Points
from wherenext.concepts.shapes import Shapes
from wherenext.core.arrays import Floats, Ints
from wherenext.core.errors import WherenextError
from wherenext.core.ground import in_words, to_xyz
from wherenext.core.log import Entry
from wherenext.core.settings import Columns, Settings
from wherenext.core.sites import Concept, Pool, Sites
from wherenext.core.table_pool import SNAP_M
from wherenext.loop.files import CheckedLayers

_notice = logging.getLogger("wherenext").info


@dataclass(frozen=True)
class _Layers:
    """Layers whose concepts are already known, so that their files are needed only to read values."""

    concepts: tuple[Concept, ...]
    files: CheckedLayers

    def at(self, points: Points) -> Floats:
        return self.files.stack.at(points)


def open_area(settings: Settings, layout: Layout | None = None) -> tuple[AreaPool, Settings]:
    """The area with its layers checked against it, and the settings with a spacing."""
    assert settings.area is not None
    if settings.columns.changed(sheet=None) != Columns():
        raise WherenextError(
            "An area has no columns to choose from. Its concepts come from --layer, and a cell costs 1."
        )
    stack = CheckedLayers(settings).stack
    pool = AreaPool(layout or lay_out(settings.area), stack)
    for line in stack.check_coverage(pool.sample(SAMPLE_SIZE).values):
        _notice(line)
    if not settings.layers:
        _notice("With no layers, picks rest on where the finds lie and nothing else.")
    if settings.spacing is None:
        settings = settings.changed(spacing=pool.default_spacing_m(settings.budget))
        _notice(f"Samples are kept {in_words(settings.spacing or 0)} apart. Choose another distance with --spacing.")
    return pool, settings


def stored_area(pool: Pool) -> tuple[dict[str, Any], dict[str, pd.DataFrame]]:
    """An entry's body and frames. The sample is among them because drawing it reads all of every layer."""
    assert isinstance(pool, AreaPool)
    layout, grid, sample = pool.layout, pool.grid, pool.sample(SAMPLE_SIZE)
    frames = {
        "tiles": pd.DataFrame({"tile": list(layout.tiles), "bits": list(layout.tiles.values())}),
        "sample": pd.DataFrame(
            {"index": sample.index, "lon": sample.lon, "lat": sample.lat}
            | {str(at): values for at, values in enumerate(sample.values.T)}
        ),
    }
    if layout.lines is not None:
        frames["lines"] = pd.DataFrame({"wkb": shapely.to_wkb(layout.lines.parts)})
    return {"grid": {"crs": grid.crs, "transform": list(grid.transform[:6]), "shape": list(grid.shape)}}, frames


def restored_area(entry: Entry, concepts: tuple[Concept, ...], settings: Settings) -> AreaPool:
    stored, tiles, rows = entry.body["grid"], entry.frames["tiles"], entry.frames["sample"]
    grid = Grid(stored["crs"], Affine(*stored["transform"]), tuple(stored["shape"]))
    lines = (
        Shapes(shapely.from_wkb(entry.frames["lines"]["wkb"].to_numpy()), grid.crs) if "lines" in entry.frames else None
    )
    layout = Layout(grid, dict(zip(tiles["tile"].tolist(), tiles["bits"], strict=True)), lines)
    index, lon, lat = (rows[name].to_numpy(copy=True) for name in rows.columns[:3])
    sample = Sites(index, lon, lat, np.ascontiguousarray(rows.iloc[:, 3:].to_numpy(np.float32)), np.ones(len(rows)))
    return AreaPool(layout, _Layers(concepts, CheckedLayers(settings)), sample)


def revised_area(old: Pool, settings: Settings, relaid: bool, in_use: bool) -> AreaPool:
    """The area under new layers, and if `relaid` with its files read again. Once ids are in use, its grid is fixed."""
    assert isinstance(old, AreaPool)
    pool, _ = open_area(settings, None if relaid else old.layout)
    if in_use and pool.grid != old.grid:
        raise WherenextError(
            "This area would have other cells, so the ids already in use would mean other places. Narrow the "
            "area with --only or --avoid, or start a new campaign with this one's exported results as --history."
        )
    return pool


def bare_sites(pool: Pool, index: Ints) -> Sites:
    """Sites with gaps for their concepts, for which no layer need be read."""
    assert isinstance(pool, AreaPool)
    sites = AreaPool(pool.layout, _NOTHING).take(index)
    return replace(sites, values=np.full((len(index), len(pool.concepts)), np.nan))


def cells_meant(pool: Pool, lon: Floats, lat: Floats, picked: Ints, spacing_m: float) -> Ints:
    """The cell that each sample's position means.

    Crews seldom stand on the very cell, so a pick with no sample on it takes the nearest one that is close by.
    """
    assert isinstance(pool, AreaPool)
    index = pool.index_near(lon, lat)
    placed, unmet = np.flatnonzero(np.isfinite(lon + lat) & ~np.isin(index, picked)), np.setdiff1d(picked, index)
    if len(placed) and len(unmet):
        reach_m = min(SNAP_M, max(spacing_m / 2, pool.grid.cell_m * 0.75))
        metres, nearest = KDTree(to_xyz(lon[placed], lat[placed])).query(pool.layout.places(unmet).xyz)
        order = np.argsort(-metres)
        order = order[metres[order] <= reach_m]
        index[placed[nearest[order]]] = unmet[order]
    return index


_NOTHING = _Layers((), CheckedLayers(Settings(target="", budget=0)))
