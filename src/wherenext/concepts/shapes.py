"""Points, lines and polygons, indexed for asking what lies at a place and how far away the nearest is."""

import threading
from functools import cached_property
from typing import Any

import numpy as np
import shapely
from numpy.typing import NDArray
from pyproj import CRS
from rasterio import features, windows
from scipy.spatial import KDTree

from wherenext.concepts.grid import Grid
from wherenext.concepts.nearby import nearest_m
from wherenext.concepts.points import Points, in_degrees
from wherenext.core.arrays import Floats, Ints
from wherenext.core.errors import WherenextError
from wherenext.core.ground import over_ground_m

_MOST_ADDED_VERTICES = 2_000_000
_ONE_AT_A_TIME = threading.Lock()  # GEOS builds a prepared polygon's index on first use, which is not safe in threads


def unit_m(crs: str) -> float:
    """Roughly the metres in one unit of a CRS."""
    return 111_320.0 if in_degrees(crs) else float(CRS(crs).axis_info[0].unit_conversion_factor)


class Shapes:
    """Geometries in their own CRS, in which their edges are straight."""

    def __init__(self, geometries: NDArray[Any], crs: str) -> None:
        self.geometries, self.crs = geometries, crs
        self.parts, self.owners = shapely.get_parts(geometries, return_index=True)
        while (shapely.get_type_id(self.parts) >= shapely.GeometryType.MULTIPOINT).any():  # collections can nest
            self.parts, within = shapely.get_parts(self.parts, return_index=True)
            self.owners = self.owners[within]
        self.dimensions = shapely.get_dimensions(self.parts)

    def moved_to(self, crs: str) -> "Shapes":
        """The same shapes in another CRS, with enough vertices added that their edges stay where they were."""
        if crs == self.crs:
            return self
        dense = shapely.segmentize(self.geometries, self._step(500))
        moved = shapely.transform(dense, lambda xy: np.column_stack(Points.of(xy, self.crs).in_crs(crs)))
        return Shapes(moved, crs)

    def polygon_at(self, points: Points) -> Ints:
        """The number of the feature whose polygon holds each point (the last, if several do), or -1."""
        found = np.full(len(points), -1)
        if (self.dimensions == 2).any():
            x, y = points.in_crs(self.crs)
            placed = np.flatnonzero(np.isfinite(x))
            point, part = self._boxes.query(shapely.points(x[placed], y[placed]))
            point, part = placed[point[self.dimensions[part] == 2]], part[self.dimensions[part] == 2]
            with _ONE_AT_A_TIME:
                shapely.prepare(self.parts[np.unique(part)])
                hit = shapely.intersects_xy(self.parts[part], x[point], y[point])
            np.maximum.at(found, point[hit], self.owners[part[hit]])
        return found

    def burn(self, grid: Grid, window: windows.Window, touching: bool = False) -> Ints:
        """For each cell of a window of a grid in this CRS: the number of the last feature there, or -1."""
        corners = [(window.col_off + across, window.row_off + down) for across in (-1, window.width + 1)
                   for down in (-1, window.height + 1)]  # fmt: skip
        box = shapely.multipoints([grid.transform @ corner for corner in corners]).envelope
        near = np.sort(self._boxes.query(box))
        clipped = shapely.clip_by_rect(self.parts[near], *box.bounds)
        pairs = [pair for pair in zip(clipped, self.owners[near].tolist(), strict=True) if not pair[0].is_empty]
        burnt = np.full((window.height, window.width), -1, np.int32)
        if pairs:
            features.rasterize(
                pairs, out=burnt, transform=windows.transform(window, grid.transform), all_touched=touching
            )
        return burnt

    def distance_m(self, points: Points) -> Floats:
        """The distance over the ground to the nearest shape: 0 inside a polygon."""
        if not self.dimensions.any():
            return over_ground_m(nearest_m(self._outline[0], points))
        distances = over_ground_m(np.linalg.norm(self.nearest(points.xyz) - points.xyz, axis=1))
        distances[self.polygon_at(points) >= 0] = 0
        return distances

    def nearest(self, xyz: Floats) -> Floats:
        """The nearest place on any point, line or polygon's edge, as from `to_xyz`. Its distance is good to 0.1%."""
        tree, joined, longest = self._outline
        found = np.full(xyz.shape, np.nan)
        todo, count = np.flatnonzero(np.isfinite(xyz[:, 0])), 2
        while len(todo):
            count, unsure = min(count, tree.n), []
            for rows in np.array_split(todo, len(todo) * count // 200_000 + 1):
                reach, vertices = tree.query(xyz[rows], list(range(1, count + 1)))
                found[rows], best = _nearest_on_edges(xyz[rows], tree.data, vertices, joined)
                # An edge not yet tried has both ends farther off than the last vertex tried, which bounds its distance.
                unsure.append(rows[reach[:, -1] ** 2 - longest**2 / 4 < 0.998 * best - 1e-4])
            todo, count = np.concatenate(unsure) if count < tree.n else todo[:0], count * 4
        return found

    @cached_property
    def _boxes(self) -> shapely.STRtree:
        return shapely.STRtree(self.parts)

    @cached_property
    def _outline(self) -> tuple[KDTree, Ints, float]:
        """A tree of vertices; 1 for each that an edge joins to the next, or else 0; and the longest edge."""
        paths = np.concatenate([self.parts[self.dimensions < 2], shapely.get_rings(self.parts[self.dimensions == 2])])
        xy, path = shapely.get_coordinates(shapely.segmentize(paths, self._step(100)), return_index=True)
        xyz = Points.of(xy, self.crs).xyz
        if np.isnan(xyz).any():
            raise WherenextError(
                f"Some shapes lie off the Earth in their CRS, {CRS(self.crs).name}. Give the right crs=."
            )
        joined = np.append(path[1:] == path[:-1], False)
        longest = np.linalg.norm(np.diff(xyz, axis=0), axis=1)[joined[:-1]].max(initial=0)
        return KDTree(xyz), joined.astype(np.int64), float(longest)

    def _step(self, metres: float) -> float:
        return max(metres / unit_m(self.crs), float(shapely.length(self.parts).sum()) / _MOST_ADDED_VERTICES)


def _nearest_on_edges(xyz: Floats, vertices: Floats, near: Ints, joined: Ints) -> tuple[Floats, Floats]:
    """For each point, the nearest place on the edges that meet at its `near` vertices, and the squared distance."""
    starts = np.concatenate([near, near - joined[near - 1]], axis=1)
    offset = vertices[starts] - xyz[:, None]
    along = vertices[starts + joined[starts]] - vertices[starts]
    share = -np.einsum("ijk,ijk->ij", offset, along) / np.maximum(np.einsum("ijk,ijk->ij", along, along), 1e-12)
    offset += np.clip(share, 0, 1)[..., None] * along
    squared = np.einsum("ijk,ijk->ij", offset, offset)
    best = np.arange(len(xyz)), squared.argmin(axis=1)
    return xyz + offset[best], squared[best]
