"""Grids of cells on the Earth, and the windows in which they are read."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from affine import Affine
from numpy.typing import NDArray
from rasterio.windows import Window

from wherenext.concepts.points import Points, in_degrees
from wherenext.core.arrays import Bools, Floats, Ints
from wherenext.core.errors import WherenextError
from wherenext.core.ground import distance_m, in_words
from wherenext.core.layers import Layer
from wherenext.readers.rasters import Raster

TILE = 512
WIDEST_REACH = 1000
"""The most cells that a neighbourhood may reach each way."""


@dataclass(frozen=True)
class Grid:
    crs: str
    transform: Affine
    shape: tuple[int, int]

    @staticmethod
    def of(raster: Raster) -> "Grid":
        return Grid(raster.crs, raster.transform, raster.shape)

    def centres(self, rows: Ints | Floats, cols: Ints | Floats) -> Points:
        a, b, c, d, e, f = self.transform[:6]
        return Points(a * (cols + 0.5) + b * (rows + 0.5) + c, d * (cols + 0.5) + e * (rows + 0.5) + f, self.crs)

    def cells(self, points: Points, margin: int = 0) -> tuple[Ints, Ints, Ints]:
        """Which of the points lie on the grid or within `margin` cells of it, and the row and column of each."""
        x, y = points.in_crs(self.crs)
        if in_degrees(self.crs):  # some grids run from 0 to 360
            middle = (self.transform @ (self.shape[1] / 2, self.shape[0] / 2))[0]
            x = x - 360 * np.round((x - middle) / 360)
        a, b, c, d, e, f = (~self.transform)[:6]
        # The nudge keeps a point on an edge in one cell, whatever rounding it met on its way here.
        cols, rows = a * x + b * y + (c + 1e-6), d * x + e * y + (f + 1e-6)
        height, width = self.shape[0] + margin, self.shape[1] + margin
        inside = np.flatnonzero((rows >= -margin) & (rows < height) & (cols >= -margin) & (cols < width))
        return inside, np.floor(rows[inside]).astype(np.int64), np.floor(cols[inside]).astype(np.int64)

    @property
    def tile_count(self) -> int:
        return -(-self.shape[0] // TILE) * -(-self.shape[1] // TILE)

    def tile(self, number: int) -> Window:
        top, left = (TILE * place for place in divmod(number, -(-self.shape[1] // TILE)))
        return Window(left, top, min(TILE, self.shape[1] - left), min(TILE, self.shape[0] - top))

    def by_tile(self, rows: Ints, cols: Ints) -> Iterator[tuple[int, Ints]]:
        """Each tile that holds some of the cells, and which those are."""
        tiles = rows // TILE * -(-self.shape[1] // TILE) + cols // TILE
        order = np.argsort(tiles, kind="stable")
        for members in np.split(order, np.flatnonzero(np.diff(tiles[order])) + 1) if len(order) else ():
            yield int(tiles[members[0]]), members

    def windows(self, points: Points, reach_m: float = 0.0, margin: int = 0) -> Iterator["View"]:
        """Windows that hold all the points on the grid, with room for `reach_m` and `margin` cells around each."""
        inside, all_rows, all_cols = self.cells(points)
        if not len(inside):
            return
        near = max(np.ptp(all_rows), np.ptp(all_cols)) < 1.5 * TILE
        for members in [slice(None)] if near else (members for _, members in self.by_tile(all_rows, all_cols)):
            rows, cols = all_rows[members], all_cols[members]
            height_m, width_m = self.sizes_m(rows, cols) if reach_m or margin else (np.ones(1), np.ones(1))
            down, across = (max(int(_reach(reach_m, size.min())), margin) for size in (height_m, width_m))
            top, left = max(rows.min() - down, 0), max(cols.min() - across, 0)
            bottom, right = min(rows.max() + down + 1, self.shape[0]), min(cols.max() + across + 1, self.shape[1])
            window = Window(int(left), int(top), int(right - left), int(bottom - top))
            yield View(window, inside[members], rows - top, cols - left, height_m, width_m)

    def sizes_m(self, rows: Ints, cols: Ints) -> tuple[Floats, Floats]:
        """The height and width on the ground of each cell."""
        _, down, across = self._sizes.shape
        knot = rows * down // self.shape[0] * across + cols * across // self.shape[1]
        return self._sizes[0].take(knot), self._sizes[1].take(knot)

    @cached_property
    def cell_m(self) -> float:
        """The width on the ground of a square as large as a typical cell."""
        return float(np.sqrt(np.median(self._sizes[0] * self._sizes[1])))

    @cached_property
    def _sizes(self) -> Floats:
        """Measured at knots. In degrees and in Mercator, size changes with the row; otherwise it hardly changes."""
        counts = min(self.shape[0], 512), min(self.shape[1], 9)
        axes = [(np.arange(count) + 0.5) * cells / count - 0.5 for count, cells in zip(counts, self.shape, strict=True)]
        rows, cols = (axis.ravel() for axis in np.meshgrid(*axes, indexing="ij"))
        ends = [[self.centres(rows + s * down, cols + s * (1 - down)).xyz for s in (-0.5, 0.5)] for down in (1, 0)]
        sizes = np.array([distance_m(*pair) for pair in ends])
        known = (sizes > 0).all(axis=0)
        if not known.any():
            raise WherenextError("A raster's cells lie off the Earth in the CRS that it states. Give the right crs=.")
        sizes[:, ~known] = np.median(sizes[:, known], axis=1, keepdims=True)
        return sizes.reshape(2, *counts)

    def radii(self, layer: Layer, usual_m: float) -> tuple[float, ...]:
        """The layer's neighbourhoods: by default `usual_m`, or the nearest round size that suits these cells."""
        if layer.radius is None:
            return (round_length(float(np.clip(usual_m, 2 * self.cell_m, 100 * self.cell_m))),)
        if max(layer.radius, default=0) > WIDEST_REACH * self.cell_m:
            raise WherenextError(
                f"The radius of {layer.file_name} may be at most {WIDEST_REACH:,} of its cells, which is "
                f"{in_words(WIDEST_REACH * self.cell_m)}. Give a smaller one, or resample the raster."
            )
        return tuple(dict.fromkeys(filter(None, layer.radius)))


