"""Training `auto`: its spotters on the boxes, and then its forecasters on searches caught at random steps."""

import math
from collections.abc import Sequence
from dataclasses import replace

import torch
from torch import Tensor
from torch.nn import functional as F

from wherenext.core.grid import Grid
from wherenext.readers.scenes import Scene
from wherenext.strategies.survey.devices import quickly
from wherenext.strategies.survey.encoders import PARTS
from wherenext.strategies.survey.foresight import FOLDS, REACHES, Forecaster, Foresight, Spotter, maps_for
from wherenext.strategies.survey.views import stretched
from wherenext.training.survey.episodes import World, label_loss, random_view
from wherenext.training.survey.stages import Descend, Workshop
from wherenext.training.survey.worlds import labels_of

_MOST_PARTS, _PARTS_A_STEP, _CELLS_A_STEP = 400_000, 512, 1200
_ABSENT_WEIGHT = 0.1
"""A survey is mostly made where its target is, so scenes without a category count for less."""
_NAMELESS, _UNPICTURED = 0.1, 0.1
"""How often a forecaster is not told the category, and how often a search's pictures are withheld."""
MAPS_WEIGHT = 0.3


def nearness(scenes: Sequence[Scene], grid: Grid, categories: Sequence[str]) -> Tensor:
    """What a spotter should answer: scenes by categories (and any) by reaches by rows by columns of parts."""
    there = labels_of(scenes, Grid(grid.rows * PARTS, grid.columns * PARTS), categories)
    there = torch.cat([there, there.any(1, keepdim=True)], 1).to(torch.uint8)
    return torch.stack([F.max_pool2d(there, 2 * reach + 1, 1, reach).bool() for reach in REACHES], 2)


def fit_spotter(
    spotter: Spotter, mode: str, features: Sequence[Tensor], near: Sequence[Tensor], steps: int, shop: Workshop
) -> list[Tensor]:
    """What is spotted in the training and the validation scenes, each by networks that never trained on it."""
    alone, folds = mode == "cells", torch.arange(len(features[0])) * FOLDS // len(features[0])
    spotter.components.fit(features[0][:: math.ceil(len(folds) / 100)].float().movedim(1, -1).flatten(0, 2))
    shop.reseed("parts")
    train = _examples(spotter, features[0], near[0], folds, alone, _MOST_PARTS)
    val = _examples(spotter, features[1], near[1], torch.full((len(features[1]),), -1), alone, _MOST_PARTS // 20)

    def loss(inputs: Tensor, wanted: Tensor, present: Tensor, fold: Tensor) -> Tensor:
        inputs, wanted = inputs.to(shop.device).float(), wanted.to(shop.device).float()
        if spotter.training:
            inputs = inputs + 0.7 * torch.randn_like(inputs[:64]).repeat(math.ceil(len(inputs) / 64), 1)[: len(inputs)]
        with quickly(shop.device):
            log_odds = torch.stack([network(inputs) for network in spotter.folds]).view(FOLDS, *wanted.shape)
        losses = F.binary_cross_entropy_with_logits(log_odds.float(), wanted.expand_as(log_odds), reduction="none")
        weights = (fold != torch.arange(FOLDS)[:, None])[..., None] * torch.where(present, 1, _ABSENT_WEIGHT)
        return (losses.mean(3) * weights.to(shop.device)).sum() / weights.sum()

    def step(descend: Descend) -> None:
        rows = torch.randint(len(train[0]), (_PARTS_A_STEP,))
        descend(loss(*(each[rows] for each in train)))

    shop.fit(f"spotter of {mode}", spotter, steps, 2e-3, step, lambda: -float(loss(*val)), 4, 0.3)
    with torch.no_grad():
        return [
            torch.cat([spotter(scene[None], alone, fold).half() for scene, fold in zip(each, by, strict=True)])
            for each, by in zip(features, (folds.tolist(), [None] * len(features[1])), strict=True)
        ]


def _examples(spotter: Spotter, features: Tensor, near: Tensor, folds: Tensor, alone: bool, most: int) -> list[Tensor]:
    """Random parts of every scene: their inputs, their answers, the categories that their scene holds, and its fold."""
    examples = []
    for scene, wanted, fold in zip(features, near, folds, strict=True):
        parts = torch.randperm(scene[0].numel())[: max(most // len(features), 1)]
        inputs = spotter.inputs(scene[None], alone).flatten(0, 2).half().cpu()[parts]
        present = wanted.flatten(1).any(1).expand(len(parts), -1)
        examples.append((inputs, wanted.flatten(2).movedim(2, 0)[parts], present, fold.expand(len(parts))))
    return [torch.cat(column) for column in zip(*examples, strict=True)]


def fit_forecaster(
    foresight: Foresight, forecaster: Forecaster, name: str, train: World, val: World, shop: Workshop
) -> None:
    count = max(_CELLS_A_STEP // train.grid.cells, 4)

    def loss(world: World, scenes: Tensor, categories: Tensor) -> Tensor:
        episodes = world.episodes(scenes, categories, int(torch.randint(8, ())))
        nameless = torch.rand(len(scenes), 1, 1, device=shop.device) < _NAMELESS * forecaster.training
        vectors = torch.where(nameless, foresight.describe([""]), episodes.categories)
        sight, overview = (
            None if each is None else maps_for(each, vectors[:, 0]) for each in (episodes.sight, episodes.overview)
        )
        assert sight is not None
        view = random_view(replace(episodes, sight=sight, categories=vectors, overview=overview)).one_category_each()
        if forecaster.training:
            share = torch.rand(len(scenes), 1, 1) / _UNPICTURED * 2 - 1
            seen = view.seen & (torch.rand(view.seen.shape) < share).to(shop.device)
            view = replace(view, seen=seen, sight=view.sight * stretched(seen[:, None], view.sight))
        with quickly(shop.device):
            output = forecaster(view)
        of_labels = label_loss(output[:, 0], episodes, view)
        if not forecaster.training:
            return of_labels
        # Foretelling the maps too gives each search many answers to learn from, where its labels give few.
        misses = (output[:, 1:].float() - F.avg_pool2d(sight, PARTS)).square().mean(1)
        return torch.as_tensor(of_labels + MAPS_WEIGHT * (misses * ~view.closed).mean())

    def score() -> float:
        return -float(torch.stack([loss(val, *val.draw(2 * count)) for _ in range(16)]).mean())

    def step(descend: Descend) -> None:
        descend(loss(train, *train.draw(count)))

    shop.fit(name, forecaster, foresight.settings.steps, 4e-3, step, score, 4, 0.1)
