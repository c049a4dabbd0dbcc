"""A pool whose sites are the cells of a survey's grid."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from wherenext.core.arrays import Bools, Floats, Ints, Pixels
from wherenext.core.grid import Grid
from wherenext.core.sites import ELSEWHERE, Sites
from wherenext.core.survey import CELL_CONCEPTS, Survey, rows_and_columns
from wherenext.core.table_pool import TablePool
from wherenext.core.target import Target
from wherenext.core.target.rules import Joined, Presence, Rule


@dataclass(frozen=True)
class Footprint:
    """Where a grid lies on the ground. Its rows run east along the CRS's x, from the top."""

    crs: str
    west: float
    south: float
    east: float
    north: float

    def centres(self, grid: Grid) -> tuple[Floats, Floats]:
        """Every cell's x and y, row by row."""
        rows, columns = np.divmod(np.arange(grid.cells), grid.columns)
        x = self.west + (columns + 0.5) / grid.columns * (self.east - self.west)
        return x, self.north - (rows + 0.5) / grid.rows * (self.north - self.south)


@dataclass(frozen=True)
class GridPool(TablePool):
    """Follows the `Pool` protocol. With no footprint, longitudes and latitudes are NaN."""

    grid: Grid
    footprint: Footprint | None = None
    overview: Pixels | None = None

    @staticmethod
    def over(
        grid: Grid, footprint: Footprint | None = None, places: tuple[Floats, Floats] | None = None,
        inside: Bools | None = None, overview: Pixels | None = None,
    ) -> "GridPool":  # fmt: skip
        """`places` and `inside` give every cell's longitude and latitude, and whether it may be picked."""
        kept = np.arange(grid.cells) if inside is None else np.flatnonzero(inside)
        lon, lat = np.full((2, grid.cells), np.nan) if places is None else places
        values = np.column_stack(np.divmod(kept, grid.columns)).astype(float)
        sites = Sites(np.arange(len(kept)), lon[kept], lat[kept], values, np.ones(len(kept)))
        return GridPool(pd.Index(grid.ids(), dtype="str")[kept], sites, CELL_CONCEPTS, grid, footprint, overview)

    @property
    def has_geography(self) -> bool:
        return self.footprint is not None

    def rows_and_columns(self, index: Ints) -> tuple[Ints, Ints]:
        return rows_and_columns(self.take(index))

    def index_at(self, lon: Floats, lat: Floats) -> Ints:
        if (box := self.footprint) is None or not len(lon):
            return np.full(len(lon), ELSEWHERE)
        from pyproj import Transformer

        x, y = np.array(
            Transformer.from_crs("EPSG:4326", box.crs, always_xy=True).transform(lon.tolist(), lat.tolist())
        )
        rows = np.floor((box.north - y) / (box.north - box.south) * self.grid.rows)
        columns = np.floor((x - box.west) / (box.east - box.west) * self.grid.columns)
        return self.index_of([f"r{row:.0f}c{column:.0f}" for row, column in zip(rows, columns, strict=True)])

    def survey(self, target: Target) -> Survey:
        return Survey(self.grid, target.names, is_any_of(target.rule), self.overview)


def is_any_of(rule: Rule) -> bool:
    if isinstance(rule, Joined):
        return not rule.every and all(map(is_any_of, rule.parts))
    return isinstance(rule, Presence) and rule.least == 1
