"""Training a survey strategy on annotated scenes."""

import hashlib
import logging
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any, cast

import numpy as np

from wherenext.core.errors import WherenextError, counted, listed
from wherenext.core.grid import Grid, GridLike
from wherenext.core.names import key
from wherenext.loop.search import check_count
from wherenext.readers.fingerprints import fingerprint
from wherenext.readers.scenes import Scene, categories_of, read_scenes, read_split
from wherenext.strategies.registry import strategy_name
from wherenext.strategies.survey.models import FORMAT, MOST_CATEGORIES, UNFINISHED, Model, Trained, require_deep
from wherenext.strategies.survey.settings import SETTINGS
from wherenext.training.survey import folder as folders

MOST_TRAINING_CELLS = 100_000
"""Of all the training scenes together. Their features take 1.2 GB."""
MOST_CELLS_A_SCENE = 1024
_HELD_OUT = 0.15


def train_scenes(
    data: str | os.PathLike[str],
    output: str | os.PathLike[str],
    *,
    strategy: str = "auto",
    grid: GridLike = (5, 5),
    device: str = "cpu",
    seed: int = 0,
    options: Mapping[str, Any] | None = None,
    cache: str | os.PathLike[str] | None = None,
) -> Model:
    """Train on the scenes in `data`, and save the model in a new folder. The same call takes up a run that was stopped.

    Checkpoints are chosen on `val/`, or without it on a share of the training scenes. `test/` is never read. `cache` is
    a folder in which several runs share the scenes' features.
    """
    name, cells, folder = strategy_name(strategy), Grid.parse(grid), Path(output).expanduser().absolute()
    if name not in SETTINGS:
        raise WherenextError(f"The strategy {name} is not trained on scenes. These are: {', '.join(SETTINGS)}.")
    if cells.cells > MOST_CELLS_A_SCENE:
        raise WherenextError(
            f"Training cuts a scene into at most {MOST_CELLS_A_SCENE:,} cells, and {cells} has {cells.cells:,}. Train "
            "on smaller scenes with cells of the same size: a model for auto or diffvas then serves any grid."
        )
    settings = SETTINGS[name].given(options or {})
    require_deep(name)
    training, validation = _splits(data, cells, seed := check_count("seed", seed, 0))
    categories = _categories(training, validation, settings.leave_out)
    model = Model(
        format=FORMAT, strategy=cast(Trained, name), grid=cells, categories=categories, folder=folder,
        settings=settings.model_dump(mode="json"),
    )  # fmt: skip
    plan: dict[str, Any] = {"strategy": name, "grid": str(cells), "options": dict(model.settings), "seed": seed}
    plan["scenes"] = _digest([*training, *validation])
    try:
        if finished := folders.begin(folder, plan):
            return finished
        model.training |= {"plan": plan, "train_scenes": len(training), "val_scenes": len(validation)}
        _fit(model, training, validation, device, seed, None if cache is None else Path(cache).expanduser())
    except OSError as error:
        raise WherenextError(
            f"The model cannot be saved in {folder} ({error.strerror}). Put that right, and run the same command again."
        ) from error
    return model


def _fit(model: Model, train: list[Scene], val: list[Scene], device: str, seed: int, cache: Path | None) -> None:
    import torch

    from wherenext.strategies.owl.tensors import to_bytes
    from wherenext.strategies.survey.devices import find_device
    from wherenext.training.survey.recipes import RECIPES
    from wherenext.training.survey.stages import Workshop

    work = model.folder / UNFINISHED
    try:
        shop = Workshop(work, cache or work / "cache", seed, find_device(device))
        with torch.random.fork_rng([]):
            searcher = RECIPES[model.strategy](model, train, val, shop)
    except WherenextError:
        folders.abandon_if_idle(model.folder)
        raise
    model.training["stages"] = shop.record
    folders.finish(model, to_bytes(searcher.state_dict()))


def _splits(data: str | os.PathLike[str], grid: Grid, seed: int) -> tuple[list[Scene], list[Scene]]:
    (train, _), log = read_scenes(data, "train"), logging.getLogger("wherenext")
    if not (val := read_split(data, "val")):
        if len(train) < 4:
            raise WherenextError(f"{data} holds {counted(len(train), 'scene')}. Training needs at least 4, or a val/.")
        # Tiles of one place are mostly named alike, so a run of names shares the least with the rest.
        held = max(round(_HELD_OUT * len(train)), 1)
        start = int(np.random.default_rng(seed).integers(len(train) - held + 1))
        train, val = train[:start] + train[start + held :], train[start : start + held]
        log.info(f"There is no val/, so checkpoints are chosen on {held:,} of the scenes, from {val[0].image.name} on.")
    if len(train) < 2:
        raise WherenextError(f"{data} holds one scene to train on. Give at least 2; hundreds make a useful model.")
    log.info(f"{counted(len(train), 'scene')} to train on, and {len(val):,} for validation.")
    most = MOST_TRAINING_CELLS // grid.cells
    if len(train) > most:
        log.warning(f"On a {grid} grid, training takes {most:,} scenes. They are drawn at random.")
    return _at_most(train, most, seed), _at_most(val, most // 4, seed)


def _at_most(scenes: list[Scene], count: int, seed: int) -> list[Scene]:
    return [scenes[at] for at in np.sort(np.random.default_rng(seed).permutation(len(scenes))[:count])]


def _categories(train: list[Scene], val: list[Scene], leave_out: tuple[str, ...]) -> list[str]:
    held = sorted(categories_of(train))
    if unknown := [name for name in leave_out if key(name) not in map(key, held)]:
        raise WherenextError(f"No training scene holds {listed(unknown)}. They hold: {listed(held, 80)}.")
    kept = [name for name in held if key(name) not in map(key, leave_out)]
    if not set(kept) & categories_of(val).keys():
        raise WherenextError("The training and validation scenes share no labelled category. Check their labels.")
    if len(kept) > MOST_CATEGORIES:
        raise WherenextError(f"The scenes hold {len(kept):,} categories. Merge them to {MOST_CATEGORIES} or fewer.")
    return kept


def _digest(scenes: list[Scene]) -> str:
    facts = [(fingerprint(scene.image), scene.categories, scene.centres.tolist()) for scene in scenes]
    return hashlib.sha256(repr(facts).encode()).hexdigest()
