"""Annotated scenes, turned into the tensors that training draws its searches from."""

import hashlib
from collections.abc import Callable, Sequence
from functools import cached_property

import numpy as np
import torch
from torch import Tensor

from wherenext.core.arrays import Pixels
from wherenext.core.grid import PICTURE_PX, Grid
from wherenext.core.progress import track
from wherenext.readers.fingerprints import fingerprint
from wherenext.readers.pictures import cut, read_picture
from wherenext.readers.scenes import Scene
from wherenext.strategies.survey.parts import FromModel
from wherenext.strategies.survey.views import Searcher, tiled
from wherenext.training.survey.episodes import World
from wherenext.training.survey.stages import Workshop

_SCENES_A_FILE = 16


def labels_of(scenes: Sequence[Scene], grid: Grid, categories: Sequence[str]) -> Tensor:
    """Scenes by categories by rows by columns."""
    return torch.from_numpy(np.stack([scene.counts(grid, categories) > 0 for scene in scenes]))


def picture_of(scene: Scene, grid: Grid) -> Pixels:
    return read_picture(scene.image, 2 * PICTURE_PX * max(grid))


def world_of(searcher: Searcher, scenes: Sequence[Scene], grid: Grid, categories: list[str], overview: bool) -> World:
    """The scenes, read exactly as the searcher reads a survey. With `overview`, each whole picture is its own."""
    sight, overviews = [], []
    for scene in track(scenes, "Reading scenes", len(scenes)):
        picture = picture_of(scene, grid)
        sight.append(tiled(searcher.read(cut(picture, grid, PICTURE_PX), grid), grid))
        if overview and (whole := searcher.read_overview(picture, grid)) is not None:
            overviews.append(whole)
    labels, vectors = labels_of(scenes, grid, categories), searcher.describe(categories)
    return World(torch.stack(sight), labels, vectors, torch.stack(overviews) if overviews else None)


class Features:
    """What a searcher's frozen picture encoder makes of scenes. It is the slow part, so it is kept as it is made."""

    def __init__(self, searcher: FromModel, shop: Workshop) -> None:
        self.searcher, self.shop, self.grid = searcher, shop, searcher.model.grid

    def of_cells(self, scenes: Sequence[Scene], tokens: int) -> Tensor:
        """Scenes by features by rows by columns of parts. Each cell is read alone."""

        def read(picture: Pixels) -> Tensor:
            return tiled(self.searcher.encoder.cells(cut(picture, self.grid, PICTURE_PX), tokens), self.grid)

        return self.of(scenes, "cells", tokens, read)

    def of(self, scenes: Sequence[Scene], what: str, how: object, read: Callable[[Pixels], Tensor]) -> Tensor:
        """`read` of each scene's picture. `what` and `how` must tell this reading from every other."""
        starts, whole = range(0, len(scenes), _SCENES_A_FILE), torch.empty(0)
        for start in track(starts, f"Encoding {what}", len(starts)):
            some = scenes[start : start + _SCENES_A_FILE]
            facts = (self._encoder, self.grid, what, how, [fingerprint(scene.image) for scene in some])

            def make(some: Sequence[Scene] = some) -> dict[str, Tensor]:
                return {"features": torch.stack([read(picture_of(scene, self.grid)).half() for scene in some])}

            part = self.shop.cached(hashlib.sha256(repr(facts).encode()).hexdigest(), make)["features"]
            whole = whole if start else part.new_empty(len(scenes), *part.shape[1:])
            whole[start : start + len(part)] = part
        return whole

    @cached_property
    def _encoder(self) -> str:
        return fingerprint(self.searcher.model.folder / "picture_encoder")
