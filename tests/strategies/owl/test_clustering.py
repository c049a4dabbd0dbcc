from itertools import combinations

import numpy as np
import pytest

from wherenext.strategies.owl.clustering import cluster, greedy_intersection


@pytest.mark.parametrize("seed", range(30))
def test_each_cover_is_as_large_as_brute_force_finds(seed):
    rng = np.random.default_rng(seed)
    points = rng.integers(0, 7, size=(rng.integers(1, 11), rng.integers(1, 5))).astype(float)
    left = set(range(len(points)))
    for cover in greedy_intersection(points, 1.5, count=len(points)):
        subsets = (rows for size in range(1, len(left) + 1) for rows in combinations(left, size))
        assert len(cover) == max(len(rows) for rows in subsets if np.ptp(points[list(rows)], axis=0).max() <= 3)
        assert set(cover) <= left and np.ptp(points[cover], axis=0).max() <= 3
        left -= set(cover)
    assert not left


@pytest.mark.parametrize("method", ["intersection", "dbscan"])
def test_groups_far_apart_in_many_dimensions_are_told_apart(method):
    rng = np.random.default_rng(0)
    truth = np.arange(30) % 3
    numbers = cluster(rng.normal(size=(3, 45))[truth] + 0.01 * rng.normal(size=(30, 45)), method, 7, 0.3)
    assert np.array_equal(numbers[:, None] == numbers, truth[:, None] == truth)


def test_a_point_that_no_cover_reaches_joins_the_nearest():
    numbers = cluster(np.array([[0.0], [0], [0], [10], [10], [14]]), "intersection", 2, 0.05)
    assert numbers.tolist() == [0, 0, 0, 1, 1, 1]


@pytest.mark.parametrize("count", [1, 2, 7])
def test_a_few_equal_points_are_one_cluster(count):
    assert cluster(np.ones((count, 45)), "intersection", 7, 0.3).tolist() == [0] * count
