"""Fitting the CGM: the built-in backbone if no checkpoint is given, and then the adapter."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from wherenext.core.grid import Grid
from wherenext.core.progress import track
from wherenext.readers.pictures import read_picture, resized
from wherenext.readers.scenes import Scene
from wherenext.strategies.survey.cgm import Backbone, Cgm, condition_of
from wherenext.strategies.survey.devices import quickly
from wherenext.strategies.survey.settings import DiffvasSettings
from wherenext.strategies.survey.views import to_tensor, turned
from wherenext.training.survey.stages import Descend, Workshop

_MOST_PIXELS = 2**27
"""The crops of all the scenes together, which then take 400 MB."""
_BATCH_PIXELS = 16 * 80**2


def fit_cgm(
    train: Sequence[Scene], val: Sequence[Scene], grid: Grid, settings: DiffvasSettings, shop: Workshop, folder: Path
) -> int:
    """Leave the adapter in `folder`, and the backbone too if it is the built-in one. Returns the latents' channels."""
    shop.reseed("backbone")
    backbone = (
        Backbone.load(settings.backbone) if settings.backbone else Backbone.small(settings.latents, settings.width)
    )
    backbone.to(shop.device)
    shape = (grid.rows * backbone.cell_px(grid), grid.columns * backbone.cell_px(grid))
    crops, held = _crops(train, shape, 16), _crops(val[:128], shape, 1)
    batch = max(_BATCH_PIXELS // (shape[0] * shape[1]), 1)
    if not settings.backbone:
        _fit_vae(backbone, crops, held, settings.vae_steps, max(batch // 2, 1), shop)
    latents, held_latents = (
        torch.cat([backbone.encode(to_tensor(part).to(shop.device)) for part in pixels.split(batch)])
        for pixels in (crops, held)
    )

    def fit(name: str, cgm: Cgm, steps: int, rate: float, size: int) -> None:
        def loss(pixels: Tensor, clean: Tensor) -> Tensor:
            # The adapter matters most where the noise is greatest, so those times are drawn more often.
            late = 1 - torch.rand(len(clean)) ** (2 if cgm.adapter is None else 3)
            times = (late * (backbone.scheduler.config.num_train_timesteps - 1)).round().long().to(shop.device)
            seen = _masks(len(clean), grid, clean.shape[2] // grid.rows)
            condition = None if cgm.adapter is None else condition_of(to_tensor(pixels), seen).to(shop.device)
            return cgm.loss(clean, times, torch.randn(clean.shape).to(shop.device), condition)

        def step(descend: Descend) -> None:
            rows = torch.randint(len(crops), (size,))
            descend(loss(crops[rows], latents[rows]))

        def score() -> float:
            parts = list(zip(held.split(size), held_latents.split(size), strict=True))
            return -float(np.mean([loss(*part).item() for part in parts * 2]))

        shop.fit(name, backbone.unet if cgm.adapter is None else cgm.adapter, steps, rate, step, score)

    if not settings.backbone:
        spread = float(latents.std())
        backbone.vae.register_to_config(scaling_factor=1 / spread)
        latents, held_latents = latents / spread, held_latents / spread
        fit("UNet", Cgm(backbone), settings.unet_steps, 3e-3, 2 * batch)
        backbone.unet.requires_grad_(False)
        backbone.save(folder / "backbone")
    shop.reseed("adapter")
    cgm = Cgm(backbone, backbone.new_adapter().to(shop.device, memory_format=torch.channels_last))
    fit("adapter", cgm, settings.adapter_steps, settings.adapter_rate or (1e-5 if settings.backbone else 2e-3), batch)
    cgm.adapter.save_pretrained(folder / "adapter")
    return int(latents.shape[1])


def _fit_vae(backbone: Backbone, crops: Tensor, held: Tensor, steps: int, batch: int, shop: Workshop) -> None:
    def loss(pixels: Tensor) -> Tensor:
        pictures = to_tensor(pixels).to(shop.device)
        with quickly(shop.device):
            posterior = backbone.vae.encode(pictures).latent_dist
            again = backbone.vae.decode(posterior.sample()).sample
        divergence = posterior.kl().float().mean() / posterior.mean[0].numel()
        return torch.as_tensor(F.l1_loss(again.float(), pictures) + 1e-4 * divergence)

    def step(descend: Descend) -> None:
        descend(loss(crops[torch.randint(len(crops), (batch,))]))

    shop.fit(
        "VAE", backbone.vae, steps, 3e-3, step, lambda: -float(np.mean([loss(p).item() for p in held.split(batch)]))
    )
    backbone.vae.requires_grad_(False)


def _crops(scenes: Sequence[Scene], shape: tuple[int, int], most_each: int) -> Tensor:
    """Each scene whole, and random parts of it turned and mirrored."""
    room = max(_MOST_PIXELS // (shape[0] * shape[1]), 1)
    rng, each = np.random.default_rng(0), int(np.clip(room // len(scenes), 1, most_each))
    chosen = rng.permutation(len(scenes))[:room]
    crops = []
    for at in track(chosen, "Cropping scenes", len(chosen)):
        picture = read_picture(scenes[at].image, 3 * max(shape))
        for number in range(each):
            height, width = np.ceil(np.array(picture.shape[:2]) * (rng.uniform(0.6, 1) if number else 1)).astype(int)
            top, left = rng.integers(picture.shape[0] - height + 1), rng.integers(picture.shape[1] - width + 1)
            crop = torch.tensor(resized(picture[top : top + height, left : left + width], *shape))
            crops.append(turned(crop.permute(2, 0, 1), number).permute(1, 2, 0))
    return torch.stack(crops)


def _masks(count: int, grid: Grid, latents_each: int) -> Tensor:
    """Random cells seen, few more often than many. Some masks are finer than the grid, for finer grids to share."""
    finer = 2 if latents_each % 2 == 0 and torch.rand(()) < 0.25 else 1
    return torch.rand(count, grid.rows * finer, grid.columns * finer) < torch.rand(count, 1, 1) ** 1.5
