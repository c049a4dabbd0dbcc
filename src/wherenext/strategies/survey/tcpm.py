"""DiffVAS's target-conditioned planning module (A.4, A.12)."""

from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F

from wherenext.core.arrays import Pixels
from wherenext.core.grid import Grid
from wherenext.readers.pictures import resized
from wherenext.strategies.owl.tensors import generator
from wherenext.strategies.survey.cgm import Backbone, Cgm, condition_of
from wherenext.strategies.survey.models import Model
from wherenext.strategies.survey.parts import Worded, progress
from wherenext.strategies.survey.settings import DiffvasSettings
from wherenext.strategies.survey.views import View, stretched, to_tensor

_TOKEN, _WIDTH = 16, 48


def adain(target: Tensor, reference: Tensor) -> Tensor:
    """Give each channel of `target` the mean and deviation, over the tokens, of `reference` (Huang and Belongie)."""
    (spread, mean), (wanted_spread, wanted_mean) = (
        torch.var_mean(tokens, 1, correction=0, keepdim=True) for tokens in (target, reference)
    )
    return torch.as_tensor((target - mean) * ((wanted_spread + 1e-5) / (spread + 1e-5)).sqrt() + wanted_mean)


class CrossAttention(nn.Module):
    """The target's queries and keys are matched to the reference's, and it attends over both (A.12)."""

    def __init__(self) -> None:
        super().__init__()
        self.project, self.out = nn.Linear(_TOKEN, 3 * _TOKEN), nn.Linear(_TOKEN, _TOKEN)

    def forward(self, target: Tensor, reference: Tensor) -> Tensor:
        query, key, value = self.project(target).chunk(3, 2)
        their_query, their_key, their_value = self.project(reference).chunk(3, 2)
        keys, values = torch.cat([their_key, adain(key, their_key)], 1), torch.cat([their_value, value], 1)
        attended = F.scaled_dot_product_attention(adain(query, their_query)[:, None], keys[:, None], values[:, None])
        return torch.as_tensor(reference + self.out(attended[:, 0]))


class Concatenation(nn.Module):
    """Concat-DiffVAS (A.6)."""

    def __init__(self) -> None:
        super().__init__()
        self.out = nn.Linear(2 * _TOKEN, _TOKEN)

    def forward(self, target: Tensor, reference: Tensor) -> Tensor:
        return torch.as_tensor(self.out(torch.cat([target, reference], 2)))


def _head(inputs: int) -> nn.Sequential:
    hidden = [layer for width in (inputs, _WIDTH, _WIDTH) for layer in (nn.Linear(width, _WIDTH), nn.Tanh())]
    return nn.Sequential(*hidden, nn.Linear(_WIDTH, 1))


