"""How alike the levels at two sites are expected to be.

The covariance is a sum of five terms: a constant; two exponential terms over distance, near and far; a linear term
over the features; and a Matérn 3/2 term over features and place together. Each feature has a relevance, which the last
two terms share. All arrays carry several settings at once, along their first axis.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.spatial.distance import cdist

from wherenext.core.arrays import Floats
from wherenext.strategies.bayes.features import Features, Inputs

NEAR, FAR, LINEAR, CURVED, NOISE, NEAR_RANGE, FAR_RANGE, CURVED_RANGE, PLACE_WEIGHT, RELEVANCE = range(10)
"""Positions in a setting: five variances, three ranges, the weight of place among the features, and relevances."""
CONSTANT = 0.8
LEAST_NOISE = 0.02


def prior_of(features: Features) -> tuple[Floats, Floats]:
    """The mean and the standard deviation of the logarithm of each setting."""
    near_range = min(2 * features.gap_m / features.extent_m, 0.2)
    centre = np.log([0.2, 0.1, 0.25, 0.25, 0.08, near_range, 0.5, 1.0, 0.15, *np.ones(len(features.owner))])
    return centre, np.array([*[0.8] * 5, 1.0, 1.0, 0.5, 1.0, *[1.3] * len(features.owner)])


@dataclass(frozen=True)
class Kernels:
    logs: Floats
    """The logarithms of the settings, one row for each kernel."""

    def __len__(self) -> int:
        return len(self.logs)

    def typical(self) -> "Kernels":
        return Kernels(self.logs.mean(axis=0, keepdims=True))

    @cached_property
    def relevance(self) -> Floats:
        """Each feature's share, summing to 1."""
        weights = np.exp(self.logs[:, RELEVANCE:])
        return np.asarray(weights / weights.sum(axis=1, keepdims=True))

    @cached_property
    def noise(self) -> Floats:
        return np.asarray(np.exp(self.logs[:, [NOISE]]) + LEAST_NOISE)

    def variance(self, inputs: Inputs) -> Floats:
        """Of the level at each site before any result, noise included."""
        scale = np.exp(self.logs[:, :NOISE])
        steady = scale[:, [NEAR, FAR, CURVED]].sum(axis=1, keepdims=True) + CONSTANT + self.noise
        return np.asarray(steady + scale[:, [LINEAR]] * (self.relevance @ (inputs.x**2).T))

    def between(self, rows: Inputs, columns: Inputs, distance: Floats | None = None) -> "Terms":
        return Terms(self, rows, columns, distances(rows, columns) if distance is None else distance)


def distances(rows: Inputs, columns: Inputs) -> Floats:
    return np.asarray(cdist(rows.place, columns.place), rows.x.dtype)


class Terms:
    """The covariances between two sets of sites, term by term, without noise."""

    def __init__(self, kernels: Kernels, rows: Inputs, columns: Inputs, distance: Floats) -> None:
        self._x, self._distance, self._relevance = rows.x, distance, kernels.relevance
        self._setting = setting = np.exp(kernels.logs[:, :RELEVANCE]).astype(rows.x.dtype).T[:, :, None, None]
        weights = kernels.relevance.astype(rows.x.dtype)
        product = rows.x @ (weights[:, :, None] * columns.x.T)
        apart = setting[PLACE_WEIGHT] * distance**2 - 2 * product
        apart += (weights @ (rows.x**2).T)[:, :, None] + (weights @ (columns.x**2).T)[:, None, :]
        self._reach = np.sqrt(np.maximum(apart, 0, out=apart) * (1.5 / setting[CURVED_RANGE] ** 2))
        self._decay = setting[CURVED] * _fading(self._reach)
        self.near = setting[NEAR] * _fading(distance / setting[NEAR_RANGE])
        self.far = setting[FAR] * _fading(distance / setting[FAR_RANGE])
        self.linear = setting[LINEAR] * product
        self.curved = self._decay * (1 + self._reach)

    def total(self) -> Floats:
        return np.asarray(self.near + self.far + self.linear + self.curved + CONSTANT)

    def gradient(self, outer: Floats) -> Floats:
        """The gradient of `sum(outer * covariance)`, noise included, in the logarithm of each setting.

        The rows and the columns must be the same sites, and `outer` symmetric.
        """
        setting, x, distance = self._setting, self._x, self._distance
        flat = setting[:, :, 0, 0]

        def weighed(term: Floats) -> Floats:
            return np.asarray(np.einsum("kij,kij->k", outer, term))

        by_apart = outer * self._decay * (-0.75 / setting[CURVED_RANGE] ** 2)
        by_share = (((outer * setting[LINEAR] - 2 * by_apart) @ x) * x).sum(axis=1) + 2 * by_apart.sum(axis=1) @ x**2
        return np.column_stack(
            [
                *map(weighed, (self.near, self.far, self.linear, self.curved)),
                np.einsum("kii->k", outer) * flat[NOISE],
                weighed(self.near * distance) / flat[NEAR_RANGE],
                weighed(self.far * distance) / flat[FAR_RANGE],
                weighed(self._decay * self._reach**2),
                np.einsum("kij,ij->k", by_apart, distance**2) * flat[PLACE_WEIGHT],
                self._relevance * (by_share - (by_share * self._relevance).sum(axis=1, keepdims=True)),
            ]
        )


def _fading(reach: Floats) -> Floats:
    # Cut off, because arithmetic on numbers too small to be held normally is a hundred times slower.
    return np.asarray(np.exp(-np.minimum(reach, 30)))
