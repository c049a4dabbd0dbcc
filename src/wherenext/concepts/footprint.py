"""Laying a survey's grid over a polygon or a raster, and an overview over the grid."""

import logging
from collections.abc import Callable
from pathlib import Path

import numpy as np
import rasterio
import shapely
from affine import Affine
from pyproj import CRS
from rasterio.enums import Resampling
from rasterio.vrt import WarpedVRT

from wherenext.concepts.grid import Grid as RasterGrid
from wherenext.concepts.grid import sample
from wherenext.concepts.masks import open_mask
from wherenext.concepts.points import WGS84, Points, in_degrees, to_lon_lat
from wherenext.concepts.shapes import Shapes
from wherenext.core.arrays import Bools, Pixels
from wherenext.core.errors import WherenextError, counted
from wherenext.core.grid import Grid
from wherenext.core.grid_pool import Footprint, GridPool
from wherenext.core.ground import distance_m, in_words
from wherenext.core.layers import Area
from wherenext.readers.features import read_features
from wherenext.readers.pictures import raster_rgb
from wherenext.readers.rasters import Raster, is_raster


def lay_grid(grid: Grid, area: Area) -> GridPool:
    """The grid over the area's bounds. A cell may be picked if its centre lies in the area and its masks allow."""
    if area.cell is not None:
        raise WherenextError("A survey's cells take their size from --grid and the area. Leave out the cell size.")
    footprint, holds = _over_raster(area) if is_raster(area.path) else _over_shapes(area)
    centres = Points(*footprint.centres(grid), footprint.crs)
    inside = holds(centres)
    for masks, wanted in ((area.only, True), (area.avoid, False)):
        for mask in masks:
            inside &= open_mask(mask)(centres) == wanted
    if not inside.any():
        raise WherenextError(f"No cell of a {grid} grid has its centre in {area.file_name}. Give a finer grid.")
    x, y = (footprint.west + footprint.east) / 2, (footprint.south + footprint.north) / 2
    ends = Points(
        np.array([footprint.west, x, footprint.east, x]),
        np.array([y, footprint.south, y, footprint.north]),
        footprint.crs,
    )
    wide, high = distance_m(ends.xyz[:2], ends.xyz[2:]) / grid[::-1]
    logging.getLogger("wherenext").info(
        f"Each cell is {in_words(wide)} from west to east and {in_words(high)} from north to south."
        + (f" Left out, as outside the area: {counted(int((~inside).sum()), 'cell')}." if not inside.all() else "")
    )
    return GridPool.over(grid, footprint, centres.in_crs(WGS84), inside)


def _over_raster(area: Area) -> tuple[Footprint, Callable[[Points], Bools]]:
    raster = Raster(area.path, area.crs)
    corners = np.array([raster.transform @ (col, row) for row in (0, raster.shape[0]) for col in (0, raster.shape[1])])
    footprint = Footprint(raster.crs, *corners.min(axis=0).tolist(), *corners.max(axis=0).tolist())
    return footprint, lambda points: np.isfinite(sample(raster, RasterGrid.of(raster), points)).reshape(len(points))


def _over_shapes(area: Area) -> tuple[Footprint, Callable[[Points], Bools]]:
    features = read_features(area)
    shapes = Shapes(features.geometries, features.crs)
    if not (shapes.dimensions == 2).any():
        raise WherenextError(f"{area.file_name} holds no polygon. A survey's area is polygons or a raster.")
    shapes = Shapes(shapes.parts[shapes.dimensions == 2], shapes.crs)
    if in_degrees(shapes.crs):  # Centred on the area, the grid's north is true north.
        (lon,), (lat,) = to_lon_lat(Points.of(shapely.get_coordinates(shapes.parts), shapes.crs).xyz.mean(axis=0)[None])
        shapes = shapes.moved_to(CRS.from_dict({"proj": "laea", "lon_0": lon, "lat_0": lat, "datum": "WGS84"}).to_wkt())
    footprint = Footprint(shapes.crs, *shapely.total_bounds(shapes.parts).tolist())
    return footprint, lambda points: shapes.polygon_at(points) >= 0


def overview_on(footprint: Footprint, path: Path, longest: int) -> Pixels | None:
    """The part of a georeferenced picture that lies under a grid, or None if the picture is not placed on the Earth."""
    try:
        raster = Raster(path) if is_raster(path) else None
    except WherenextError:
        raster = None
    if raster is None:
        return None
    across, down = footprint.east - footprint.west, footprint.north - footprint.south
    width, height = (max(round(longest * side / max(across, down)), longest // 8) for side in (across, down))
    onto = Affine(across / width, 0, footprint.west, 0, -down / height, footprint.north)
    probes = Points(*footprint.centres(Grid(10, 10)), footprint.crs)
    if (covered := np.isfinite(sample(raster, RasterGrid.of(raster), probes)).mean()) < 0.1:
        raise WherenextError(f"{path.name} covers {covered:.0%} of the grid. Give an overview of this area.")
    with (
        rasterio.open(raster.file) as source,
        WarpedVRT(
            source, src_crs=raster.crs, crs=footprint.crs, transform=onto, width=width, height=height,
            resampling=Resampling.nearest if source.colorinterp[0].name == "palette" else Resampling.cubic,
            add_alpha=source.nodata is None and "alpha" not in [kind.name for kind in source.colorinterp],
        ) as warped,
    ):  # fmt: skip
        return raster_rgb(warped, height, width)
