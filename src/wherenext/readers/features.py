"""The shapes of a layer, mask or area: from a GIS file, or a table of positions."""

import logging
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
import shapely
from numpy.typing import NDArray

from wherenext.core.errors import WherenextError, counted, listed
from wherenext.core.layers import GeoFile
from wherenext.readers.places import positions, read_places
from wherenext.readers.rasters import is_raster, settle_crs
from wherenext.readers.tables import Table, read_table
from wherenext.readers.vectors import is_vector, local_file, read_vector

log = logging.getLogger("wherenext")


@dataclass(frozen=True)
class Features:
    """Valid, flat geometries in their own CRS, and a table with one row for each."""

    geometries: NDArray[Any]
    crs: str
    table: Table

    def column(self, name: str) -> str:
        """The column that the user means by `name`."""
        found = self.table.column(name)
        if found is None:
            columns = listed(self.table.frame.columns, 20) or "none"
            raise WherenextError(f"{self.table.name} has no column '{name}' with values in it. Its columns: {columns}.")
        return found

    def labels(self, name: str) -> pd.Series:
        """A column as text, with "" where there is none."""
        return self.table.text(self.column(name))


def read_features(source: GeoFile) -> Features:
    file = local_file(source.path)
    if is_raster(file):
        raise WherenextError(f"{file.name} is a raster, and shapes are needed here. Use a GIS file or a table.")
    if is_vector(file):
        frame = read_vector(file, source.sheet)
        geometries, stated, given = frame.geometry.to_numpy(), frame.crs, source.crs
        columns = pd.DataFrame(frame.drop(columns=frame.geometry.name)).assign(_row=1)  # so that no row is empty
        table = read_table(columns.reset_index(drop=True))
        table.name, table.frame = file.name, table.frame.drop(columns=table.frame.columns[-1])
        table.frame = table.frame.reindex(pd.RangeIndex(1, len(frame) + 1))
    else:
        table = read_places(file, source.crs, source.sheet)
        lon, lat = positions(table, source.crs, required=False) or positions(table, source.crs) or np.empty((2, 0))
        geometries, stated, given = np.where(np.isnan(lon + lat), None, shapely.points(lon, lat)), "EPSG:4326", None
    placed = ~(shapely.is_missing(geometries) | shapely.is_empty(geometries))
    xy, rows = shapely.get_coordinates(geometries, return_index=True)
    placed[rows[~np.isfinite(xy).all(axis=1)]] = False
    if not placed.any():
        raise WherenextError(f"{file.name} has no row with a position. Export it again with its geometry.")
    if not placed.all():
        log.warning(
            "%s: left out %s with no position (%s).", file.name, counted((~placed).sum(), "row"), table.rows(~placed)
        )
        geometries, table.frame = geometries[placed], table.frame[placed]
    geometries = shapely.force_2d(geometries)
    broken = ~shapely.is_valid(geometries)
    geometries[broken] = shapely.make_valid(geometries[broken])
    return Features(geometries, settle_crs(file.name, stated, given, tuple(shapely.total_bounds(geometries))), table)
