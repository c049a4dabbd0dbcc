"""Sites as the model sees them: every concept on one scale, and places in units of the pool's own size."""

from dataclasses import dataclass

import numpy as np
from scipy.spatial import KDTree
from scipy.special import ndtri

from wherenext.core.arrays import Bools, Floats, Ints
from wherenext.core.sites import Sites
from wherenext.strategies.protocol import Task

CROWDING = -1
"""Stands for the one feature that is no concept: how closely other sites crowd around a site."""

BASE_LEVEL = -1.3
"""The level expected before any result, in standard deviations from the threshold: one site in ten is a find."""
EXPECTATION_STRENGTH = 0.4
CROWDING_STRENGTH = 0.15
"""People list more sites where there is more to find, so crowded ones start a little ahead."""
CAUTION = 0.25
_KNOTS = 256
_NEIGHBOURS = 10
_MOST_CLASSES = 12


@dataclass(frozen=True)
class Inputs:
    x: Floats
    """Sites by features, centred, with a spread near 1."""
    place: Floats
    prior: Floats
    """The level expected before any result."""

    def __len__(self) -> int:
        return len(self.x)

    def __getitem__(self, rows: Ints | slice) -> "Inputs":
        return Inputs(self.x[rows], self.place[rows], self.prior[rows])

    def wary_of_outliers(self, caution: float) -> "Inputs":
        """These inputs with a prior that falls away from the typical site. Place counts as two features."""
        if not caution:
            return self
        outlying = ((self.x**2).sum(axis=1) + 2 * (self.place**2).sum(axis=1)) / (self.x.shape[1] + 2) - 1
        return Inputs(self.x, self.place, self.prior - caution * outlying)


def caution(low: Floats, high: Floats, find: Bools) -> float:
    """How far to distrust outlying sites, while results are only bounds and finds are few.

    After misses alone, a Gaussian process is least sure of the sites that are least like any other, and so ranks them
    first. Where finds lie at middling values, as a species' do, that does worse than chance.
    """
    return 0.0 if not len(low) or (low == high).any() else CAUTION / (1 + int(find.sum()) / 2)


class _Scale:
    """Normal scores: a value's rank among the sites, stretched so that both tails keep their detail."""

    def __init__(self, values: Floats) -> None:
        ordered = np.sort(values[np.isfinite(values)])
        ordered = ordered if len(ordered) else np.zeros(1)
        self._knots = np.unique(ordered[np.linspace(0, len(ordered) - 1, _KNOTS).round().astype(int)])
        self._shares = sum(np.searchsorted(ordered, self._knots, side) for side in ("left", "right")) / len(ordered) / 2
        scores = ndtri(np.clip(self._shares, 0.002, 0.998))
        usual = np.interp(ordered, self._knots, scores)
        self._scores = (scores - usual.mean()) / max(usual.std(), 0.6)

    def score(self, values: Floats) -> Floats:
        return np.where(np.isnan(values), 0, np.interp(values, self._knots, self._scores))

    def share_below(self, value: float) -> float:
        return float(np.interp(value, self._knots, self._shares))


class Features:
    def __init__(self, task: Task) -> None:
        sample = task.sample
        self._centre = sample.xyz.mean(axis=0)
        offsets = sample.xyz - self._centre
        self.extent_m = max(float(np.sqrt((offsets**2).sum(axis=1).mean())), 1.0)
        self.axes = np.linalg.eigh(offsets.T @ offsets)[1][:, 1:]
        self._tree = KDTree(sample.xyz)
        gaps = self._gaps(sample)
        self.gap_m = max(float(np.median(gaps[:, gaps.shape[1] // 2])), self.extent_m / 3000)
        """The usual distance from a site to its fifth neighbour."""
        self.gap_m = max(self.gap_m * (len(sample) / task.site_count) ** 0.5, task.spacing_m)

        self.scales: dict[int, _Scale] = {}
        self._flags: list[tuple[int, float, float]] = []  # a concept, one of its classes or NaN, and its share of sites
        for at, (concept, values) in enumerate(zip(task.concepts, sample.values.T, strict=True)):
            missing = np.isnan(values)
            if concept.classes:
                shares = np.bincount(values[~missing].astype(int)) / len(values)
                commonest = np.argsort(-shares, kind="stable")[:_MOST_CLASSES]
                self._flags += [(at, float(code), shares[code]) for code in commonest if shares[code] >= 0.015]
            else:
                self.scales[at] = _Scale(values)
            if 0.05 < missing.mean() < 0.95:
                self._flags.append((at, np.nan, missing.mean()))
        self._crowding_scale = _Scale(self._crowding(gaps)) if len(sample) == task.site_count else None
        self.owner = np.array([*self.scales, *(at for at, _, _ in self._flags), CROWDING])
        """The concept that each feature comes from."""

        self.leaning = np.zeros(len(self.owner))
        """How far each feature moves the prior level."""
        self.leaning[-1] = CROWDING_STRENGTH
        expected = [task.concepts[at].expectation for at in self.scales]
        self._sample_index, self._sample_crowding = sample.index, self._crowding(gaps)
        if any(expected):
            spread = (self.of(sample).x[:, : len(expected)] @ expected).std()
            self.leaning[: len(expected)] = EXPECTATION_STRENGTH * np.array(expected) / max(spread, 0.5)

    def of(self, sites: Sites) -> Inputs:
        x = np.zeros((len(sites), len(self.owner)), np.float32)
        for column, (at, scale) in enumerate(self.scales.items()):
            x[:, column] = scale.score(sites.values[:, at])
        for column, (at, code, share) in enumerate(self._flags, len(self.scales)):
            values = sites.values[:, at]
            x[:, column] = np.isnan(values) - share if np.isnan(code) else 1.5 * ((values == code) - share)
        if self._crowding_scale is not None:
            rows = np.searchsorted(self._sample_index, sites.index).clip(max=len(self._sample_index) - 1)
            listed = self._sample_index[rows] == sites.index
            x[:, -1] = self._crowding_scale.score(np.where(listed, self._sample_crowding[rows], np.nan))
        place = (sites.xyz - self._centre) / self.extent_m
        return Inputs(x, place, BASE_LEVEL + x @ self.leaning)

    def _gaps(self, sites: Sites) -> Floats:
        neighbours = range(2, min(_NEIGHBOURS, self._tree.n - 1) + 2) if self._tree.n > 1 else [1]
        return np.asarray(self._tree.query(sites.xyz, list(neighbours))[0])

    def _crowding(self, gaps: Floats) -> Floats:
        # Rounded, so that the sites of a regular grid are alike.
        return np.asarray(np.round(-np.log(gaps + np.median(gaps) / 20 + 1).mean(axis=1), 2))