@dataclass(frozen=True)
class View:
    """A window of a grid, and the points in it."""

    window: Window
    members: Ints
    """The points' numbers."""
    rows: Ints
    cols: Ints
    """Counted from the window's corner."""
    height_m: Floats
    width_m: Floats

    def squares(self, radius_m: float) -> "Squares":
        """The cells up to `radius_m` each way from each point."""
        down, across = _reach(radius_m, self.height_m), _reach(radius_m, self.width_m)
        stride = self.window.width + 1
        top, bottom = np.maximum(self.rows - down, 0), np.minimum(self.rows + down + 1, self.window.height)
        left, right = np.maximum(self.cols - across, 0), np.minimum(self.cols + across + 1, self.window.width)
        return Squares((bottom * stride + right, bottom * stride + left, top * stride + right, top * stride + left))


@dataclass(frozen=True)
class Squares:
    """Sums over squares, from a summed-area table: the cost does not grow with the square."""

    corners: tuple[Ints, Ints, Ints, Ints]

    def total(self, picture: Floats | Bools) -> Floats:
        table: NDArray[Any] = np.zeros(np.add(picture.shape, 1), np.int32 if picture.dtype == bool else np.float64)
        np.cumsum(picture, axis=1, out=table[1:, 1:])
        np.cumsum(table, axis=0, out=table)
        a, b, c, d = (table.take(corner) for corner in self.corners)
        return np.asarray((a - b) - (c - d))


def _reach(radius_m: float, size_m: Floats) -> Ints:
    return np.asarray(np.minimum(radius_m / size_m + 0.5, 2 * WIDEST_REACH)).astype(np.int64)


def sample(raster: Raster, grid: Grid, points: Points) -> Floats:
    """The first band's value in the cell of each point."""
    values = np.full(len(points), np.nan)
    for view in grid.windows(points):
        values[view.members] = raster.read(view.window)[0][view.rows, view.cols]
    return values


def round_length(metres: float) -> float:
    """The nearest length that a person would choose.

    >>> round_length(31.5), round_length(240), round_length(1850)
    (30.0, 250.0, 2000.0)
    """
    steps = np.array([1, 1.5, 2, 2.5, 3, 5, 10]) * 10.0 ** np.floor(np.log10(metres))
    return round(float(steps[np.argmin(np.abs(np.log(steps / metres)))]), 9)


def length_name(metres: float) -> str:
    """A length as the end of a concept's name.

    >>> length_name(250), length_name(5000), length_name(1609.344)
    ('250m', '5km', '1609m')
    """
    return (
        f"{metres / 1000:.0f}km" if metres % 1000 == 0 else f"{metres:.{0 if metres >= 10 else 2}f}m".replace(".", "_")
    )
