"""Tiny GIS files, shaped like real ones."""

import geopandas as gpd
import numpy as np
import rasterio
from affine import Affine
from pyproj import Transformer

from wherenext.concepts.stack import LayerStack

UTM = "EPSG:32617"
WEST, NORTH = 500_000.0, 4_700_000.0
_TO_DEGREES = Transformer.from_crs(UTM, 4326, always_xy=True)


def write_raster(path, cells, crs=UTM, transform=None, nodata=None, **attributes):
    """By default, 30 m cells from (WEST, NORTH)."""
    bands = np.asarray(cells).reshape(-1, *np.shape(cells)[-2:])
    count, height, width = bands.shape
    transform = transform or Affine(30, 0, WEST, 0, -30, NORTH)
    with rasterio.open(path, "w", "GTiff", width, height, count, crs, transform, bands.dtype, nodata) as file:
        file.write(bands)
        for name, value in attributes.items():
            setattr(file, name, value)
    return path


def write_shapes(path, shapes, crs=UTM, **columns):
    gpd.GeoDataFrame(columns, geometry=list(shapes), crs=crs).to_file(path)
    return path


def lon_lat(east, south):
    """The place so many metres east and south of (WEST, NORTH)."""
    east, south = np.broadcast_arrays(np.atleast_1d(east), np.atleast_1d(south))
    return tuple(map(np.array, _TO_DEGREES.transform((WEST + east).tolist(), (NORTH - south).tolist())))


def centres(rows, cols):
    """The longitudes and latitudes of cells of the default raster."""
    return lon_lat((np.asarray(cols) + 0.5) * 30, (np.asarray(rows) + 0.5) * 30)


def concepts_at(layers, lon, lat):
    """Each concept's values, by name."""
    stack = LayerStack([layers] if isinstance(layers, str) else layers)
    values = stack.values(np.atleast_1d(lon), np.atleast_1d(lat))
    return {concept.name: column for concept, column in zip(stack.concepts, values.T, strict=True)}
