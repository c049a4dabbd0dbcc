"""A trained searcher following one survey, result by result."""

import threading
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor

from wherenext.core.arrays import Floats, Pixels
from wherenext.core.grid import PICTURE_PX, Grid
from wherenext.core.survey import Sightings, Survey, rows_and_columns
from wherenext.strategies.owl.tensors import repeatable
from wherenext.strategies.survey.models import Model
from wherenext.strategies.survey.views import Searcher, View, tiled

_ONE_AT_A_TIME = threading.RLock()  # Campaigns share a loaded model, whose sampler keeps state as it works.


class Following:
    def __init__(self, model: Model, survey: Survey, seed: int) -> None:
        self.survey, self.seed = survey, seed
        weights = model.folder / "model.safetensors"
        with _ONE_AT_A_TIME, repeatable(), torch.no_grad():
            self.searcher = _loaded(model.folder, weights.exists() and weights.stat().st_mtime_ns)
            self.categories = self.searcher.describe(list(survey.categories))[None]
            overview = None if survey.overview is None else self.searcher.read_overview(survey.overview, survey.grid)
            self.overview = None if overview is None else overview[None].float()
            self.cells = torch.zeros(
                survey.grid.cells, *self._read(np.zeros((PICTURE_PX, PICTURE_PX, 3), np.uint8)).shape
            )
        self._read_count, self._adapted_count = 0, -1
        self._memory: Any = None

    def worth(self, sightings: Sightings, left: float) -> Floats:
        with _ONE_AT_A_TIME, repeatable(), torch.no_grad():
            view = self._view(sightings, left)
            for count in range(self._adapted_count + 1, len(sightings) + 1) if self.searcher.adapts else ():
                then = self._view(sightings[:count], left + sightings.paid[count:].sum())
                self._memory, self._adapted_count = self.searcher.adapt(then, self._memory), count
            return self.searcher.worth(view, self._memory, self.seed)[0].double().numpy()

    def picture(self, sightings: Sightings) -> Pixels | None:
        with _ONE_AT_A_TIME, repeatable(), torch.no_grad():
            return self.searcher.picture(self._view(sightings, 1), self.seed)

    def _view(self, sightings: Sightings, left: float) -> View:
        grid = self.survey.grid
        numbers = torch.from_numpy(np.ravel_multi_index(rows_and_columns(sightings.sites), grid))
        for row in np.flatnonzero(sightings.pictured[self._read_count :]) + self._read_count:
            self.cells[numbers[row]] = self._read(sightings.pictures[row])
        self._read_count = max(self._read_count, len(sightings))
        seen, closed = torch.zeros(2, grid.cells, dtype=torch.bool)
        seen[numbers], closed[numbers] = torch.tensor(sightings.pictured), True
        outcomes = torch.zeros(len(self.survey.categories), grid.cells)
        outcomes[:, numbers] = torch.tensor(sightings.outcomes.T, dtype=torch.float32)
        return View(
            tiled(self.cells * seen[:, None, None, None], grid)[None], seen.view(1, *grid), closed.view(1, *grid),
            outcomes.view(1, -1, *grid), self.categories, torch.tensor([float(max(left, 1))]), self.overview,
        )  # fmt: skip

    def _read(self, picture: Pixels) -> Tensor:
        return _read(self.searcher, picture.tobytes(), self.survey.grid)


@lru_cache(maxsize=4)
def _loaded(folder: Path, _changed: int) -> Searcher:
    return Model.read(folder).searcher()


@lru_cache(maxsize=1024)
def _read(searcher: Searcher, picture: bytes, grid: Grid) -> Tensor:
    """One at a time, as a batch would round differently, and a campaign that is opened again must pick the same."""
    return searcher.read(np.frombuffer(picture, np.uint8).reshape(1, PICTURE_PX, PICTURE_PX, 3), grid)[0].float()
