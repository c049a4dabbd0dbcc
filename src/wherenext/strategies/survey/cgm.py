"""DiffVAS's conditional generative module: a frozen latent diffusion model, steered by a ControlNet adapter (A.4)."""

from pathlib import Path
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional as F

from wherenext.core.grid import Grid
from wherenext.strategies.survey.devices import quickly
from wherenext.strategies.survey.encoders import SAFELY, loading

_NOISE_SCHEDULE = {"timestep_spacing": "trailing", "clip_sample": False, "set_alpha_to_one": True}


class Backbone:
    """A checkpoint in Stable Diffusion's layout. Pictures are batches of channels first, from -1 to 1."""

    def __init__(self, vae: Any, unet: Any, scheduler: Any, prompt: Tensor | None = None) -> None:
        self.vae, self.unet, self.scheduler = vae, unet, scheduler
        self.prompt = torch.zeros(1, 1, unet.config.cross_attention_dim) if prompt is None else prompt
        """The embedding of the empty prompt. The built-in backbone has no text encoder, and learned with zeros."""

    @staticmethod
    def load(name: str | Path, offline: bool = False) -> "Backbone":
        from diffusers import AutoencoderKL, DDIMScheduler, DiffusionPipeline, UNet2DConditionModel
        from transformers import AutoTokenizer, CLIPTextModel

        where: dict[str, Any] = {"local_files_only": offline}
        weights = where | {"use_safetensors": True}
        with loading("diffusion backbone", name):
            vae = AutoencoderKL.from_pretrained(name, subfolder="vae", low_cpu_mem_usage=False, **weights)
            unet = UNet2DConditionModel.from_pretrained(name, subfolder="unet", low_cpu_mem_usage=False, **weights)
            if unet.config.addition_embed_type or unet.config.in_channels != vae.config.latent_channels:
                raise ValueError("it needs more than a prompt, as XL and inpainting models do. Take version 1 or 2.")
            scheduler = DDIMScheduler.from_pretrained(name, subfolder="scheduler", **where, **_NOISE_SCHEDULE)
            prompt = None
            if "text_encoder" in DiffusionPipeline.load_config(name, **where):
                tokenizer = AutoTokenizer.from_pretrained(name, subfolder="tokenizer", trust_remote_code=False, **where)
                text = CLIPTextModel.from_pretrained(name, subfolder="text_encoder", **where, **SAFELY).requires_grad_(
                    False
                )
                empty = tokenizer("", padding="max_length", max_length=text.config.max_position_embeddings)
                prompt = text(torch.tensor([empty["input_ids"]])).last_hidden_state.float()
        return Backbone(vae.eval().requires_grad_(False), unet.eval().requires_grad_(False), scheduler, prompt)

    @staticmethod
    def small(latents: int, width: int) -> "Backbone":
        """The built-in backbone, untrained. Like Stable Diffusion 2.1 it shrinks eightfold and predicts velocity."""
        from diffusers import AutoencoderKL, DDIMScheduler, UNet2DConditionModel

        vae = AutoencoderKL(
            down_block_types=("DownEncoderBlock2D",) * 4, up_block_types=("UpDecoderBlock2D",) * 4,
            block_out_channels=(width // 4, width // 2, width, width), norm_num_groups=2, mid_block_add_attention=False,
            scaling_factor=1.0,
        )  # fmt: skip
        unet = UNet2DConditionModel(
            sample_size=latents, down_block_types=("DownBlock2D",) * 2, up_block_types=("UpBlock2D",) * 2,
            block_out_channels=(width, 2 * width), layers_per_block=1, norm_num_groups=4, cross_attention_dim=8,
            attention_head_dim=2,
        )  # fmt: skip
        schedule = DDIMScheduler(beta_schedule="squaredcos_cap_v2", prediction_type="v_prediction", **_NOISE_SCHEDULE)
        return Backbone(vae, unet, schedule)

    def save(self, folder: Path) -> None:
        for part in ("vae", "unet", "scheduler"):
            getattr(self, part).save_pretrained(folder / part)
        (folder / "model_index.json").write_text("{}", encoding="utf-8")

    def to(self, device: torch.device) -> "Backbone":
        for network in (self.vae, self.unet):
            network.to(device, memory_format=torch.channels_last)
        self.prompt = self.prompt.to(device)
        return self

    @property
    def shrink(self) -> int:
        """Pixels to a latent, each way."""
        return int(2 ** (len(self.vae.config.block_out_channels) - 1))

    def cell_px(self, grid: Grid) -> int:
        """A whole number of latents for each cell, so that the scene comes nearest to the backbone's own size."""
        return self.shrink * max(round(int(self.unet.config.sample_size) / max(grid)), 1)

    @torch.no_grad()
    def encode(self, pictures: Tensor) -> Tensor:
        with quickly(pictures.device):
            means = [self.vae.encode(part).latent_dist.mean for part in _in_parts(pictures, pictures[0, 0].numel())]
        return torch.as_tensor(torch.cat(means).float() * self.vae.config.scaling_factor)

    @torch.no_grad()
    def decode(self, latents: Tensor) -> Tensor:
        parts = _in_parts(latents / self.vae.config.scaling_factor, latents[0, 0].numel() * self.shrink**2)
        with quickly(latents.device):
            return torch.cat([self.vae.decode(part).sample for part in parts]).float().clamp(-1, 1)

    def new_adapter(self) -> Any:
        """A copy of the UNet's encoder that sees the masked scene and its mask, joined on by zeroed convolutions."""
        from diffusers import ControlNetModel

        width, levels = self.unet.config.block_out_channels[0], len(self.vae.config.block_out_channels)
        widths = tuple(max(min(8 * 2**level, width), width >> (levels - level)) for level in range(levels))
        return ControlNetModel.from_unet(self.unet, conditioning_channels=4, conditioning_embedding_out_channels=widths)


class Cgm:
    """G in the paper. With no adapter it is the backbone alone, which knows nothing of what has been seen."""

    def __init__(self, backbone: Backbone, adapter: Any = None) -> None:
        self.backbone, self.adapter = backbone, adapter

    @staticmethod
    def load(backbone: Backbone, folder: Path) -> "Cgm":
        from diffusers import ControlNetModel

        with loading("adapter", folder):
            adapter = ControlNetModel.from_pretrained(
                folder, use_safetensors=True, low_cpu_mem_usage=False, local_files_only=True
            )
        return Cgm(
            backbone, adapter.requires_grad_(False).to(backbone.prompt.device, memory_format=torch.channels_last)
        )

    def loss(self, latents: Tensor, times: Tensor, noise: Tensor, condition: Tensor | None) -> Tensor:
        """The denoising loss, on the noise or on the velocity, whichever the backbone predicts."""
        scheduler = self.backbone.scheduler
        on_noise = scheduler.config.prediction_type == "epsilon"
        wanted = noise if on_noise else scheduler.get_velocity(latents, noise, times)
        return F.mse_loss(self._denoise(scheduler.add_noise(latents, noise, times), times, condition), wanted)

    @torch.no_grad()
    def imagine(self, condition: Tensor, noise: Tensor, steps: int) -> Tensor:
        """The latents of whole scenes, by DDIM from `noise`."""
        scheduler, pixels = self.backbone.scheduler, condition[0, 0].numel()
        scheduler.set_timesteps(steps)
        scenes = []
        for part, latents in zip(_in_parts(condition, pixels), _in_parts(noise, pixels), strict=True):
            for time in scheduler.timesteps:
                latents = scheduler.step(self._denoise(latents, time, part), time, latents).prev_sample
            scenes.append(latents)
        return torch.cat(scenes)

    def _denoise(self, latents: Tensor, times: Tensor, condition: Tensor | None) -> Tensor:
        prompt, down, middle = self.backbone.prompt.expand(len(latents), -1, -1), None, None
        with quickly(latents.device):
            if self.adapter is not None:
                down, middle = self.adapter(latents, times, prompt, condition, return_dict=False)
            output = self.backbone.unet(
                latents, times, prompt, down_block_additional_residuals=down, mid_block_additional_residual=middle
            )
        return torch.as_tensor(output.sample.float())


def condition_of(pictures: Tensor, seen: Tensor) -> Tensor:
    """What the adapter sees: the scene with its unseen cells blanked, and which cells those are."""
    mask = F.interpolate(seen[:, None].float(), pictures.shape[2:], mode="nearest-exact")
    return torch.cat([pictures * mask, mask], dim=1)


def _in_parts(batch: Tensor, pixels_each: int) -> list[Tensor]:
    """Parts of a quarter of a million pixels, which stay in the processor's cache and bound the memory."""
    return [part.contiguous(memory_format=torch.channels_last) for part in batch.split(max(2**18 // pixels_each, 1))]