class Planner(Worded):
    """Its `forward` takes a view whose sight is l_img, from `state`."""

    def __init__(self, model: Model) -> None:
        super().__init__(model)
        self.settings = DiffvasSettings.given(model.settings)
        self.needs_overview = self.settings.view == "full"
        self.image = nn.Sequential(nn.Dropout2d(0.1), nn.Conv2d(2 * model.widths["latent"], _TOKEN, 1))
        self.text = nn.Linear(model.widths["text"], _TOKEN)
        self.position = nn.Conv2d(4 + 2, _TOKEN, 1)
        self.fuse = CrossAttention() if self.settings.fusion == "attention" else Concatenation()
        self.fine = nn.Conv2d(_TOKEN, _TOKEN, 3, padding=1)
        self.near = nn.Conv2d(4 * _TOKEN + 5, _WIDTH, 3, padding=1)
        self.far = nn.Conv2d(_WIDTH, _WIDTH, 5, padding=2, groups=2)
        self.actor, self.critic = _head(3 * _WIDTH), _head(_WIDTH + 1)

    @cached_property
    def cgm(self) -> Cgm:
        name = self.model.folder / "backbone" if self.settings.backbone is None else self.settings.backbone
        return Cgm.load(Backbone.load(name, offline=True).to(self.device), self.model.folder / "adapter")

    def read(self, pictures: Pixels, grid: Grid) -> Tensor:
        side = self.cgm.backbone.cell_px(grid)
        return to_tensor(np.stack([resized(picture, side, side) for picture in pictures]))

    def read_overview(self, picture: Pixels, grid: Grid) -> Tensor | None:
        if not self.needs_overview:
            return None
        side = self.cgm.backbone.cell_px(grid)
        scene = to_tensor(resized(picture, grid.rows * side, grid.columns * side))
        return self.cgm.backbone.encode(scene[None].to(self.device))[0].cpu()

    def noise(self, view: View, rng: torch.Generator | None = None) -> Tensor:
        shape = (self.model.widths["latent"], *(side // self.cgm.backbone.shrink for side in view.sight.shape[2:]))
        return torch.randn(len(view.sight), *shape, generator=rng).to(self.device)

    def imagine(self, view: View, noise: Tensor) -> Tensor:
        """The latents of G(h)."""
        return self.cgm.imagine(condition_of(view.sight, view.seen), noise, self.settings.sampling_steps)

    def state(self, view: View, imagined: Tensor | None, observed: Tensor | None = None) -> View:
        """l_img: the latent of the reconstruction, joined with that of the scene as observed."""
        if self.needs_overview and view.overview is not None:
            return replace(view, sight=view.overview.repeat(1, 2, 1, 1), overview=None)
        observed = self.cgm.backbone.encode(view.sight) if observed is None else observed
        first = observed if imagined is None or self.settings.view == "observed" else imagined
        return replace(view, sight=torch.cat([first, observed], 1))

    def worth(self, view: View, memory: Any = None, seed: int = 0) -> Tensor:
        imagined = self._seeded(view, seed) if self.settings.view == "reconstruction" else None
        return super().worth(self.state(view, imagined))

    def picture(self, view: View, seed: int) -> Pixels | None:
        scene = self.cgm.backbone.decode(self._seeded(view, seed))[0]
        return np.asarray(((scene + 1) * 127.5).round().byte().permute(1, 2, 0).cpu())

    def _seeded(self, view: View, seed: int) -> Tensor:
        return self.imagine(view, self.noise(view[:1], generator(seed)).expand(len(view.sight), -1, -1, -1))

    def forward(self, view: View, memory: Any = None) -> Tensor:
        return self.act(view)[0]

    def act(self, view: View) -> tuple[Tensor, Tensor]:
        """The actor's logit for each cell, and the critic's value."""
        latents, cells = view.sight, progress(view)
        down, across = torch.meshgrid(*(torch.linspace(-1, 1, side) for side in latents.shape[2:]), indexing="ij")
        places = torch.stack([down, across, (torch.pi * down).cos(), (torch.pi * across).cos()]).to(latents)
        revealed = stretched(cells[:, [0, 2]], latents)
        position = self.position(torch.cat([places.expand(len(latents), -1, -1, -1), revealed], 1)).flatten(2).mT
        reference = self.image(latents).flatten(2).mT + position
        # AdaIN of one repeated token would erase the category, so each place bends the text in its own way.
        target = F.gelu(self.text(view.categories)[:, None] + position)
        fused = self.fuse(target, reference).mT.unflatten(2, latents.shape[2:])
        quarters = F.adaptive_avg_pool2d(F.gelu(self.fine(fused)), (2 * view.grid.rows, 2 * view.grid.columns))
        near = F.gelu(self.near(torch.cat([F.pixel_unshuffle(quarters, 2) / 4, cells], 1)))
        far = F.gelu(self.far(near))
        whole = far.mean((2, 3), keepdim=True)
        logits = self.actor(torch.cat([near, far, whole.expand_as(far)], 1).permute(0, 2, 3, 1))[..., 0]
        return logits, self.critic(torch.cat([whole.flatten(1).detach(), cells[:, 3, 0, :1]], 1))[:, 0]
