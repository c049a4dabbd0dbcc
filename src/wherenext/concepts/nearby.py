"""Straight distances from points to marks, both as from `to_xyz`.

A tile of an area has a quarter of a million points and few marks that matter to it. Trying each of those is then many
times faster than asking the tree about each point.
"""

from collections.abc import Iterator

import numpy as np
from scipy.spatial import KDTree

from wherenext.concepts.points import Points
from wherenext.core.arrays import Floats

_FEW = 40
_MANY_POINTS = 4000


def nearest_m(marks: KDTree, points: Points) -> Floats:
    """The distance from each point to the nearest mark."""
    if _is_crowd(points):
        centre, span = points.ball
        if (few := _few_within(marks, centre, marks.query(centre)[0] + 2 * span)) is not None:
            least = np.full(len(points), np.inf)
            for squared in _squared_distances(few, points):
                np.minimum(least, squared, out=least)
            return np.asarray(np.sqrt(least))
    metres, placed = np.full(len(points), np.nan), np.isfinite(points.xyz[:, 0])
    metres[placed] = marks.query(points.xyz[placed])[0]
    return metres


def count_within(marks: KDTree, points: Points, radius_m: float, distances_m: Floats) -> Floats:
    """How many marks lie within the radius of each point, given that none lies nearer than `distances_m`."""
    counts = np.where(np.isnan(distances_m), np.nan, 0)
    if _is_crowd(points) and (few := _few_within(marks, points.ball[0], points.ball[1] + radius_m)) is not None:
        for squared in _squared_distances(few, points):
            counts += squared <= radius_m**2
        return counts
    near = distances_m <= radius_m * 1.01  # a straight line is shorter than the way over the ground
    counts[near] = marks.query_ball_point(points.xyz[near], radius_m, return_length=True)
    return counts


def _is_crowd(points: Points) -> bool:
    return len(points) >= _MANY_POINTS and bool(np.isfinite(points.ball[1]))


def _few_within(marks: KDTree, centre: Floats, reach_m: float) -> Floats | None:
    metres, found = marks.query(centre, _FEW + 1, distance_upper_bound=reach_m + 1)
    return None if np.isfinite(metres[-1]) else np.asarray(marks.data[found[np.isfinite(metres)]])


def _squared_distances(marks: Floats, points: Points) -> Iterator[Floats]:
    for mark in marks:
        offsets = points.axes - mark[:, None]
        yield np.einsum("ij,ij->j", offsets, offsets)
