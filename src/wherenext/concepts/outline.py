"""An area before its masks: the grid laid over it, and which cells belong."""

import numpy as np
import shapely
from affine import Affine
from pyproj import CRS
from rasterio.windows import Window

from wherenext.concepts.grid import Grid, round_length, sample
from wherenext.concepts.points import Points, in_degrees, to_lon_lat
from wherenext.concepts.shapes import Shapes, unit_m
from wherenext.core.arrays import Bools, Floats, Ints
from wherenext.core.errors import WherenextError
from wherenext.core.layers import Area
from wherenext.readers.features import read_features
from wherenext.readers.rasters import Raster

_USUAL_CELL_M = 30.0
_FEWEST_CELLS, _MOST_CELLS = 1000, 5_000_000  # that the default cell gives


class RasterOutline:
    """The cells of a raster that hold data."""

    def __init__(self, area: Area) -> None:
        self._raster, self.lines = Raster(area.path, area.crs), None
        self.grid = self._own = Grid.of(self._raster)
        if area.cell is not None and abs(area.cell / self._own.cell_m - 1) > 0.01:
            times = area.cell / self._own.cell_m
            times = round(times) if abs(round(times) / times - 1) < 0.01 else times
            height, width = (max(1, round(cells / times)) for cells in self._own.shape)
            self.grid = Grid(self._own.crs, self._own.transform @ Affine.scale(times), (height, width))

    def holds(self, window: Window) -> Bools:
        if self.grid is self._own:
            return np.asarray(np.isfinite(self._raster.read(window)[0]))
        rows, cols = np.mgrid[window.toslices()]
        values = sample(self._raster, self._own, self.grid.centres(rows.ravel(), cols.ravel()))
        return np.isfinite(values).reshape(rows.shape)


class ShapeOutline:
    """The cells whose centres lie in polygons, or the cells along lines, such as a river network."""

    def __init__(self, area: Area) -> None:
        features = read_features(area)
        shapes = Shapes(features.geometries, features.crs)
        dimension = shapes.dimensions.max()
        if not dimension:
            raise WherenextError(f"{area.file_name} holds points. Give it as the sites, or give polygons as the area.")
        shapes = Shapes(shapes.parts[shapes.dimensions == dimension], shapes.crs)
        self._shapes = shapes = shapes.moved_to(_crs_in_metres(shapes))
        self._along_lines = bool(dimension == 1)
        self.lines = shapes if self._along_lines else None
        if self._along_lines:
            smallest, largest = shapely.length(shapes.parts).sum() / np.array([_MOST_CELLS, _FEWEST_CELLS / 10])
        else:
            smallest, largest = np.sqrt(shapely.area(shapes.parts).sum() / np.array([_MOST_CELLS, _FEWEST_CELLS]))
        self._cell = cell = area.cell or round_length(float(np.clip(_USUAL_CELL_M, smallest, largest)))
        # Half a cell of margin puts a line that runs along the bounds through cells' centres, not between two cells.
        margin = cell / 2 * self._along_lines
        west, south, east, north = shapely.total_bounds(shapes.parts) + np.array([-1, -1, 1, 1]) * margin
        height, width = (max(1, int(np.ceil(span / cell - 1e-6))) for span in (north - south, east - west))
        self.grid = Grid(shapes.crs, Affine(cell, 0, west, 0, -cell, north), (height, width))

    def holds(self, window: Window) -> Bools:
        inside = self._shapes.burn(self.grid, window, touching=self._along_lines) >= 0
        if self._along_lines and inside.any():
            rows, cols = np.nonzero(inside)
            centres = self.grid.centres(rows + window.row_off, cols + window.col_off)
            inside[rows, cols] = self._shapes.distance_m(centres) < 0.49 * self._cell
        return inside


Outline = RasterOutline | ShapeOutline


def places_of(grid: Grid, lines: Shapes | None, rows: Ints, cols: Ints) -> Points:
    """Cells' centres, or the nearest places on `lines`, so that a river sample is not put on dry land."""
    centres = grid.centres(rows, cols)
    return centres if lines is None or not len(centres) else Points(*to_lon_lat(lines.nearest(centres.xyz)))


def _crs_in_metres(shapes: Shapes) -> str:
    """The shapes' own CRS if its unit is a true metre there."""
    corners = shapely.get_coordinates(shapely.envelope(shapes.parts))
    xyz = Points.of(corners, shapes.crs).xyz
    if np.isnan(xyz).any():
        raise WherenextError(f"The area lies off the Earth in its CRS, {CRS(shapes.crs).name}. Give the right crs=.")
    if not in_degrees(shapes.crs) and unit_m(shapes.crs) == 1:
        x, y = corners.mean(axis=0)
        if abs(Grid(shapes.crs, Affine(1, 0, x, 0, -1, y), (1, 1)).cell_m - 1) < 0.01:
            return shapes.crs
    return crs_around(xyz)


def crs_around(xyz: Floats) -> str:
    """A CRS in metres for some places: their UTM zone, or if they are spread wide, an equal-area one."""
    (lon,), (lat,) = to_lon_lat((xyz.min(axis=0) + xyz.max(axis=0))[None] / 2)
    if np.linalg.norm(np.ptp(xyz, axis=0)) < 700_000 and abs(lat) < 80:
        return str(CRS.from_epsg((32601 if lat >= 0 else 32701) + int((lon + 180) // 6) % 60).to_wkt())
    return str(CRS.from_dict({"proj": "laea", "lon_0": round(lon), "lat_0": round(lat), "datum": "WGS84"}).to_wkt())
