"""Clusters in relevance space: greedy intersection (appendix J, Algorithm 1), and DBSCAN for Table 11."""

import numpy as np

from wherenext.core.arrays import Floats, Ints
from wherenext.core.errors import WherenextError

_DIMENSIONS = 7
_MOST_VISITS = 5000


def cluster(means: Floats, method: str, count: int, epsilon: float) -> Ints:
    """A cluster number for each row of `means`. `epsilon` is a share of their root-mean-square radius."""
    if not np.isfinite(means).all():
        raise WherenextError("Learning has diverged. Give lower options learning_rate and inner_rate with update.")
    points = principal_components(means)
    radius = epsilon * float(np.sqrt((points**2).sum(1).mean()))
    if radius < 1e-9:
        return np.zeros(len(points), int)
    if method == "dbscan":
        from sklearn.cluster import DBSCAN

        return np.asarray(DBSCAN(radius, min_samples=2).fit_predict(points))
    covers = greedy_intersection(points, radius, count)
    # The covers need not reach every point. One that is left out joins the nearest, or it could never be drawn.
    centres = np.array([points[rows].mean(0) for rows in covers])
    numbers = np.linalg.norm(points[:, None] - centres, axis=2).argmin(1)
    for number, rows in enumerate(covers):
        numbers[rows] = number
    return np.asarray(numbers)


def principal_components(points: Floats) -> Floats:
    """The first seven, or as many as there are."""
    left, lengths, _ = np.linalg.svd(points - points.mean(0, dtype=float), full_matrices=False)
    return np.asarray((left * lengths)[:, :_DIMENSIONS])


def greedy_intersection(points: Floats, epsilon: float, count: int) -> list[list[int]]:
    """Up to `count` times, the rows in the hypercube of half-width `epsilon` that covers the most uncovered points."""
    axes = [_windows(coordinates, 2 * epsilon) for coordinates in points.T]
    left = (1 << len(points)) - 1
    covers: list[list[int]] = []
    while left and len(covers) < count:
        covered = _largest_intersection(axes, left)
        covers.append([row for row in range(len(points)) if covered >> row & 1])
        left &= ~covered
    return covers


def _windows(coordinates: Floats, width: float) -> list[int]:
    """The largest sets of points within `width` of each other on one axis, as bit masks."""
    order = np.argsort(coordinates, kind="stable")
    ends = np.searchsorted(coordinates[order], coordinates[order] + width, "right").tolist()
    before = [0]
    for row in order.tolist():
        before.append(before[-1] | 1 << row)
    return [before[end] ^ before[start] for start, end in enumerate(ends) if not start or end > ends[start - 1]]


def _largest_intersection(axes: list[list[int]], among: int) -> int:
    """Line 22 by branch and bound. It is exact unless it runs out of visits, when it gives the best so far."""
    best, stack, seen = 0, [(0, among)], set[tuple[int, int]]()
    while stack and len(seen) < _MOST_VISITS:
        axis, members = visit = stack.pop()
        most = best.bit_count()
        if members.bit_count() <= most or visit in seen:
            continue
        seen.add(visit)
        if axis == len(axes):
            best = members
            continue
        narrowed = {mask for window in axes[axis] if (mask := members & window).bit_count() > most}
        kept: list[int] = []
        for mask in sorted(narrowed, key=int.bit_count, reverse=True):
            if all(mask & ~larger for larger in kept):
                kept.append(mask)
        stack += [(axis + 1, mask) for mask in reversed(kept)]
    return best
