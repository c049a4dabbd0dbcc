"""The frozen half of OWL-GPS: from sites to orthogonal concepts, in three groups.

`columns` are the site's own values. `patches` are the layers around it, as a map for each. `place` holds two concepts
that the paper lacks, where the site lies and how it looks as a whole, so that a find speaks for its neighbours.
"""

import copy
from collections.abc import Collection
from dataclasses import asdict, replace
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from wherenext.core.arrays import Floats
from wherenext.core.errors import WherenextError
from wherenext.core.progress import track
from wherenext.core.sites import Concept, Patches, Sites
from wherenext.strategies.owl.backbone import Backbone
from wherenext.strategies.owl.channels import Channel, fit_channels, scale
from wherenext.strategies.owl.encoder import ConceptEncoder
from wherenext.strategies.owl.settings import Settings
from wherenext.strategies.owl.tensors import Tensors, generator
from wherenext.strategies.protocol import Task

MOST_CHANNELS = 1000
LOCATION, LIKENESS = "location", "overall likeness"
_WAVES = 512
_LOCATION_SCALES = (0.3, 0.05, 0.01)  # shares of the pool's radius
_LIKENESS_SCALES = (1.2, 0.7, 0.35)  # standard deviations, averaged over the columns
_PRETRAINING_PIXELS = 150_000_000


