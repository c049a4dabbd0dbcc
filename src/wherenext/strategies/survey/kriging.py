"""The chance of a find in every cell, from outcomes alone or with an overview. It needs no training.

A cell is a find if a smooth hidden field, plus noise, is above zero there. The field's shape is one of several (small
or large patches, or strips in four directions), each weighted by how well it foretold the outcomes. Outcomes are taken
in one at a time by matching moments (assumed density filtering for a probit likelihood).
"""

import numpy as np
from scipy.special import log_ndtr, ndtr, softmax

from wherenext.core.arrays import Floats, Ints, Pixels
from wherenext.core.errors import WherenextError
from wherenext.core.grid import Grid
from wherenext.readers.pictures import resized

SHAPES = np.array([(1, 1, 0), (2, 2, 0), *((4, 1, turn * np.pi / 4) for turn in range(4))])
"""The field's reach in cells along and across a direction, and that direction."""
PATCH_VARIANCE, SCENE_VARIANCE, LIKENESS_VARIANCE = 3.0, 1.5, 2.0
MEAN, EDGE_DROP, DETAIL_GAIN = -1.2, 0.3, 0.8
OPTIMISM = 0.3
"""Deviations added to the field for the priority: an unsure cell's result teaches more, and so leads to later finds."""
MOST_PAIRS = 40_000_000
"""Of a result and a cell. They take 2 GB."""
_BLOCK = 64


class Field:
    def __init__(self, grid: Grid, overview: Pixels | None = None) -> None:
        self.grid = grid
        self._rows, self._columns = np.divmod(np.arange(grid.cells), grid.columns)
        down, across = np.mgrid[1 - grid.rows : grid.rows, 1 - grid.columns : grid.columns]
        along, athwart, angle = SHAPES.T[..., None, None]
        sine, cosine = np.sin(angle), np.cos(angle)
        apart = 3**0.5 * np.hypot((cosine * across + sine * down) / along, (cosine * down - sine * across) / athwart)
        self._by_offset = PATCH_VARIANCE * (1 + apart) * np.exp(-apart) + SCENE_VARIANCE  # Matérn 3/2
        outward = (2 * (self._rows + 0.5) / grid.rows - 1) ** 2 + (2 * (self._columns + 0.5) / grid.columns - 1) ** 2
        mean = MEAN - EDGE_DROP * (outward - outward.mean())
        self._looks = None if overview is None else looks(overview, grid)
        if self._looks is not None:
            mean = mean + DETAIL_GAIN * self._looks[:, 0]
        self.mean = np.tile(mean, (len(SHAPES), 1))
        self.variance = np.full_like(self.mean, self.covariance(np.array([0]))[0, 0, 0])
        self.log_weights = np.zeros(len(SHAPES))
        self._explained, self._count = np.empty((len(SHAPES), 0, grid.cells)), 0
        """Rows whose products are the covariance that the outcomes have explained."""

    def covariance(self, cells: Ints) -> Floats:
        """Before any outcome: shapes by these cells by all cells."""
        down = self._rows - self._rows[cells, None] + self.grid.rows - 1
        between = self._by_offset[:, down, self._columns - self._columns[cells, None] + self.grid.columns - 1]
        if self._looks is not None:
            unlike = ((self._looks - self._looks[cells, None]) ** 2).mean(axis=2)
            between += LIKENESS_VARIANCE * np.exp(-unlike)
        return np.asarray(between)

    def observe(self, cells: Ints, finds: np.ndarray) -> None:
        if (total := self._count + len(cells)) * self.grid.cells > MOST_PAIRS:
            raise WherenextError(
                f"With no model, auto takes up to {MOST_PAIRS // self.grid.cells:,} results on a {self.grid} grid. "
                "Go on with update --strategy neighbours, or with a model."
            )
        if total > self._explained.shape[1]:
            self._explained = np.pad(self._explained[:, : self._count], ((0, 0), (0, len(cells) + _BLOCK), (0, 0)))
        for start in range(0, len(cells), _BLOCK):
            block, first = cells[start : start + _BLOCK], self._count
            earlier = self._explained[:, :first]
            left = self.covariance(block) - earlier[:, :, block].mT @ earlier
            for at, (cell, find) in enumerate(zip(block, finds[start:], strict=False)):
                recent = self._explained[:, first : self._count]
                self._take(cell, 1 if find else -1, left[:, at] - (recent[:, None, :, cell] @ recent)[:, 0])

    def _take(self, cell: int, sign: int, covariance: Floats) -> None:
        deviation = np.sqrt(1 + self.variance[:, cell])
        margin = sign * self.mean[:, cell] / deviation
        self.log_weights += log_ndtr(margin)
        surprise = np.exp(-(margin**2) / 2 - log_ndtr(margin)) / np.sqrt(2 * np.pi)
        self.mean += covariance * (sign * surprise / deviation)[:, None]
        self._explained[:, self._count] = covariance * (np.sqrt(surprise * (surprise + margin)) / deviation)[:, None]
        self.variance -= self._explained[:, self._count] ** 2
        self._count += 1

    def chances(self, optimism: float = 0.0) -> Floats:
        """Rows by columns. Rounded, so that cells which are alike tie exactly and are drawn by lot."""
        each = ndtr((self.mean + optimism * np.sqrt(self.variance)) / np.sqrt(1 + self.variance))
        return np.asarray((softmax(self.log_weights) @ each).round(9).reshape(self.grid))


def looks(overview: Pixels, grid: Grid, side: int = 16) -> Floats:
    """For each cell, standardised over the scene: how much fine detail it has, its brightness, and two hues."""
    picture = resized(overview, grid.rows * side, grid.columns * side).astype(np.float32)
    cells = picture.reshape(grid.rows, side, grid.columns, side, 3).swapaxes(1, 2).reshape(-1, side, side, 3)
    grey = cells.mean(axis=3)
    detail = np.log(1 + sum(np.abs(np.diff(grey, 2, axis)).mean(axis=(1, 2)) for axis in (1, 2)))
    red, green, blue = cells.mean(axis=(1, 2)).T
    facts = np.column_stack([detail, grey.mean(axis=(1, 2)), red - blue, 2 * green - red - blue]).astype(float)
    return np.asarray((facts - facts.mean(axis=0)) / (facts.std(axis=0) + np.array([0.05, 2, 2, 2])))
