"""How each survey strategy is trained, from its frozen parts to its last stage."""

import shutil
from collections.abc import Sequence
from functools import partial
from pathlib import Path

import torch
from torch.nn import functional as F

from wherenext.core.errors import WherenextError
from wherenext.readers.scenes import Scene
from wherenext.strategies.survey.encoders import PictureEncoder, TextEncoder
from wherenext.strategies.survey.foresight import Forecaster, Foresight, Spotter
from wherenext.strategies.survey.models import Model
from wherenext.strategies.survey.parts import Worded
from wherenext.strategies.survey.settings import AutoSettings, BaselineSettings, DiffvasSettings
from wherenext.strategies.survey.tcpm import Planner
from wherenext.strategies.survey.vas import E2evas
from wherenext.strategies.survey.views import Searcher
from wherenext.training.survey.diffusion import fit_cgm
from wherenext.training.survey.episodes import World
from wherenext.training.survey.foresight import fit_forecaster, fit_spotter, nearness
from wherenext.training.survey.ppo import fit_planner
from wherenext.training.survey.reinforce import fit_baseline
from wherenext.training.survey.stages import Workshop
from wherenext.training.survey.worlds import Features, labels_of, world_of

Scenes = Sequence[Scene]


def auto(model: Model, train: Scenes, val: Scenes, shop: Workshop) -> Searcher:
    settings, grid, splits = AutoSettings.given(model.settings), model.grid, (train, val)
    _take_picture_encoder(model, settings.picture_encoder)
    foresight = _new(model, shop)
    assert isinstance(foresight, Foresight)
    features, spotted = Features(foresight, shop), {}
    near = [nearness(scenes, grid, model.categories) for scenes in splits]
    for mode, spotter in foresight.spotters.items():
        assert isinstance(spotter, Spotter)
        read = [
            features.of_cells(scenes, settings.tokens)
            if mode == "cells"
            else features.of(scenes, "overviews", settings.overview_px, partial(foresight.overview_features, grid=grid))
            for scenes in splits
        ]
        spotted[mode] = fit_spotter(spotter, mode, read, near, settings.spotter_steps, shop)
    vectors = foresight.describe(model.categories)
    for mode, team in foresight.teams.items():
        train_world, val_world = (
            World(cells, labels_of(scenes, grid, model.categories), vectors, whole if mode == "overview" else None)
            for scenes, cells, whole in zip(splits, spotted["cells"], spotted[mode], strict=True)
        )
        for number, member in enumerate(team.children(), 1):
            assert isinstance(member, Forecaster)
            fit_forecaster(foresight, member, f"forecaster {number} from {mode}", train_world, val_world, shop)
    return foresight


def baseline(model: Model, train: Scenes, val: Scenes, shop: Workshop) -> Searcher:
    settings = BaselineSettings.given(model.settings)
    _take_picture_encoder(model, settings.picture_encoder)
    vectors = _take_text_encoder(model, settings.text_encoder)
    searcher = _new(model, shop, vectors)
    assert isinstance(searcher, E2evas)
    features = [Features(searcher, shop).of_cells(scenes, settings.tokens) for scenes in (train, val)]
    searcher.components.fit(F.avg_pool2d(features[0][:: -(-len(train) // 200)].float(), 2).movedim(1, -1).flatten(0, 2))
    worlds = [
        World(
            torch.cat([searcher.digest(part.float()) for part in each.split(16)]),
            labels_of(scenes, model.grid, model.categories), searcher.vectors,
        )
        for each, scenes in zip(features, (train, val), strict=True)
    ]  # fmt: skip
    fit_baseline(searcher, worlds[0], worlds[1], shop)
    return searcher


def diffvas(model: Model, train: Scenes, val: Scenes, shop: Workshop) -> Searcher:
    settings = DiffvasSettings.given(model.settings)
    vectors = _take_text_encoder(model, settings.text_encoder)
    if settings.backbone and (folder := Path(settings.backbone).expanduser()).is_dir():
        model.settings["backbone"] = str(folder.resolve())
        settings = DiffvasSettings.given(model.settings)
    if settings.cgm is None:
        model.widths["latent"] = fit_cgm(train, val, model.grid, settings, shop, model.folder)
        model.ran_with["backbone"] = settings.backbone or "built in"
    else:
        _take_cgm(model, Model.read(Path(settings.cgm).expanduser()))
    planner = _new(model, shop, vectors)
    assert isinstance(planner, Planner)
    worlds = [world_of(planner, each, model.grid, model.categories, planner.needs_overview) for each in (train, val)]
    fit_planner(planner, worlds[0], worlds[1], shop)
    return planner


RECIPES = {"auto": auto, "diffvas": diffvas, "e2evas": baseline, "mps-vas": baseline}


def _new(model: Model, shop: Workshop, vectors: torch.Tensor | None = None) -> Searcher:
    shop.reseed("weights")
    searcher = model.untrained().to(shop.device)
    if isinstance(searcher, Worded) and vectors is not None:
        searcher.vectors.copy_(vectors)
    return searcher


def _take_picture_encoder(model: Model, name: str) -> None:
    """A model keeps a copy of its encoders, so that it works offline and they can never change under it."""
    encoder = PictureEncoder(name, torch.device("cpu"))
    encoder.save(model.folder / "picture_encoder")
    model.widths["picture"], model.ran_with["picture_encoder"] = encoder.width, name


def _take_text_encoder(model: Model, name: str) -> torch.Tensor:
    encoder = TextEncoder(name)
    encoder.save(model.folder / "text_encoder")
    vectors = encoder(model.categories)
    model.widths["text"], model.ran_with["text_encoder"] = vectors.shape[1], name
    return vectors


def _take_cgm(model: Model, other: Model) -> None:
    if other.strategy != "diffvas":
        raise WherenextError(f"{other.folder} is a model for {other.strategy}, and has no CGM. Give one for diffvas.")
    model.settings["backbone"] = other.settings.get("backbone")
    model.widths["latent"], model.ran_with["backbone"] = other.widths["latent"], other.ran_with["backbone"]
    for part in ("adapter", "backbone")[: 1 if model.settings["backbone"] else 2]:
        shutil.copytree(other.folder / part, model.folder / part, dirs_exist_ok=True)