class ConceptSpace(nn.Module):
    """The channels' scales and the encoders. `facts` and `weights` are all that is needed to build it again."""

    waves: Tensor

    def __init__(self, settings: Settings, facts: dict[str, Any], weights: Tensors | None = None) -> None:
        super().__init__()
        self.settings = settings
        self.columns = [Channel(**channel) for channel in facts["columns"]]
        self.layers = [Channel(**channel) for channel in facts["layers"]]
        if len(self.columns) + len(self.layers) > MOST_CHANNELS:
            raise WherenextError(
                f"OWL-GPS takes up to {MOST_CHANNELS:,} concepts, counting each class as one, and these make "
                f"{len(self.columns) + len(self.layers):,}. Leave some columns out, or use the strategy 'auto'."
            )
        self.encoders = nn.ModuleDict()
        self.backbone: Backbone | None = None
        self.names: dict[str, list[str]] = {}
        if self.columns:
            self.encoders["columns"] = ConceptEncoder(len(self.columns))
            self.names["columns"] = [channel.name for channel in self.columns]
        if settings.place:
            self.names["place"] = [LOCATION, LIKENESS][: 1 + bool(self.columns)]
        if self.layers:
            self.names["patches"] = [f"{channel.name} (map)" for channel in self.layers]
            count, frames, grid = len(self.layers), settings.frames, settings.grid
            if settings.backbone:
                self.backbone = Backbone(settings.backbone, count, frames, grid, settings.tuned_blocks)
            else:
                self.encoders["patches"] = ConceptEncoder(count, frames, settings.patch_size, grid)
        if not self.names:
            raise WherenextError("With these options OWL-GPS has no concept to learn from. Leave place=true.")
        self.register_buffer("waves", torch.randn(3 + len(self.columns), _WAVES, generator=generator(2)).double())
        digest = self.backbone.digest() if self.backbone else None
        if weights is not None and facts.get("backbone") != digest:
            raise WherenextError(
                f"The backbone '{settings.backbone}' is not the one that was learned with. Give that one with "
                "--option backbone=, or train anew."
            )
        self.facts = facts | {"backbone": digest}
        if weights is not None:
            self.load_state_dict({**self.state_dict(), **{name: weights[name] for name in self.weights()}})
            self.requires_grad_(False)
        self.to(settings.device)

    @classmethod
    def pretrained(cls, task: Task, settings: Settings) -> "ConceptSpace":
        """Fit the scales and pretrain the encoders on the task's unlabelled sites. The seed plays no part."""
        sample = task.sample
        columns = fit_channels(task.concepts, sample.values, least_share=0.02) if settings.columns else []
        layers: list[Channel] = []
        if task.patches is not None and settings.patches:
            concepts = dated_channels(task.patches, settings.frames)
            count = np.clip(_PRETRAINING_PIXELS // (len(task.patches.channels) * settings.patch_size**2), 8, 128)
            rows = np.random.default_rng(0).permutation(len(sample))[:count]
            raw = np.empty((len(rows), len(concepts), settings.frames, *[settings.patch_size] * 2), np.float32)
            for at, row in enumerate(track(rows, "Reading patches", len(rows))):
                raw[at] = read_patch(task.patches, sample.lon[row], sample.lat[row], settings)
            step = max(1, settings.patch_size // 64)
            layers = fit_channels(concepts, raw[..., ::step, ::step])
        centre = np.nan_to_num(sample.xyz).mean(0)
        radius_m = float(np.sqrt(((np.nan_to_num(sample.xyz) - centre) ** 2).sum(1).mean()))
        facts = {"columns": list(map(asdict, columns)), "layers": list(map(asdict, layers))}
        space = cls(settings, facts | {"centre": centre.tolist(), "radius_m": max(radius_m, 1.0)})
        for group, encoder in space.encoders.items():
            assert isinstance(encoder, ConceptEncoder)
            if group == "columns":
                pictures = scale(columns, task.concepts, sample.values)[..., None, None, None]
            else:
                pictures = np.concatenate([scale(layers, concepts, one[None]).astype(np.float16) for one in raw])
            encoder.pretrain(torch.from_numpy(pictures), settings.pretrain_steps)
        return space

    def weights(self) -> Tensors:
        """Everything but the backbone, which is read again from its source."""
        return {name: tensor for name, tensor in self.state_dict().items() if not name.startswith("backbone.")}

    def tuned_blocks(self) -> nn.Module | None:
        return None if self.backbone is None else copy.deepcopy(self.backbone.top).requires_grad_(True)

    def describe(self, sites: Sites, concepts: tuple[Concept, ...], masked: Collection[str]) -> tuple[Floats, Floats]:
        """The sites' scaled columns, and their positions in pool radii."""
        position = np.nan_to_num((sites.xyz - np.asarray(self.facts["centre"])) / np.asarray(self.facts["radius_m"]))
        return scale(self.columns, concepts, sites.values, masked), position

    def expected(self, scaled: Floats) -> Floats:
        """How far each site's columns lean the way that the user expects finds to lie, in standard deviations."""
        signs = np.array([channel.expectation for channel in self.columns], float)
        return np.asarray((np.nan_to_num(scaled) * signs).sum(1) / np.sqrt(max(1, np.abs(signs).sum())))

    def encode_values(self, scaled: Tensor, position: Tensor) -> Tensors:
        """The groups `columns` and `place`, each (sites, concepts, 1, width)."""
        groups = {}
        if self.columns:
            groups["columns"] = self.encoders["columns"](scaled[..., None, None, None])
        if "place" in self.names:
            # Random Fourier features: their dot product falls with distance as a mixture of Gaussian kernels does.
            angles = [position @ self.waves[:3] / self._repeated(_LOCATION_SCALES)]
            if self.columns:
                whole = scaled.nan_to_num().double() / len(self.columns) ** 0.5
                angles.append(whole @ self.waves[3:] / self._repeated(_LIKENESS_SCALES))
            angle = torch.stack(angles, dim=1)[:, :, None]
            groups["place"] = torch.cat([angle.sin(), angle.cos()], dim=-1).float() / _WAVES**0.5
        return groups

    def encode_pictures(self, pictures: Tensor) -> Tensor:
        """The group `patches`: (regions, concepts, cells, width)."""
        return torch.as_tensor((self.backbone or self.encoders["patches"])(pictures))

    def _repeated(self, scales: tuple[float, ...]) -> Tensor:
        return torch.from_numpy(np.resize(scales, _WAVES)).to(self.waves.device)


def dated_channels(patches: Patches, frames: int) -> tuple[Concept, ...]:
    """The concepts of a patch whose channels are `frames` dates of the same layers, the earliest first."""
    count = len(patches.channels) // frames
    first = patches.channels[:count]
    if [replace(c, name="") for c in patches.channels] != [replace(c, name="") for c in first] * frames:
        raise WherenextError(
            f"With frames={frames}, the layers must be that many dates of the same kinds of layer, date by date. "
            f"These {len(patches.channels)} channels are not."
        )
    return first


def read_patch(patches: Patches, lon: float, lat: float, settings: Settings) -> Floats:
    """(concepts, dates, rows, columns)."""
    patch = patches.patch(float(lon), float(lat), settings.patch_size, settings.resolution_m)
    return patch.reshape(settings.frames, -1, *patch.shape[1:]).swapaxes(0, 1)
