"""A pretrained ViT for the foundation-model baseline: Prithvi, or a ViT or DINOv2 in the transformers layout."""

import hashlib
import json
import pickle
from pathlib import Path
from typing import Any

import torch
from safetensors import SafetensorError
from safetensors.torch import load_file
from torch import Tensor, nn
from torch.nn import functional

from wherenext.core.errors import WherenextError
from wherenext.strategies.owl.tensors import Tensors, under
from wherenext.strategies.owl.vit import Block, sincos_3d

_FILES = ["config.json", "*.safetensors", "*.pt"]


class Backbone(nn.Module):
    """The frozen trunk, whose tokens can be cached. `top` holds the last blocks, which the learner fine-tunes."""

    kernel: Tensor
    bias: Tensor
    class_token: Tensor
    positions: Tensor

    def __init__(self, name: str, concepts: int, frames: int, grid: int, tuned_blocks: int) -> None:
        super().__init__()
        self.frames, self.grid = frames, grid
        try:
            config, weights = _read(_folder(name))
            weights = _as_prithvi(weights, config) if "model_type" in config else under("encoder", weights) or weights
            self._build(weights, config.get("pretrained_cfg", config), concepts, tuned_blocks)
        except (KeyError, ValueError, RuntimeError, SafetensorError, pickle.UnpicklingError) as error:
            raise WherenextError(
                f"The backbone '{name}' cannot be read as Prithvi, ViT or DINOv2 weights "
                f"({type(error).__name__}: {str(error).splitlines()[0]}). Name one of those."
            ) from error
        self.requires_grad_(False)

    def digest(self) -> str:
        whole = hashlib.sha256(self.bias.cpu().numpy().tobytes())
        for weight in self.parameters():
            whole.update(weight.cpu().numpy().tobytes())
        return whole.hexdigest()

    def _build(self, weights: Tensors, config: dict[str, Any], concepts: int, tuned_blocks: int) -> None:
        kernel = weights["patch_embed.proj.weight"]
        kernel = kernel.sum(2) if kernel.ndim == 5 else kernel
        self.width, bands = kernel.shape[:2]
        # With other bands than it was trained on, the channels take its bands in turn.
        self.register_buffer("kernel", kernel[:, torch.arange(concepts) % bands] * bands / concepts)
        self.register_buffer("bias", weights["patch_embed.proj.bias"])
        self.register_buffer("class_token", weights["cls_token"])
        if "learned_positions" in weights:
            learned = weights["learned_positions"][0]
            square = learned[1:].T.unflatten(1, (round((len(learned) - 1) ** 0.5), -1))[None]
            cells = functional.interpolate(square, self.grid, mode="bicubic")[0].flatten(1).T
            self.register_buffer("positions", torch.cat([learned[:1], cells.repeat(self.frames, 1)]))
        else:
            fixed = sincos_3d(self.width, self.frames, self.grid, self.grid)
            self.register_buffer("positions", functional.pad(fixed, (0, 0, 1, 0)))
        heads = config.get("num_heads") or config.get("num_attention_heads") or max(1, self.width // 64)
        eps = config.get("layer_norm_eps", 1e-5)
        blocks: list[Block] = []
        while state := under(f"blocks.{len(blocks)}", weights):
            blocks.append(Block(self.width, heads, len(state["mlp.fc1.bias"]), eps))
            blocks[-1].load_state_dict(state)
        norm = nn.LayerNorm(self.width, eps)
        norm.load_state_dict(under("norm", weights))
        self.trunk = nn.Sequential(*blocks[:-tuned_blocks])
        self.top = nn.Sequential(*blocks[-tuned_blocks:], norm)

    def forward(self, pictures: Tensor) -> Tensor:
        """(regions, concepts, dates, rows, columns) to (regions, 1, the class token and then the cells, width)."""
        side = self.kernel.shape[-1]
        flat = pictures.float().nan_to_num().transpose(1, 2).flatten(0, 1)
        flat = functional.interpolate(flat, self.grid * side, mode="bilinear", antialias=True)
        cells = functional.conv2d(flat, self.kernel, self.bias, stride=side).flatten(2).mT
        cells = cells.reshape(len(pictures), -1, self.width)
        tokens = self.trunk(torch.cat([self.class_token.expand(len(cells), 1, -1), cells], dim=1) + self.positions)
        return torch.cat([tokens[:, :1], tokens[:, 1:].unflatten(1, (self.frames, -1)).mean(1)], dim=1)[:, None]


def check_at_hand(name: str) -> None:
    """A model may be someone else's, so the backbone that it names is neither fetched nor sought on a network share."""
    if name.replace("\\", "/").startswith("//") or _on_this_machine(name) is None:
        raise WherenextError(
            f"The model needs the backbone '{name}', which is not on this machine. Give its folder, or its name on the "
            "Hugging Face Hub to fetch it, with --option backbone=."
        )


def _on_this_machine(name: str) -> Path | None:
    from huggingface_hub import snapshot_download

    try:
        if Path(name).is_dir():
            return Path(name)
        cached = Path(snapshot_download(name, allow_patterns=_FILES, local_files_only=True))
    except (OSError, ValueError):
        return None
    return cached if _weight_files(cached) else None


def _weight_files(folder: Path) -> list[Path]:
    return sorted(folder.glob("*.safetensors")) or sorted(folder.glob("*.pt"))


def _folder(name: str) -> Path:
    from huggingface_hub import snapshot_download

    try:
        return _on_this_machine(name) or Path(snapshot_download(name, allow_patterns=_FILES))
    except (OSError, ValueError) as error:
        raise WherenextError(
            f"The backbone '{name}' is not a folder, and could not be fetched from the Hugging Face Hub "
            f"({type(error).__name__}). Check the name, or download it and give its folder."
        ) from error


def _read(folder: Path) -> tuple[dict[str, Any], Tensors]:
    config = json.loads((folder / "config.json").read_bytes()) if (folder / "config.json").exists() else {}
    files = _weight_files(folder)
    if len(files) != 1:
        raise WherenextError(f"{folder} holds {len(files)} .safetensors or .pt files. A backbone's folder needs one.")
    # Prithvi is published only as .pt. With weights_only, reading one runs none of its code.
    weights: Any = torch.load(files[0], "cpu", weights_only=True) if files[0].suffix == ".pt" else load_file(files[0])
    return config, {name: tensor.float() for name, tensor in weights.get("model", weights).items()}


def _as_prithvi(weights: Tensors, config: dict[str, Any]) -> Tensors:
    """Rename transformers' weights. DINOv2's layer scales are folded into the linear maps before them."""
    weights = under(config["model_type"], weights) or weights
    renamed = {
        "cls_token": weights["embeddings.cls_token"],
        "learned_positions": weights["embeddings.position_embeddings"],
    }
    dino = config["model_type"] == "dinov2"
    names = {
        "norm1": "norm1" if dino else "layernorm_before",
        "norm2": "norm2" if dino else "layernorm_after",
        "attn.proj": "attention.output.dense",
        "mlp.fc1": "mlp.fc1" if dino else "intermediate.dense",
        "mlp.fc2": "mlp.fc2" if dino else "output.dense",
    }
    for kind in ("weight", "bias"):
        renamed[f"patch_embed.proj.{kind}"] = weights[f"embeddings.patch_embeddings.projection.{kind}"]
        renamed[f"norm.{kind}"] = weights[f"layernorm.{kind}"]
        for depth in range(config["num_hidden_layers"]):
            layer = under(f"encoder.layer.{depth}", weights)
            block = {ours: layer[f"{theirs}.{kind}"] for ours, theirs in names.items()}
            block["attn.qkv"] = torch.cat([layer[f"attention.attention.{x}.{kind}"] for x in ("query", "key", "value")])
            for number, ours in enumerate(("attn.proj", "mlp.fc2") if dino else (), 1):
                gain = layer[f"layer_scale{number}.lambda1"]
                block[ours] = block[ours] * (gain[:, None] if kind == "weight" else gain)
            renamed |= {f"blocks.{depth}.{ours}.{kind}": tensor for ours, tensor in block.items()}
    return renamed
