"""Points at which layers are read: any set of places, or the pixels of a patch."""

from collections.abc import Callable
from functools import cached_property, lru_cache

import numpy as np
from pyproj import CRS, Geod, Transformer
from scipy import ndimage

from wherenext.core.arrays import Floats
from wherenext.core.ground import to_xyz

WGS84 = CRS("EPSG:4326").to_wkt()
_STEP = 8  # pixels between the knots of a patch


@lru_cache(maxsize=64)
def transformer(source: str, target: str) -> Transformer:
    return Transformer.from_crs(source, target, always_xy=True)


@lru_cache(maxsize=64)
def in_degrees(crs: str) -> bool:
    return bool(CRS(crs).is_geographic)


def project(x: Floats, y: Floats, source: str, target: str) -> tuple[Floats, Floats]:
    """Coordinates in another CRS, with NaN for a place that it cannot hold."""
    if source == target:
        return x, y
    moved = np.array(transformer(source, target).transform(*((x.tolist(), y.tolist()) if x.size == 1 else (x, y))))
    moved[:, ~np.isfinite(moved).all(axis=0)] = np.nan
    return moved[0], moved[1]


def to_lon_lat(xyz: Floats) -> tuple[Floats, Floats]:
    """The inverse of `to_xyz`."""
    lon, lat, _ = transformer("EPSG:4978", "EPSG:4979").transform(*xyz.T.tolist())
    return np.array(lon), np.array(lat)


class Points:
    """Places, which are projected into each CRS only once however many layers ask."""

    def __init__(self, x: Floats, y: Floats, crs: str = WGS84) -> None:
        self._crs = crs
        self._count = len(x)
        self._known = {crs: (np.asarray(x, float), np.asarray(y, float))}

    @staticmethod
    def of(xy: Floats, crs: str = WGS84) -> "Points":
        """From one row of x and y for each point."""
        return Points(xy[:, 0], xy[:, 1], crs)

    def __len__(self) -> int:
        return self._count

    def in_crs(self, crs: str) -> tuple[Floats, Floats]:
        if crs not in self._known:
            self._known[crs] = self._project(crs)
        return self._known[crs]

    def _project(self, crs: str) -> tuple[Floats, Floats]:
        # Always by way of WGS 84, so that a cell and a result at its longitude and latitude read the same values.
        source = self._crs if crs == WGS84 else WGS84
        x, y = project(*self.in_crs(source), source, crs)
        return x, y

    @cached_property
    def xyz(self) -> Floats:
        return to_xyz(*self.in_crs(WGS84))

    @cached_property
    def axes(self) -> Floats:
        """`xyz` with one row for each axis."""
        return np.ascontiguousarray(self.xyz.T)

    @cached_property
    def ball(self) -> tuple[Floats, float]:
        """The centre and radius of a ball that holds all the points."""
        least, most = self.axes.min(axis=1), self.axes.max(axis=1)
        return (least + most) / 2, float(np.linalg.norm(most - least) / 2)

    def distances(self, measure: Callable[["Points"], Floats]) -> Floats:
        """`measure` at every point. It must change no faster than a distance does."""
        return measure(self)


class Patch(Points):
    """The pixels of a north-up square, row by row. Slow sums are done at knots, and interpolated."""

    def __init__(self, lon: float, lat: float, size: int, resolution_m: float) -> None:
        knots = np.arange(-1, (size - 1) // _STEP + 3) * _STEP
        east, south = np.meshgrid(*[(knots - (size - 1) / 2) * resolution_m] * 2)
        centre = np.full(east.size, lon), np.full(east.size, lat)
        bearing, reach = np.degrees(np.arctan2(east, -south)).ravel(), np.hypot(east, south).ravel()
        self._knots = Points(*Geod(ellps="WGS84").fwd(*centre, bearing, reach)[:2])
        self._weights = np.maximum(1 - np.abs(np.arange(size)[:, None] - knots) / _STEP, 0)
        self._count, self._known = size * size, {}

    def _spread(self, at_knots: Floats) -> Floats:
        return np.asarray(self._weights @ at_knots.reshape(self._weights.shape[1], -1) @ self._weights.T).ravel()

    def _project(self, crs: str) -> tuple[Floats, Floats]:
        x, y = self._knots.in_crs(crs)
        if in_degrees(crs) and np.ptp(x) > 180:  # across the antimeridian
            return (self._spread(x % 360) + 180) % 360 - 180, self._spread(y)
        return self._spread(x), self._spread(y)

    def distances(self, measure: Callable[[Points], Floats]) -> Floats:
        """Interpolated where that is good to 1%, and measured where the distance bends: near and between sources."""
        at_knots = measure(self._knots).reshape(self._weights.shape[1], -1)
        bend = sum(np.abs(ndimage.correlate1d(at_knots, [1.0, -2.0, 1.0], axis)) for axis in (0, 1))
        rough = bend >= 0.015 * at_knots
        rough[[0, -1]] = rough[:, [0, -1]] = False  # these knots lie outside the patch
        values = self._spread(at_knots)
        if rough.any():
            redo = self._spread(rough.astype(float)) > 0
            lon, lat = self.in_crs(WGS84)
            values[redo] = measure(Points(lon[redo], lat[redo]))
        return values
